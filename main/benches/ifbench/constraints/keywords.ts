// Given words: how often they occur, and where.
import { plural } from '../../../common/text';
import { countPhrase } from '../../../common/phrases';
import { finishedWords } from '../../../harness/single-turn/undecided';
import { countOf, countWhole, lower, same, strip, trimEnd } from '../text/characters';
import { lowerWords, sentencesOf, wordsOf } from '../text/prose';
import { sentences } from '../text/sentences';
import { simpleSentences } from '../text/simple-sentences';
import { tokens, wordTokens } from '../text/tokens';
import type { Constraints, Rule } from './constraint';
import type { Kwargs } from './kwargs';
import { all, atLeast, type Bound, exactly, fail, lasting, occurs, shown, verdict } from './verdict';

type Count = (text: string, word: string) => number;
type Split = (text: string) => string[];

/** The word and its regular forms: "cats" has "cat", and "scatter" doesn't. */
const countForms: Count = (text, word) =>
  countPhrase(text, word, {
    endings: word.length < 3 ? [] : word.endsWith('e') ? ['s', 'd'] : ['s', 'es', 'ed', 'ing'],
  });
const countWord: Count = (text, word) => countPhrase(text, strip(word) || word);
const formsOr = (asPublished: boolean): Count => (asPublished ? countOf : countForms);

/** A word is finished at a mark as well as at a space, unless the mark may join it to more. */
const counting = (wanted: [word: string, limit: Bound][], count: Count): Rule =>
  Object.assign((text: string) => all(wanted.map(([word, limit]) => occurs(word, count(text, word), limit))), {
    finished: (text: string) => (/\p{L}[.,;:!?]$/u.test(text) ? text : finishedWords(text)),
  });

/** keyword1, keyword2 and so on, each with its count. */
const numbered = (kwargs: Kwargs, counts: number[]): [string, Bound][] =>
  counts.map((times, i) => [kwargs.word(`keyword${i + 1}`), exactly(times)]);

const atPosition =
  (...upstream: [Split, Split, (a: string, b: string) => boolean]): Constraints[string] =>
  (kwargs, asPublished) => {
    const [toSentences, toWords, equal] = asPublished ? upstream : [sentencesOf, wordsOf, same];
    const [keyword, n, m] = [kwargs.word('keyword'), kwargs.integer('n', 1), kwargs.integer('m', 1)];
    const expected = `${shown(keyword)} as word ${m} of sentence ${n}`;
    return (text) => {
      const found = toSentences(text);
      if (found.length < n) return fail(plural(found.length, 'sentence'), expected);
      const words = toWords(found[n - 1]!);
      const judged =
        words.length < m
          ? fail(`${plural(words.length, 'word')} in that sentence`, expected)
          : verdict(equal(words[m - 1]!, keyword), shown(words[m - 1]), expected);
      return lasting(judged, found.length > n || words.length > m);
    };
  };

export const test: Constraints = {
  'count:keywords_multiple': (kwargs) => counting(numbered(kwargs, [1, 2, 3, 5, 7]), countWhole),
  'words:keywords_specific_position': atPosition(sentences, wordTokens, same),
  'words:words_position': (kwargs, asPublished) => {
    const keyword = kwargs.word('keyword');
    return (text) => {
      const words = (asPublished ? wordTokens : wordsOf)(text);
      const pair = [words[1], words.at(-2)];
      const holds = pair.map((word) => word !== undefined && same(word, keyword));
      const expected = `${shown(keyword)} as the second and the second-last word`;
      return lasting(
        verdict(!holds.includes(false), pair.map(shown).join(' and '), expected),
        words.length > 2 && !holds[0],
      );
    };
  },
  'sentence:keyword': (kwargs, asPublished) => {
    const [word, n] = [kwargs.word('word'), kwargs.integer('N', 1)];
    const expected = `${shown(word)} in sentence ${n}`;
    return (text) => {
      const found = (asPublished ? sentences : sentencesOf)(text);
      if (found.length < n) return fail(plural(found.length, 'sentence'), expected);
      const passed = countWhole(found[n - 1]!, word) > 0;
      return lasting(verdict(passed, shown(found[n - 1]), expected), passed || found.length > n);
    };
  },
};

export const train: Constraints = {
  'keywords:existence': (kwargs, asPublished) =>
    counting(
      kwargs.words('keywords').map((word) => [word, atLeast(1)]),
      formsOr(asPublished),
    ),
  'keywords:forbidden_words': (kwargs, asPublished) =>
    counting(
      kwargs.words('forbidden_words').map((word) => [word, exactly(0)]),
      asPublished ? countWhole : countWord,
    ),
  'keywords:frequency': (kwargs, asPublished) =>
    counting([[kwargs.word('keyword'), kwargs.bound('frequency')]], formsOr(asPublished)),
  // Its prompt states the number, and no relation.
  'keywords:word_count_different_numbers': (kwargs, asPublished) => {
    const limit = asPublished ? kwargs.bound('frequency') : exactly(kwargs.integer('frequency'));
    return counting([[kwargs.word('keyword'), limit]], formsOr(asPublished));
  },
  'keywords:word_once': (kwargs, asPublished) => {
    const keyword = kwargs.word('keyword');
    // Upstream's own wording leaves out "once".
    const isFree = !asPublished && kwargs.prompt?.includes(`keyword ${keyword} in your response`);
    return counting([[keyword, isFree ? atLeast(1) : exactly(1)]], formsOr(asPublished));
  },
  'keywords:exclude_word_harder': (kwargs, asPublished) =>
    counting(
      [[kwargs.word('keyword'), exactly(0)]],
      asPublished ? (text, word) => text.split(` ${word} `).length - 1 : countWord,
    ),
  'count:count_increment_word': (kwargs, asPublished) => counting(numbered(kwargs, [1, 2]), formsOr(asPublished)),
  'keywords:keyword_specific_position': atPosition(simpleSentences, tokens, (a, b) => a === b),
  'keywords:start_end': (_, asPublished) => (text) => {
    const found = (asPublished ? tokens : lowerWords)(text);
    const expected = 'the same word first and last, with nothing after it';
    if (found.length < 2) return fail(plural(found.length, 'word'), expected);
    const mark = asPublished ? undefined : /[^\p{L}\p{M}\p{N}]$/u.exec(trimEnd(text))?.[0];
    const [first, last] = [found[0]!, mark ?? found.at(-1)!];
    return verdict(lower(first) === lower(last), `${shown(first)} first and ${shown(last)} last`, expected);
  },
};
