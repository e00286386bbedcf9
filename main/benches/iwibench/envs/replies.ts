// For a trainer that samples by itself: whether a reply is one that we would score.
import { z } from 'zod';
import { isRecord, parseWith } from '../../../common/parse';
import { chatCompletions } from '../../../harness/llm/chat-completions';
import { cutPrompt, isCutWithoutAsking } from '../../../harness/llm/cut-prompt';
import { type Advice, errorOf, type Failure, OF_ONE_REPLY } from '../../../harness/llm/failure';
import { failureIn } from '../../../harness/llm/usable';

const count = z.int().nonnegative();

const schema = z.strictObject({
  reply: z.custom<object>(isRecord, 'expected a Chat Completions reply'),
  /** Of the prompt's messages, without white space. */
  characters: count,
  max_tokens: count.nullish(),
  /** The `counted` of each earlier reply of the conversation. */
  earlier: z.array(z.object({ characters: count, tokens: count })).default([]),
});

const ADVICE: Advice = { reasoning_limit: 'Allow more tokens a reply, or lower the reasoning effort.' };

export function checkReply(body: unknown) {
  const { reply: json, characters, max_tokens, earlier } = parseWith(schema, body, 'The body');
  const reply = chatCompletions.read(json, 1);
  const counted = reply.usage ? { characters, tokens: reply.usage.input_tokens } : null;
  const failure: Failure | undefined =
    counted && isCutWithoutAsking([counted, earlier.at(-1), earlier.at(-2)], reply.usage!.cached_input_tokens !== null)
      ? cutPrompt(counted)
      : 'problem' in reply
        ? { kind: 'unavailable', found: `The server replied ${reply.problem}` }
        : failureIn(reply, { tokens: max_tokens ?? undefined });
  if (!failure) return { counted, failure: null };
  const { kind, message } = errorOf(failure, ADVICE[failure.kind]);
  return { counted, failure: { kind, message, retry: kind === 'unavailable' || OF_ONE_REPLY.includes(kind) } };
}
