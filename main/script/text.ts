// Splitting a text into tokens again can give other tokens than it was made from: a BOS or a SentencePiece space is
// added, or neighbours merge. So what `chat` and `prefixes` give remembers its tokens, also when a script adds to it.
import type { Tokenizer } from '../model/tokenizer';
import type { Meter } from './meter';
import { asString, is, type TextValue } from './values';

export type Text = string | TextValue;

export const exactText = (text: string, tokens: readonly number[], isChat: boolean): TextValue => ({
  kind: 'text',
  text,
  isChat,
  head: { length: text.length, tokens },
});

/** A text that was made by cutting or changing `source`, and starts where that did. */
export function madeFrom(source: Text, text: string): Text {
  if (typeof source === 'string') return text;
  if (text === source.text) return source;
  const { head, isChat } = source;
  if (head && text.startsWith(source.text.slice(0, head.length))) return { kind: 'text', text, isChat, head };
  return isChat ? { kind: 'text', text, isChat } : text;
}

export function joinTexts(parts: readonly Text[], separator: string, meter: Meter): Text {
  const strings = parts.map((part) => asString(part, ''));
  meter.items(strings.reduce((length, part) => length + part.length + separator.length, 0));
  const first = separator === '' ? parts.find((part) => part !== '') : parts[0];
  return madeFrom(first ?? '', strings.join(separator));
}

/** The tokens that the model reads for a text. */
export function tokensOf(value: Text, tokenizer: Tokenizer): number[] {
  if (!is(value, 'text')) return tokenizer.encodeLiteral(value);
  const { text, head } = value;
  if (!head) return tokenizer.encodeFramed(text);
  return [...head.tokens, ...tokenizer.encodeContinuation(text.slice(head.length))];
}
