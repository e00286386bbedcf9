// Given words: how often they occur, and where.
import { plural } from '../../../common/text';
import { countOf, countWhole, lower, same } from '../text/characters';
import { sentences } from '../text/sentences';
import { simpleSentences } from '../text/simple-sentences';
import { tokens, wordTokens } from '../text/tokens';
import type { Constraints } from './constraint';
import { all, atLeast, exactly, fail, occurs, shown, verdict } from './verdict';

/** keyword1, keyword2 and so on, each with its count. */
const eachExactly =
  (counts: number[], count: (text: string, word: string) => number): Constraints[string] =>
  (kwargs) => {
    const wanted = counts.map((times, i) => ({ word: kwargs.word(`keyword${i + 1}`), limit: exactly(times) }));
    return (text) => all(wanted.map(({ word, limit }) => occurs(word, count(text, word), limit)));
  };

type Split = (text: string) => string[];

const atPosition =
  (toSentences: Split, toTokens: Split, equal: (a: string, b: string) => boolean): Constraints[string] =>
  (kwargs) => {
    const [keyword, n, m] = [kwargs.word('keyword'), kwargs.integer('n', 1), kwargs.integer('m', 1)];
    const expected = `${shown(keyword)} as word ${m} of sentence ${n}`;
    return (text) => {
      const found = toSentences(text);
      if (found.length < n) return fail(plural(found.length, 'sentence'), expected);
      const words = toTokens(found[n - 1]!);
      if (words.length < m) return fail(`${plural(words.length, 'word')} in that sentence`, expected);
      return verdict(equal(words[m - 1]!, keyword), shown(words[m - 1]), expected);
    };
  };

export const test: Constraints = {
  'count:keywords_multiple': eachExactly([1, 2, 3, 5, 7], countWhole),
  'words:keywords_specific_position': atPosition(sentences, wordTokens, same),
  'words:words_position': (kwargs) => {
    const keyword = kwargs.word('keyword');
    return (text) => {
      const words = wordTokens(text);
      const pair = [words[1], words.at(-2)];
      return verdict(
        pair.every((word) => word !== undefined && same(word, keyword)),
        pair.map(shown).join(' and '),
        `${shown(keyword)} as the second and the second-last word`,
      );
    };
  },
  'sentence:keyword': (kwargs) => {
    const [word, n] = [kwargs.word('word'), kwargs.integer('N', 1)];
    const expected = `${shown(word)} in sentence ${n}`;
    return (text) => {
      const found = sentences(text);
      if (found.length < n) return fail(plural(found.length, 'sentence'), expected);
      return verdict(countWhole(found[n - 1]!, word) > 0, shown(found[n - 1]), expected);
    };
  },
};

const frequency: Constraints[string] = (kwargs) => {
  const [keyword, limit] = [kwargs.word('keyword'), kwargs.bound('frequency')];
  return (text) => occurs(keyword, countOf(text, keyword), limit);
};

export const train: Constraints = {
  'keywords:existence': (kwargs) => {
    const words = kwargs.words('keywords');
    return (text) => all(words.map((word) => occurs(word, countOf(text, word), atLeast(1))));
  },
  'keywords:forbidden_words': (kwargs) => {
    const words = kwargs.words('forbidden_words');
    return (text) => all(words.map((word) => occurs(word, countWhole(text, word), exactly(0))));
  },
  'keywords:frequency': frequency,
  'keywords:word_count_different_numbers': frequency,
  'keywords:word_once': (kwargs) => {
    const keyword = kwargs.word('keyword');
    return (text) => occurs(keyword, countOf(text, keyword), exactly(1));
  },
  'keywords:exclude_word_harder': (kwargs) => {
    const spaced = ` ${kwargs.word('keyword')} `;
    return (text) => occurs(spaced, text.split(spaced).length - 1, exactly(0));
  },
  'count:count_increment_word': eachExactly([1, 2], countOf),
  'keywords:keyword_specific_position': atPosition(simpleSentences, tokens, (a, b) => a === b),
  'keywords:start_end': () => (text) => {
    const found = tokens(text);
    const expected = 'the same word first and last, with nothing after it';
    if (found.length < 2) return fail(plural(found.length, 'word'), expected);
    const [first, last] = [found[0]!, found.at(-1)!];
    return verdict(lower(first) === lower(last), `${shown(first)} first and ${shown(last)} last`, expected);
  },
};
