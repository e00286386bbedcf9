// One POST to a model's server.
import { codeOf, isAbort, messageOf } from '../../common/errors';
import { tryJson } from '../../common/parse';
import type { Endpoint } from './endpoint';

const TIMEOUT_MS = 600_000;
const MAX_REPLY_BYTES = 16e6;

/** What Node's and undici's codes mean. */
const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'nothing listens at that address',
  ECONNRESET: 'the server closed the connection',
  UND_ERR_SOCKET: 'the server closed the connection',
  ENOTFOUND: "the server's name is unknown",
  EAI_AGAIN: "the server's name could not be looked up",
  ETIMEDOUT: 'the server could not be reached in time',
  UND_ERR_CONNECT_TIMEOUT: 'the server could not be reached in time',
  UND_ERR_HEADERS_TIMEOUT: 'the server took too long to reply',
  UND_ERR_BODY_TIMEOUT: 'the server stopped in the middle of its reply',
  UND_ERR_RES_EXCEEDED_MAX_SIZE: `the reply is over the limit of ${MAX_REPLY_BYTES / 1e6} MB`,
};

export interface TransportOptions {
  /** The wait after the first failure. Each later one is twice as long. */
  backoffMs?: number;
  proxy?: { httpProxy: string; httpsProxy: string; noProxy: string };
  /** How often a request is sent in all. */
  attempts?: number;
  timeoutMs?: number;
}

export interface Received {
  /** None, if the connection failed. `text` then says how. */
  status?: number;
  headers?: { get(name: string): string | null };
  text: string;
  json?: unknown;
}

/** A local server's key is often a plain word, such as `anything`. That is no secret, and a model may well say it. */
const isSecret = (key: string): boolean => key.length >= 20 || (key.length >= 8 && /[^a-z]/i.test(key));

function withoutKey(json: unknown, key: string | undefined): unknown {
  if (json === undefined || !key || !isSecret(key)) return json;
  return tryJson(JSON.stringify(json).replaceAll(JSON.stringify(key).slice(1, -1), '…'));
}

/** It follows no redirect, so the key goes nowhere else. */
export async function post(
  { url, key }: Endpoint,
  route: string,
  body: unknown,
  { proxy, timeoutMs = TIMEOUT_MS }: TransportOptions,
  signal?: AbortSignal,
): Promise<Received> {
  // It is slow to load, and most commands ask no server.
  const { EnvHttpProxyAgent, fetch } = await import('undici');
  const dispatcher = new EnvHttpProxyAgent({
    ...proxy,
    // A proxy can't reach a server on this machine.
    ...(/^(?:localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname) && { noProxy: '*' }),
    headersTimeout: timeoutMs,
    bodyTimeout: timeoutMs,
    maxResponseSize: MAX_REPLY_BYTES,
  });
  try {
    const response = await fetch(url + route, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify(body),
      redirect: 'manual',
      dispatcher,
      signal: signal ?? null,
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, json: withoutKey(tryJson(text), key) };
  } catch (error) {
    if (isAbort(error)) throw error;
    const cause = (error as Error).cause ?? error;
    return { text: CAUSES[codeOf(cause) ?? ''] ?? (messageOf(cause) || String(codeOf(cause))) };
  } finally {
    await dispatcher.destroy();
  }
}
