// A remote model calls tools until its conversation ends. The loop holds no state, so it goes on from any stored turn.
import type { Request } from './dialect';
import type { Answer, AskOptions, Remote } from './remote';
import type { SpendLimit } from './spend';

export interface Conversation<Ending> extends Pick<AskOptions, 'advice' | 'onRetry' | 'onDiscard'> {
  /** A low estimate, from which the cost of a request is bounded until the server has counted its tokens. */
  leastBytesAToken: number;
  /** Answers any calls that have no result yet, and then says how the conversation has ended, if it has. */
  settle(): Promise<Ending | undefined>;
  next(): Request & Pick<AskOptions, 'capIsBudget'>;
  /** Stores a reply. */
  add(reply: Answer): Promise<void>;
}

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** What the server has counted is known. The results since may be all digits, at a token a byte. */
function mostTokensIn({ messages, tools, turns = [] }: Request, leastBytesAToken: number): number {
  const [opening, last] = [bytesOf([messages, tools]), turns.at(-1)];
  return last?.usage
    ? last.usage.input_tokens + last.usage.output_tokens + bytesOf(last.results)
    : Math.ceil((opening + bytesOf(turns.map(({ items, results }) => [items, results]))) / leastBytesAToken);
}

export async function runToolLoop<Ending>(
  remote: Remote,
  conversation: Conversation<Ending>,
  { signal, spend: limit }: { signal?: AbortSignal; spend?: SpendLimit },
): Promise<Ending> {
  const { advice, onRetry, onDiscard, leastBytesAToken } = conversation;
  for (;;) {
    const ending = await conversation.settle();
    if (ending !== undefined) return ending;
    signal?.throwIfAborted();
    const { capIsBudget, ...request } = conversation.next();
    const spend = limit && { limit, inputTokens: mostTokensIn(request, leastBytesAToken) };
    await conversation.add(await remote.ask(request, { signal, spend, capIsBudget, advice, onRetry, onDiscard }));
  }
}
