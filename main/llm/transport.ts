import { setTimeout as sleep } from 'node:timers/promises';
import { EnvHttpProxyAgent, fetch } from 'undici';
import { codeOf, isAbort, messageOf, UserError } from '../common/errors';
import { isRecord, tryJson } from '../common/parse';
import { clip, oneLine } from '../common/text';
import type { Endpoint } from './endpoint';

const ATTEMPTS = 6;
const MAX_WAIT_MS = 60_000;
const TIMEOUT_MS = 600_000;
const MAX_REPLY_BYTES = 16e6;
const BAD_GATEWAY = 502;

/** The server failed or refused. That is never a verdict on what was sent. */
export class ProviderError extends UserError {
  override name = 'ProviderError';

  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

export interface TransportOptions {
  /** The wait after the first failure. Each later one is twice as long. */
  backoffMs?: number;
  proxy?: { httpProxy: string; httpsProxy: string; noProxy: string };
  /** How often a request is sent in all. */
  attempts?: number;
  timeoutMs?: number;
}

export interface PostOptions extends TransportOptions {
  signal?: AbortSignal;
  /** What is wrong with a reply, if anything. Gateways report a failure behind them with status 200. */
  problemOf?(reply: Record<string, unknown>): string | undefined;
  /** What to try after a refusal, where the caller knows better. */
  advise?(problem: string): string | undefined;
  onRetry?(problem: string, waitMs: number): void | Promise<void>;
}

/** A local server's key is often a plain word, such as `anything`. That is no secret, and a model may well say it. */
const isSecret = (key: string): boolean => key.length >= 20 || (key.length >= 8 && /[^a-z]/i.test(key));

function withoutKey(json: unknown, key: string | undefined): unknown {
  if (json === undefined || !key || !isSecret(key)) return json;
  return tryJson(JSON.stringify(json).replaceAll(JSON.stringify(key).slice(1, -1), '…'));
}

const mayPass = (status: number | undefined): boolean =>
  status === undefined || status >= 500 || [408, 409, 429].includes(status);

function adviceOn(status: number | undefined): string {
  if (status === undefined) return 'Check the address, and that the server is running. What has been answered is kept.';
  if (status === 401 || status === 403) return 'Check the API key.';
  if (status === 404) return "Check the model's name, the address (it usually ends in /v1) and the API.";
  return mayPass(status) ? 'Try again: what has been answered is kept.' : "Check the model's name and the API.";
}

/** Posts JSON, and repeats a request that may work later. It follows no redirect, so the key goes nowhere else. */
export async function post(
  { url, key }: Endpoint,
  route: string,
  body: unknown,
  {
    backoffMs = 1000,
    proxy,
    attempts = ATTEMPTS,
    timeoutMs = TIMEOUT_MS,
    signal,
    problemOf,
    advise,
    onRetry,
  }: PostOptions,
): Promise<unknown> {
  const dispatcher = new EnvHttpProxyAgent({
    ...proxy,
    // A proxy can't reach a server on this machine.
    ...(/^(?:localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname) && { noProxy: '*' }),
    headersTimeout: timeoutMs,
    bodyTimeout: timeoutMs,
    maxResponseSize: MAX_REPLY_BYTES,
  });
  try {
    for (let attempt = 1; ; attempt++) {
      let [status, detail, asked]: [number | undefined, string, number] = [undefined, '', 0];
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
        const json = withoutKey(tryJson(text), key);
        const problem = response.ok ? (isRecord(json) ? problemOf?.(json) : 'not JSON') : '';
        if (problem === undefined) return json;
        const error = isRecord(json) && isRecord(json.error) ? json.error.message : undefined;
        status = response.ok && isRecord(json) ? BAD_GATEWAY : response.status;
        detail = `HTTP ${response.status}${problem && `, ${problem}`}: ${typeof error === 'string' ? error : json === undefined ? text : JSON.stringify(json)}`;
        asked = 1000 * Number(response.headers.get('retry-after')) || 0;
      } catch (error) {
        if (isAbort(error)) throw error;
        const cause = (error as Error).cause ?? error;
        detail = codeOf(cause) ?? messageOf(cause);
      }
      // Some servers repeat the key in their refusal.
      const safe = clip(oneLine(key ? detail.replaceAll(key, '…') : detail), 200);
      if (attempt >= attempts || !mayPass(status))
        throw new ProviderError(
          `${url}${route} failed (${safe}). ${(status === 400 && advise?.(detail)) || adviceOn(status)}`,
          status,
        );
      const backoff = backoffMs * 2 ** (attempt - 1) * (0.75 + Math.random() / 2);
      const wait = Math.min(MAX_WAIT_MS, Math.max(asked, backoff));
      await onRetry?.(safe, wait);
      await sleep(wait, undefined, { signal });
    }
  } finally {
    await dispatcher.destroy();
  }
}
