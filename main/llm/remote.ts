// One turn of a conversation with a remote model, in either API.
import { chatCompletions } from './chat-completions';
import type { Reply, Sampling, ToolDefinition } from './dialect';
import type { Endpoint } from './endpoint';
import { responses } from './responses';
import { post, type PostOptions, type TransportOptions } from './transport';
import type { Prices } from './usage';

export const DIALECTS = { chat: chatCompletions, responses };

export interface Remote {
  endpoint: Endpoint;
  sampling: Sampling;
  prices: Prices | null;
  transport: TransportOptions;
}

/** Posts a body that the endpoint's dialect made. `turn` counts from 1. */
export async function send(
  endpoint: Endpoint,
  body: unknown,
  turn: number,
  options: PostOptions,
): Promise<Reply & { seconds: number }> {
  const [dialect, started] = [DIALECTS[endpoint.api], performance.now()];
  const problemOf = (reply: unknown): string | undefined => (dialect.read(reply, turn) as { problem?: string }).problem;
  const json = await post(endpoint, dialect.route, body, { ...options, problemOf });
  return { ...(dialect.read(json, turn) as Reply), seconds: (performance.now() - started) / 1000 };
}

/** Servers refuse an empty list of tools. */
export function bodyOf(
  { endpoint, sampling }: Remote,
  items: readonly unknown[],
  tools: readonly ToolDefinition[] = [],
): Record<string, unknown> {
  return { ...DIALECTS[endpoint.api].body(sampling, tools, items), ...(tools.length === 0 && { tools: undefined }) };
}
