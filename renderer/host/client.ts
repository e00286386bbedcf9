import type { z } from 'zod';
import type { Progress } from '../../main/common/work';
import type { Api } from '../../main/server/api';
import type { CallContext, Frame } from '../../main/server/api/endpoint';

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
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` };
  const response = await fetch(path, { method: 'POST', body, headers, signal }).catch(offline);
  if (response.status === 401) throw failure('Offline', 'The host has restarted. Open the new link that it printed.');
  if (!response.ok) throw failure('UserError', ((await response.json()) as { detail: string }).detail);
  return response;
}

/** Calls the host. Aborting the signal cancels the work there too. */
export async function call<Name extends keyof Api>(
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
