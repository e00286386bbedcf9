// Characters as Python sees them, since IFBench's rules were written in it.
import { escapeRegExp } from '../../../common/text';

/** The inside of a character class. Unlike JavaScript's `\s`, it has U+001C-1F and U+0085, and lacks U+FEFF. */
export const SPACE = String.raw`\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000`;
/** The inside of a character class. */
export const WORD = String.raw`\p{L}\p{N}_`;
export const PUNCTUATION = '!"#$%&\'()*+,-./:;<=>?@[\\]^_`{|}~';

/** A Unicode regular expression with parts filled in: pattern('g')`[${WORD}]+`. */
export const pattern =
  (flags = '') =>
  (source: TemplateStringsArray, ...parts: string[]): RegExp =>
    new RegExp(String.raw(source, ...parts), `u${flags}`);

type CharacterTest = (character: string) => boolean;

const ONE_SPACE = pattern()`[${SPACE}]`;
export const isSpace: CharacterTest = (character) => ONE_SPACE.test(character);
export const oneOf =
  (characters: string): CharacterTest =>
  (character) =>
    characters.includes(character);
export const isPadding = oneOf(`${PUNCTUATION} `);

// Loops, because a regular expression anchored at the end takes quadratic time on a long run.
export function trimStart(text: string, drops = isSpace): string {
  let start = 0;
  while (start < text.length && drops(text[start]!)) start++;
  return text.slice(start);
}

export function trimEnd(text: string, drops = isSpace): string {
  let end = text.length;
  while (end > 0 && drops(text[end - 1]!)) end--;
  return text.slice(0, end);
}

export const trim = (text: string): string => trimEnd(trimStart(text));
export const trimBy = (text: string, drops: CharacterTest): string => trimEnd(trimStart(text, drops), drops);
/** Without ASCII punctuation and plain spaces at its ends. */
export const strip = (text: string): string => trimBy(text, isPadding);
export const isBlank = (text: string): boolean => trimStart(text) === '';
export const withoutPunctuation = (text: string): string => text.replace(/[!-/:-@[-`{-~]/g, '');

export const lower = (text: string): string => text.toLowerCase();
export const same = (a: string, b: string): boolean => lower(trim(a)) === lower(trim(b));
export const isUpper = (text: string): boolean => /\p{Uppercase}/u.test(text) && !/[\p{Lowercase}\p{Lt}]/u.test(text);
export const isLower = (text: string): boolean => /\p{Lowercase}/u.test(text) && !/[\p{Uppercase}\p{Lt}]/u.test(text);

/** Accents and everything else outside ASCII go. Decomposing singly avoids the quadratic sorting of a run of marks. */
export const fold = (text: string): string =>
  text.replace(/\P{ASCII}/gu, (character) => character.normalize('NFKD').replace(/\P{ASCII}/gu, ''));

export const lengthOf = (text: string): number => Array.from(text).length;
export const firstOf = (text: string): string => Array.from(text.slice(0, 2))[0] ?? '';
export const reversed = (text: string): string => Array.from(text).reverse().join('');

export const isEmoji: CharacterTest = (character) => /(?![#*\d\p{Regional_Indicator}])\p{Emoji}/u.test(character);

export const matches = (text: string, global: RegExp): string[] => text.match(global) ?? [];
/** Ignoring case, also inside longer words. */
export const countOf = (text: string, part: string): number =>
  matches(text, pattern('gi')`${escapeRegExp(part)}`).length;
/** With no word character on either side. */
export const countWhole = (text: string, word: string, flags: 'i' | '' = 'i'): number =>
  matches(text, pattern(`g${flags}`)`(?<![${WORD}])${escapeRegExp(word)}(?![${WORD}])`).length;
