import lists from '../../../../resources/ifbench/lists.json';
import pronounced from '../../../../resources/ifbench/syllables.json';
import { matches, pattern, SPACE, withoutPunctuation, WORD } from './characters';

const NOT_SPACES = pattern('g')`[^${SPACE}]+`;
const WORD_RUNS = pattern('g')`[${WORD}]+`;

/** Split on whitespace, with their punctuation. */
export const spacedWords = (text: string): string[] => matches(text, NOT_SPACES);
/** Split on whitespace once ASCII punctuation is deleted. */
export const bareWords = (text: string): string[] => spacedWords(withoutPunctuation(text));
/** Runs of word characters, so that "don't" is two. */
export const wordRuns = (text: string): string[] => matches(text, WORD_RUNS);
export const digitRuns = (text: string): string[] => matches(text, /\p{Nd}+/gu);

const SYLLABLE_EXCEPTIONS = new Map(Object.entries(lists.syllable_exceptions));

/** The words of a pronouncing dictionary that the rule below gets wrong. */
const PRONOUNCED = new Map(
  Object.entries(pronounced).flatMap(([count, words]) => words.split(' ').map((word) => [word, Number(count)])),
);

/** Of a word in lower case. */
export function syllables(word: string, asPublished: boolean): number {
  if (/\p{Nd}/u.test(word)) return 0;
  const silentE = word.endsWith('e') && !/[^aeiouy]le$/.test(word);
  const listed = (asPublished ? SYLLABLE_EXCEPTIONS : PRONOUNCED).get(word);
  return listed ?? Math.max(1, matches(word, /[aeiouy]+/g).length - Number(silentE));
}
