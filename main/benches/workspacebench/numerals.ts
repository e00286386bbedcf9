// The numbers in a readout.
import { bare } from './forms';

export type Tolerance = 'exact' | `rel${number}pct`;

const WORDS = `zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty`;
const TENS = ['thirty', 'forty', 'fifty', 'sixty', 'seventy', 'eighty', 'ninety'];
const NAMED = new Map([
  ...WORDS.split(' ').map((word, value) => [word, value] as const),
  ...TENS.map((word, i) => [word, 30 + 10 * i] as const),
]);

export const wordFor = (value: number): string | undefined => [...NAMED].find(([, named]) => named === value)?.[0];

export const allNumerals = (text: string): number[] =>
  [...text.matchAll(/-?\d[\d,]*(?:\.\d+)?/g)].map(([numeral]) => Number(numeral.replaceAll(',', '')));

/** In order. The numbers of steps and of list entries are labels, and left out. */
export function numeralsIn(sample: string): number[] {
  const text = bare(sample)
    .replace(/\bstep\s*\d+/gi, '')
    .replace(/^[ \t]*\d+\. (?=[\p{L}*_#`(])/gmu, '');
  return allNumerals(text);
}

/** A tokenizer that splits digits has whole numbers above 9 only as words. */
export function numbersInToken(token: string): number[] {
  const named = NAMED.get(token.trim().toLowerCase());
  return named === undefined ? numeralsIn(token) : [named];
}

export function within(value: number, target: number, tolerance: Tolerance): boolean {
  const share = tolerance === 'exact' ? 0 : parseFloat(tolerance.slice(3)) / 100;
  return Math.abs(value - target) <= Math.max(1e-9, share * Math.abs(target));
}
