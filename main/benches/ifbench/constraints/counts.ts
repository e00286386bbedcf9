// How many words, numbers, letters or marks a reply has.
import english from '../../../../resources/ifbench/lists-english.json';
import lists from '../../../../resources/ifbench/lists.json';
import { formatCount, formatNumber, plural } from '../../../common/text';
import { countOf, countWhole, isLower, lower, matches, strip, withoutPunctuation } from '../text/characters';
import { lowerWords, wordsOf } from '../text/prose';
import { tokens } from '../text/tokens';
import { bareWords, digitRuns, spacedWords, wordRuns } from '../text/words';
import { byCharacter, type Constraints } from './constraint';
import {
  atLeast,
  atMost,
  type Bound,
  counted,
  exactly,
  fail,
  lasting,
  needingWords,
  occurs,
  onceFound,
  shown,
  type ConstraintVerdict,
  verdict,
} from './verdict';

const CONJUNCTIONS = new Set(['and', 'but', 'for', 'nor', 'or', 'so', 'yet']);
const PRONOUNS = new Set(lists.pronouns);
const STOP_WORDS = new Set([...english.stop_words, ...english.contraction_pieces]);
/** A date is one number, and so are 1,000.5, 3/4 and 9:30. A range is two. */
const NUMBER = /\d{4}-\d\d-\d\d|\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\p{Nd}+(?:[./:]\p{Nd}+)*/gu;

export function repeatsAtMost(words: string[], limit: number): ConstraintVerdict {
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const [word, count] = [...counts].reduce((most, entry) => (entry[1] > most[1] ? entry : most), ['', 0]);
  const found = count > 1 || count > limit ? `${shown(word)} ${plural(count, 'time')}` : 'no repeat';
  return lasting(verdict(count <= limit, found, `none more than ${plural(limit, 'time')}`), count > limit);
}

const counting =
  (count: (text: string) => number, limit: Bound, noun: string) =>
  (text: string): ConstraintVerdict =>
    counted(count(text), limit, noun);

const wordCount = (asPublished: boolean) => (text: string) => (asPublished ? wordRuns : wordsOf)(text).length;

export const test: Constraints = {
  'count:word_count_range': (kwargs, asPublished) => {
    const least = kwargs.integer('min_words');
    const most = kwargs.integer('max_words', least);
    const wording = `${formatCount(least)} to ${formatCount(most)}`;
    return counting(wordCount(asPublished), { least, most, wording }, 'word');
  },
  'count:unique_word_count': (kwargs, asPublished) =>
    counting(
      (text) => new Set(asPublished ? spacedWords(lower(text)).map(strip) : lowerWords(text)).size,
      atLeast(kwargs.integer('N')),
      'different word',
    ),
  'count:conjunctions': (kwargs, asPublished) =>
    counting(
      (text) =>
        new Set((asPublished ? spacedWords : lowerWords)(text).filter((word) => CONJUNCTIONS.has(lower(strip(word)))))
          .size,
      atLeast(kwargs.integer('small_n')),
      'different coordinating conjunction',
    ),
  'count:person_names': (kwargs) =>
    counting(
      (text) => lists.person_names.filter((name) => text.includes(name) && countWhole(text, name, '') > 0).length,
      atLeast(kwargs.integer('N')),
      'listed name',
    ),
  'count:numbers': (kwargs, asPublished) =>
    counting(
      (text) => (asPublished ? digitRuns(withoutPunctuation(text)) : matches(text, NUMBER)).length,
      exactly(kwargs.integer('N')),
      'number',
    ),
  'count:pronouns': (kwargs, asPublished) =>
    counting(
      (text) =>
        (asPublished
          ? tokens(lower(text).replaceAll('/', ' '))
          : lowerWords(text).map((word) => word.split("'")[0]!)
        ).filter((token) => PRONOUNS.has(token)).length,
      atLeast(kwargs.integer('N')),
      'pronoun',
    ),
  'count:punctuation': () => (text) => {
    const expected = 'an interrobang and, besides it, each of . , ! ? ; :';
    const interrobang = ['?!', '!?', '‽'].find((mark) => text.includes(mark));
    if (!interrobang) return fail('no interrobang', expected);
    const rest = text.replace(interrobang, '');
    const missing = Array.from('.,!?;:').filter((mark) => !rest.includes(mark));
    const found = missing.length > 0 ? `no ${missing.map(shown).join(' or ')}` : 'every mark';
    return onceFound(verdict(missing.length === 0, found, expected));
  },
  'words:repeats': (kwargs, asPublished) => {
    const limit = kwargs.integer('small_n');
    return needingWords(asPublished, (text) => repeatsAtMost((asPublished ? bareWords : wordsOf)(lower(text)), limit));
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
  return byCharacter((text) => occurs(letter, countOf(text, letter), limit));
};

/** `others` are the mark's forms in other scripts. */
const without =
  (mark: string, others: string): Constraints[string] =>
  (_, asPublished) => {
    const forms = new RegExp(`[${mark}${asPublished ? '' : others}]`, 'g');
    return byCharacter((text) => {
      const found = matches(text, forms);
      return occurs(found[0] ?? mark, found.length, exactly(0));
    });
  };

export const train: Constraints = {
  'length_constraints:number_words': (kwargs, asPublished) =>
    counting(wordCount(asPublished), kwargs.bound('num_words'), 'word'),
  'keywords:letter_frequency': letterFrequency,
  'letters:letter_counting2': letterFrequency,
  'letters:letter_counting': (kwargs, asPublished) =>
    byCharacter(
      counting((text) => matches(text, asPublished ? /[A-Za-z]/g : /\p{L}/gu).length, kwargs.bound('N'), 'letter'),
    ),
  'count:lowercase_counting': (kwargs, asPublished) =>
    counting(
      (text) =>
        (asPublished ? wordRuns(text).filter((word) => !/[^a-z]/.test(word)) : wordsOf(text).filter(isLower)).length,
      atMost(kwargs.integer('N')),
      'lower-case word',
    ),
  'count:count_unique': (_, asPublished) =>
    needingWords(asPublished, (text) => repeatsAtMost((asPublished ? tokens : lowerWords)(text), 1)),
  'punctuation:no_comma': without(',', '，、،'),
  'punctuation:punctuation_dot': without('.', '．…'),
  'punctuation:punctuation_exclamation': without('!', '！¡‼❗'),
};
