// Conversations from outside, in the form that OpenAI's API and most datasets give them.
import { z } from 'zod';
import { UserError } from '../common/errors';
import { isRecord, parseWith } from '../common/parse';
import { quote } from '../common/text';
import { requireSystem } from './frames';
import type { ChatMessage, Tokenizer } from './tokenizer';

const unsupported = (what: string) => z.null(`${what} are not supported; expected text alone`).optional();

const part = z.object({
  type: z.literal('text', 'only text is supported; expected "text"'),
  text: z.string(),
});

const message = z.object({
  role: z.enum(['system', 'developer', 'user', 'assistant']),
  tool_calls: z.array(z.unknown()).max(0, 'tool calls are not supported; expected text alone').nullish(),
  function_call: unsupported('function calls'),
  audio: unsupported('recordings'),
  content: z.preprocess(
    (given) => (typeof given === 'string' ? [{ type: 'text', text: given }] : given),
    z.array(part, 'expected text, or a list of parts'),
  ),
  name: z.string().nullish(),
});

const conversation = z.object({ messages: z.array(message).min(1, 'expected at least one message') });

export const isMessage = (value: unknown): boolean => isRecord(value) && 'role' in value && 'content' in value;

/** `what` names their place, for errors. A speaker's `name` goes on to the chat template. */
export function parseMessages(given: unknown, what: string): ChatMessage[] {
  const { messages } = parseWith(conversation, { messages: given }, what);
  const parsed = messages.map(({ role, content, name }) => ({
    role: role === 'developer' ? 'system' : role,
    content: content.map(({ text }) => text).join('\n'),
    ...(name && { name }),
  }));
  const last = parsed.at(-1)!;
  if (last.role !== 'assistant') return parsed;
  throw new UserError(
    `${what} ends with the assistant's message ${quote(last.content, 40)}; expected one for the model to answer. Continuing a reply is not supported, so take it out.`,
  );
}

/** It refuses a system prompt that the chat template would leave out. */
export function encodeConversation(tokenizer: Tokenizer, messages: readonly ChatMessage[]): number[] {
  if (messages.some(({ role }) => role === 'system')) requireSystem(tokenizer);
  return tokenizer.encodeMessages(messages);
}
