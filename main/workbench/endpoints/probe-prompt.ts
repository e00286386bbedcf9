// A prompt of the probe, as tokens and as a script would write it.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import type { LoadedModel } from '../../harness/host/loaded-model';
import { encodeConversation } from '../../model/conversation';
import { encodeAsked, messagesOf } from '../../model/frames';
import type { Tokenizer } from '../../model/tokenizer';

export const text = z.string().min(1).max(32_768);
export const index = z.int().nonnegative();

export const ids = z.array(index).max(200_000);

/** What a chat may have before its last message. */
export const beforePrompt = {
  system: z.string().optional(),
  history: z.array(z.object({ role: z.enum(['user', 'assistant']), content: z.string() })).optional(),
};

/** A bank's item brings its `tokens`, since it may be a conversation. */
export const prompt = z.object({ prompt: text, raw: z.boolean(), ...beforePrompt, tokens: ids.min(1).optional() });

export function inVocabulary({ model }: LoadedModel, tokens: number[]): number[] {
  if (tokens.every((id) => id < model.checkpoint.architecture.dimensions.vocab)) return tokens;
  throw new UserError("These tokens are not all this model's. Probe the prompt again.");
}

export function promptTokens(loaded: LoadedModel, input: z.output<typeof prompt>): number[] {
  const { tokenizer } = loaded.model;
  if (input.tokens) return inVocabulary(loaded, input.tokens);
  return input.raw ? tokenizer.encodeLiteral(input.prompt) : encodeConversation(tokenizer, messagesOf(input));
}

/** How a script writes a prompt and an answer, so that it gets these very tokens. */
export function codeFor(loaded: LoadedModel, input: z.output<typeof prompt>, answer: number[]): string {
  const { tokenizer } = loaded.model;
  const [wanted, tail] = [[...promptTokens(loaded, input), ...answer], tokenizer.decodeContinuation(answer)];
  const system = input.system === undefined ? '' : `, system=${JSON.stringify(input.system)}`;
  const [code, read] = input.raw
    ? [JSON.stringify(input.prompt + tail), tokenizer.encodeLiteral(input.prompt + tail)]
    : [
        `chat(${JSON.stringify(input.prompt)}${system})${tail && ` + ${JSON.stringify(tail)}`}`,
        [...encodeAsked(tokenizer, input), ...tokenizer.encodeContinuation(tail)],
      ];
  return isDeepStrictEqual(read, wanted) ? code : `from_tokens([${wanted.join(', ')}])`;
}

/** How many tokens of the chat template come before the user's words. */
export function framingLength(tokenizer: Tokenizer, words: string, raw: boolean): number {
  if (raw) return 0;
  const framed = tokenizer.chat(words);
  return tokenizer.encodeFramed(framed.slice(0, Math.max(0, framed.lastIndexOf(words.trim())))).length;
}

/** The same for a prompt that may have earlier messages, whose first is where the user's words begin. */
export function ownFrom(tokenizer: Tokenizer, input: z.output<typeof prompt>): number {
  const [first, ...rest] = messagesOf(input);
  if (rest.length === 0) return framingLength(tokenizer, input.prompt, input.raw);
  const framed = tokenizer.conversation([{ ...first!, content: 'Zyxwv' }, ...rest]);
  return tokenizer.encodeFramed(framed.split('Zyxwv')[0]!).length;
}
