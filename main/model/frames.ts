// A user's message as the model reads it: in a chat, under one system prompt or another, or as it is.
import { UserError } from '../common/errors';
import type { ChatMessage, Tokenizer } from './tokenizer';

export interface Asked {
  prompt: string;
  /** In place of the template's own system prompt. */
  system?: string;
  /** It is continued as it is, without the chat template. */
  raw?: boolean;
}

/** `history` is the turns before the prompt. */
export const messagesOf = ({ prompt, system, history = [] }: Asked & { history?: ChatMessage[] }): ChatMessage[] => [
  ...(system === undefined ? [] : [{ role: 'system', content: system }]),
  ...history,
  { role: 'user', content: prompt },
];

export function encodeAsked(tokenizer: Tokenizer, asked: Asked): number[] {
  if (asked.raw) return tokenizer.encodeLiteral(asked.prompt);
  return asked.system === undefined ? tokenizer.encodeChat(asked.prompt) : tokenizer.encodeMessages(messagesOf(asked));
}

/** What the template writes before a user's message. */
export const openingOf = (tokenizer: Tokenizer, system?: string): string =>
  tokenizer.conversation(messagesOf({ prompt: 'Zyxwv', system })).split('Zyxwv')[0]!;

/** What it writes between that message and the reply. */
export const closingOf = (tokenizer: Tokenizer): string => tokenizer.chat('Zyxwv').split('Zyxwv')[1] ?? '';

/** What a rendered chat of one message asks, and how the reply starts. Nothing for any other text. */
export function askedIn(tokenizer: Tokenizer, text: string): (Asked & { start?: string }) | undefined {
  const [own, closing] = [openingOf(tokenizer), closingOf(tokenizer)];
  let [system, at]: [string | undefined, number] = [undefined, text.startsWith(own) ? own.length : -1];
  if (takesSystem(tokenizer)) {
    const [before, after] = openingOf(tokenizer, 'Abcde').split('Abcde') as [string, string];
    const end = text.startsWith(before) ? text.indexOf(after, before.length) : -1;
    if (at < 0 && end >= 0) [system, at] = [text.slice(before.length, end), end + after.length];
  }
  const end = closing === '' ? text.length : text.indexOf(closing, at);
  if (at < 0 || end < 0) return undefined;
  const [prompt, start] = [text.slice(at, end), text.slice(end + closing.length)];
  if (tokenizer.chatTemplate === undefined) return { prompt, raw: true };
  return { prompt, ...(system !== undefined && { system }), ...(start && { start }) };
}

/** Some templates refuse a system prompt, and some leave it out. */
export function takesSystem(tokenizer: Tokenizer): boolean {
  try {
    return tokenizer.chatTemplate !== undefined && openingOf(tokenizer, 'Abcde').includes('Abcde');
  } catch (error) {
    if (error instanceof UserError) return false;
    throw error;
  }
}

export function requireSystem(tokenizer: Tokenizer): void {
  if (!takesSystem(tokenizer))
    throw new UserError(
      'This model has no chat template with a place for a system prompt. Leave the system prompt out.',
    );
}
