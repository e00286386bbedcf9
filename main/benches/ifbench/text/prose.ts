// Words and sentences as a reader counts them. The other units here are upstream's.
import { withStraightQuotes } from '../../../common/phrases';
import { lower, matches, trim } from './characters';
import { sentences } from './sentences';

const LIST_NUMBER = /^[ \t#*]{0,12}\d{1,3}[.)]\**(?=[ \t]+\S)/gm;
/** It holds together across an apostrophe, a hyphen, the dots of "U.S." and the marks of "1,000.5". */
const WORD = /[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:(?:['_‐‑-]|\.(?!\p{Lu}\p{Ll})|(?<=\d)[,:/](?=\d))[\p{L}\p{M}\p{N}]+)*/gu;
export const EMOJI = String.raw`(?:\p{Emoji_Presentation}|(?![©®™])\p{Extended_Pictographic}|[#*\d]\ufe0f?\u20e3)[\ufe0f\u200d\u{e0020}-\u{e007f}]*`;
/** Marks that close a sentence, and its emoji, which the splitter leaves at the start of the next. */
const TRAILER = new RegExp(String.raw`^(?:[.?!»]|[*_]{1,3}(?!\S)|${EMOJI}|\s)*`, 'u');
/** A sentence also ends at a full-width mark, and where the next one follows with no space. */
const UNSPACED_END = /(?<=[。！？]|[\p{L}\d][.?!]"?-(?=\p{L})|\p{Ll}{2}[.?!](?=\p{Lu}\p{Ll}))/u;

export const hasWord = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** Without marks, emoji and the numbers of a list. */
export const wordsOf = (text: string): string[] => matches(withStraightQuotes(text).replace(LIST_NUMBER, ''), WORD);
export const lowerWords = (text: string): string[] => wordsOf(lower(text));

/** Each has a word. The number of a list's item starts one, and is no part of it. */
export function sentencesOf(text: string): string[] {
  const found: string[] = [];
  const pieces = withStraightQuotes(text)
    .split(LIST_NUMBER)
    .flatMap(sentences)
    .flatMap((piece) => piece.split(UNSPACED_END));
  for (const piece of pieces) {
    const trailer = !hasWord(piece) ? piece : found.length > 0 ? TRAILER.exec(piece)![0] : '';
    if (found.length > 0) found[found.length - 1] += trim(trailer);
    if (trailer !== piece) found.push(piece.slice(trailer.length));
  }
  return found;
}

/** The lines that are not blank. */
export const linesOf = (text: string): string[] => text.split(/\r?\n/).filter((line) => trim(line) !== '');

/** The content of a reply that is one fenced block, or else the reply. */
export const unfenced = (text: string): string => /^```\w*[ \t]*\r?\n([^]*)```$/.exec(trim(text))?.[1] ?? text;
