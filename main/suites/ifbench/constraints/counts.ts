// How many words, numbers, letters or marks a reply has.
import english from '../../../../resources/ifbench/lists-english.json';
import lists from '../../../../resources/ifbench/lists.json';
import { formatCount, formatNumber, plural } from '../../../common/text';
import { countOf, countWhole, lower, matches, strip, withoutPunctuation } from '../text/characters';
import { tokens } from '../text/tokens';
import { bareWords, digitRuns, spacedWords, wordRuns } from '../text/words';
import type { Constraints } from './constraint';
import { atLeast, atMost, type Bound, counted, exactly, fail, occurs, shown, type Verdict, verdict } from './verdict';

const CONJUNCTIONS = new Set(['and', 'but', 'for', 'nor', 'or', 'so', 'yet']);
const PRONOUNS = new Set(lists.pronouns);
const STOP_WORDS = new Set([...english.stop_words, ...english.contraction_pieces]);

export function repeatsAtMost(words: string[], limit: number): Verdict {
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const [word, count] = [...counts].reduce((most, entry) => (entry[1] > most[1] ? entry : most), ['', 0]);
  const found = count > 1 || count > limit ? `${shown(word)} ${plural(count, 'time')}` : 'no repeat';
  return verdict(count <= limit, found, `none more than ${plural(limit, 'time')}`);
}

const counting =
  (count: (text: string) => number, limit: Bound, noun: string) =>
  (text: string): Verdict =>
    counted(count(text), limit, noun);

const wordCount = (text: string): number => wordRuns(text).length;

export const test: Constraints = {
  'count:word_count_range': (kwargs) => {
    const least = kwargs.integer('min_words');
    const most = kwargs.integer('max_words', least);
    const wording = `${formatCount(least)} to ${formatCount(most)}`;
    return counting(wordCount, { allows: (count) => count >= least && count <= most, wording }, 'word');
  },
  'count:unique_word_count': (kwargs) =>
    counting(
      (text) => new Set(spacedWords(lower(text)).map(strip)).size,
      atLeast(kwargs.integer('N')),
      'different word',
    ),
  'count:conjunctions': (kwargs) =>
    counting(
      (text) => new Set(spacedWords(text).filter((word) => CONJUNCTIONS.has(lower(strip(word))))).size,
      atLeast(kwargs.integer('small_n')),
      'different coordinating conjunction',
    ),
  'count:person_names': (kwargs) =>
    counting(
      (text) => lists.person_names.filter((name) => text.includes(name) && countWhole(text, name, '') > 0).length,
      atLeast(kwargs.integer('N')),
      'listed name',
    ),
  'count:numbers': (kwargs) =>
    counting((text) => digitRuns(withoutPunctuation(text)).length, exactly(kwargs.integer('N')), 'number'),
  'count:pronouns': (kwargs) =>
    counting(
      (text) => tokens(lower(text).replaceAll('/', ' ')).filter((token) => PRONOUNS.has(token)).length,
      atLeast(kwargs.integer('N')),
      'pronoun',
    ),
  'count:punctuation': () => (text) => {
    const expected = 'an interrobang and, besides it, each of . , ! ? ; :';
    const interrobang = ['?!', '!?', '‽'].find((mark) => text.includes(mark));
    if (!interrobang) return fail('no interrobang', expected);
    const rest = text.replace(interrobang, '');
    const missing = Array.from('.,!?;:').filter((mark) => !rest.includes(mark));
    return verdict(
      missing.length === 0,
      missing.length > 0 ? `no ${missing.map(shown).join(' or ')}` : 'every mark',
      expected,
    );
  },
  'words:repeats': (kwargs) => {
    const limit = kwargs.integer('small_n');
    return (text) => repeatsAtMost(bareWords(lower(text)), limit);
  },
  'ratio:stop_words': (kwargs) => {
    const limit = kwargs.percentage('percentage');
    const expected = `at most ${limit}% stop words`;
    return (text) => {
      const words = wordRuns(text);
      if (words.length === 0) return fail('no words', expected);
      const share = (words.filter((word) => STOP_WORDS.has(lower(word))).length / words.length) * 100;
      return verdict(share <= limit, `${formatNumber(share)}% in ${plural(words.length, 'word')}`, expected);
    };
  },
};

const letterFrequency: Constraints[string] = (kwargs) => {
  const letter = kwargs.character('letter');
  const limit = kwargs.bound('let_frequency', 'let_relation');
  return (text) => occurs(letter, countOf(text, letter), limit);
};

const without = (mark: string) => () => (text: string) => occurs(mark, countOf(text, mark), exactly(0));

export const train: Constraints = {
  'length_constraints:number_words': (kwargs) => counting(wordCount, kwargs.bound('num_words'), 'word'),
  'keywords:letter_frequency': letterFrequency,
  'letters:letter_counting2': letterFrequency,
  'letters:letter_counting': (kwargs) =>
    counting((text) => matches(text, /[A-Za-z]/g).length, kwargs.bound('N'), 'letter'),
  'count:lowercase_counting': (kwargs) =>
    counting(
      (text) => wordRuns(text).filter((word) => !/[^a-z]/.test(word)).length,
      atMost(kwargs.integer('N')),
      'lower-case word',
    ),
  'count:count_unique': () => (text) => repeatsAtMost(tokens(text), 1),
  'punctuation:no_comma': without(','),
  'punctuation:punctuation_dot': without('.'),
  'punctuation:punctuation_exclamation': without('!'),
};
