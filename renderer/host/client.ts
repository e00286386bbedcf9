import type { z } from 'zod';
import type { Progress } from '../../main/common/work';
import type { CallContext, Frame } from '../../main/harness/host/endpoint';
import type { Api, BytesApi } from '../../main/server/api-types';
import { viewerHeader } from './viewer';

export type Input<Name extends keyof Api> = z.input<Api[Name]['schema']>;
export type Result<Name extends keyof Api> = Awaited<ReturnType<Api[Name]['handle']>>;
export type EventOf<Name extends keyof Api> =
  Parameters<Api[Name]['handle']>[1] extends CallContext<infer Event> ? Event : never;

export interface CallOptions<Name extends keyof Api> {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  onEvent?: (event: EventOf<Name>) => void;
}

const TOKEN_KEY = 'intraweight.token';

// The login link leaves the token in the fragment. It moves to storage, where a second tab finds it too.
const granted = /^#token=(\w+)$/.exec(location.hash)?.[1];
if (granted) {
  localStorage.setItem(TOKEN_KEY, granted);
  history.replaceState(null, '', '/');
}

const failure = (name: string, message: string): Error => Object.assign(new Error(message), { name });

const offline = (error: unknown): never => {
  throw (error as Error).name === 'AbortError'
    ? error
    : failure('Offline', "The host isn't answering. Check that Intraweight is still running.");
};

export async function post(path: string, body: BodyInit, signal?: AbortSignal): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}`, 'intraweight-viewer': viewerHeader() };
  const response = await fetch(path, { method: 'POST', body, headers, signal }).catch(offline);
  if (response.status === 401) throw failure('Offline', 'The host has restarted. Open the new link that it printed.');
  if (!response.ok) throw failure('UserError', ((await response.json()) as { detail: string }).detail);
  return response;
}

async function request<Name extends keyof Api>(
  name: Name,
  input: Input<Name>,
  { signal, onProgress, onEvent }: CallOptions<Name> = {},
): Promise<Result<Name>> {
  const reader = (await post(`/api/${name}`, JSON.stringify(input), signal))
    .body!.pipeThrough(new TextDecoderStream())
    .getReader();
  let last: Frame<Result<Name>, EventOf<Name>> | undefined;
  for (let rest = '', chunk; !(chunk = await reader.read().catch(offline)).done;) {
    signal?.throwIfAborted();
    const lines = chunk.value.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    for (const line of lines) {
      last = JSON.parse(line) as NonNullable<typeof last>;
      if ('progress' in last) onProgress?.(last.progress);
      if ('event' in last) onEvent?.(last.event);
    }
  }
  signal?.throwIfAborted();
  if (last && 'result' in last) return last.result;
  throw last && 'error' in last ? failure(last.error.name, last.error.message) : offline(new Error());
}

let rebuildPatch: (() => Promise<unknown>) | undefined;

/** The host holds only so many patches. When it has dropped the one on screen, this builds it again. */
export const onUnknownPatch = (rebuild: () => Promise<unknown>): void => void (rebuildPatch = rebuild);

const withPatch = <T>(job: () => Promise<T>): Promise<T> =>
  job().catch((error: Error) =>
    error.name === 'UnknownPatch' && rebuildPatch ? rebuildPatch().then(job) : Promise.reject(error),
  );

/** Calls the host. Aborting the signal cancels the work there too. */
export const call = <Name extends keyof Api>(
  name: Name,
  input: Input<Name>,
  options?: CallOptions<Name>,
): Promise<Result<Name>> => withPatch(() => request(name, input, options));

export type BytesInput<Name extends keyof BytesApi> = z.input<BytesApi[Name]['schema']>;

export const callForBytes = <Name extends keyof BytesApi>(
  name: Name,
  input: BytesInput<Name>,
  signal?: AbortSignal,
): Promise<ArrayBuffer> =>
  withPatch(async () => {
    const response = await post(`/api/${name}`, JSON.stringify(input), signal);
    if (!response.headers.get('content-type')?.includes('json')) return response.arrayBuffer().catch(offline);
    const { error } = (await response.json()) as { error: { name: string; message: string } };
    throw failure(error.name, error.message);
  });

export const isCancelled = (error: unknown): boolean => (error as Error | undefined)?.name === 'AbortError';

export const randomId = (): string =>
  Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, '0')).join('');

/** Gives out signals, and aborts each when the next is asked for. */
export function latestOnly(): () => AbortSignal {
  let controller = new AbortController();
  return () => {
    controller.abort();
    return (controller = new AbortController()).signal;
  };
}

export const delay = (milliseconds: number, signal?: AbortSignal): Promise<void> =>
  new Promise((resolve, reject) =>
    setTimeout(() => (signal?.aborted ? reject(signal.reason) : resolve()), milliseconds),
  );
