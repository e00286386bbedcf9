// The forms of a word that are tokens of their own.
import { capitalised, quote } from '../../common/text';
import { asString, list, tuple } from '../values';
import { type Builtin, define } from './define';

const MAX_WORD = 100;

function pluralOf(word: string): string {
  if (/(s|x|z|ch|sh)$/.test(word)) return `${word}es`;
  return /[^aeiou]y$/.test(word) ? `${word.slice(0, -1)}ies` : `${word}s`;
}

/** In one order for every word, with repeats. */
function spellings(word: string): string[] {
  const lower = word.trim().toLowerCase();
  if (lower === '' || word.length > MAX_WORD) return [];
  const cases = [lower, pluralOf(lower)].flatMap((form) => [form, capitalised(form), form.toUpperCase()]);
  return [...cases, word.trim()].flatMap((form) => [` ${form}`, form]);
}

export const WORD_FUNCTIONS: Builtin[] = [
  define(
    'variants(word)',
    'The single tokens among the cases and plurals of a word, with and without a leading space.',
    (context, word) => {
      const text = asString(word, 'word');
      const found = [...new Set(spellings(text))].filter(
        (form) => context.target.model.tokenizer.find(form) !== undefined,
      );
      if (found.length === 0) context.warn(`No form of ${quote(text)} is a single token.`);
      return list(found);
    },
  ),
  define(
    'paired_variants(a, b)',
    'Pairs of the same case, number and spacing of two words, where both are single tokens.',
    ({ target: { model } }, a, b) => {
      const [left, right] = [spellings(asString(a, 'a')), spellings(asString(b, 'b'))];
      const pairs = left.slice(0, right.length).map((form, i) => [form, right[i]!]);
      return list(
        pairs
          .filter(
            (pair, i) =>
              right.indexOf(pair[1]!) === i && pair.every((form) => model.tokenizer.find(form) !== undefined),
          )
          .map((pair) => tuple(pair)),
      );
    },
  ),
];
