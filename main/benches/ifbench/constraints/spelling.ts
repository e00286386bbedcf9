// The letters that words are made of.
import { plural } from '../../../common/text';
import { firstOf, fold, lengthOf, lower, reversed, strip, trim } from '../text/characters';
import { lowerWords, wordsOf } from '../text/prose';
import { bareWords, spacedWords, syllables } from '../text/words';
import { byCharacter, type Constraints } from './constraint';
import {
  atLeast,
  atMost,
  counted,
  every,
  everyPair,
  fail,
  inTurn,
  lasting,
  needingWords,
  shown,
  type ConstraintVerdict,
} from './verdict';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz';
const PRIMES = new Set([
  2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97,
]);
/** In words. */
const LONGEST_PALINDROME = 12;

const isPalindrome = (word: string): boolean => word === reversed(word);
const initialCode = (word: string): number => lower(firstOf(word)).codePointAt(0)!;

/** In lower case, with only their letters and digits. */
const spelt = (text: string): string[] =>
  lowerWords(text.normalize()).map((word) => word.replace(/[^\p{L}\p{N}]/gu, ''));

/** A rule about how a reply's words are spelt. `upstream` is how its checker splits the text. */
const ofWords = (
  asPublished: boolean,
  upstream: (text: string) => string[],
  rule: (words: string[]) => ConstraintVerdict,
) => needingWords(asPublished, (text) => rule(asPublished ? upstream(lower(text)) : spelt(text)));

/** Words that read the same backwards, and phrases such as "never odd or even". */
function countPalindromes(text: string): number {
  const words = spelt(text);
  return words.filter((_, from) => {
    let run = '';
    return words.slice(from, from + LONGEST_PALINDROME).some((word, i) => {
      run += word;
      return lengthOf(run) > (i > 0 ? 6 : 1) && /\p{L}/u.test(run) && isPalindrome(run);
    });
  }).length;
}

export const test: Constraints = {
  'words:alphabet': (_, asPublished) =>
    ofWords(asPublished, bareWords, (words) => {
      const expected = 'each word to start with the next letter of the alphabet';
      if (words.length === 0) return fail('no words', expected);
      const initials = words.map((word) => firstOf(asPublished ? word : fold(word)));
      const start = ALPHABET.indexOf(initials[0]!);
      return every(words, 'word', expected, (word, i) => initials[i] !== ALPHABET[(start + i) % 26] && shown(word));
    }),
  'words:vowel': (_, asPublished) =>
    byCharacter(
      needingWords(asPublished, (text) => {
        const lines = trim(text).split('\n');
        if (lines.length > 1)
          return lasting(fail(plural(lines.length, 'line'), 'one paragraph with at most 3 different vowels'));
        return counted(
          new Set(lower(asPublished ? text : fold(text)).match(/[aeiou]/g)).size,
          atMost(3),
          'different vowel',
        );
      }),
    ),
  'words:consonants': (_, asPublished) =>
    needingWords(asPublished, (text) =>
      every(
        (asPublished ? spacedWords : wordsOf)(text),
        'word',
        'two consonants side by side in every word',
        (word) => !/[b-df-hj-np-tv-z]{2}/.test(lower(word)) && shown(word),
      ),
    ),
  'words:palindrome': (_, asPublished) =>
    ofWords(asPublished, bareWords, (words) =>
      counted(
        (asPublished ? words : [...new Set(words)]).filter((word) => lengthOf(word) >= 5 && isPalindrome(word)).length,
        atLeast(10),
        'different palindrome of 5 or more characters',
        'different palindromes of 5 or more characters',
      ),
    ),
  'words:prime_lengths': (_, asPublished) =>
    needingWords(asPublished, (text) =>
      every(
        (asPublished ? bareWords : spelt)(text),
        'word',
        'only words whose length is a prime below 100',
        (word) => !PRIMES.has(lengthOf(word)) && `${shown(word)}, of length ${lengthOf(word)}`,
      ),
    ),
  'words:odd_even_syllables': (_, asPublished) =>
    ofWords(asPublished, bareWords, (words) =>
      everyPair(
        words.map((word) => ({ word, count: syllables(word, asPublished) })),
        'word',
        'odd and even syllable counts in turn',
        (before, { word, count }) =>
          before.count % 2 === count % 2 &&
          `${inTurn(before.word, word)}, with ${before.count} and ${plural(count, 'syllable')}`,
      ),
    ),
  'words:no_consecutive': (_, asPublished) =>
    ofWords(asPublished, bareWords, (words) =>
      everyPair(
        words,
        'word',
        'no neighbours with the same first letter',
        (before, word) => firstOf(before) === firstOf(word) && inTurn(before, word),
      ),
    ),
  'count:words_japanese': (kwargs, asPublished) => {
    const step = kwargs.integer('N', 1);
    // The digits are those of Python's isdigit: decimal, raised, lowered and circled.
    const isAllowed = (word: string): boolean =>
      /[\u3040-\u30ff\u4e00-\u9fff]/.test(word) || !/[^\p{Nd}²³¹⁰⁴-⁹₀-₉①-⑨]/u.test(word);
    return needingWords(asPublished, (text) =>
      every(
        (asPublished ? spacedWords : wordsOf)(text),
        'word',
        `Japanese at words ${step}, ${2 * step} and so on`,
        (word, i) => (i + 1) % step === 0 && !isAllowed(strip(word)) && shown(word),
      ),
    );
  },
};

export const train: Constraints = {
  'keywords:no_adjacent_consecutive': (_, asPublished) =>
    needingWords(asPublished, (text) =>
      everyPair(
        (asPublished ? spacedWords : wordsOf)(text),
        'word',
        'no neighbours that start with consecutive letters',
        (before, word) =>
          initialCode(word) === initialCode(before) + 1 &&
          (asPublished || /^\p{L}/u.test(word)) &&
          inTurn(before, word),
      ),
    ),
  'keywords:palindrome': (_, asPublished) => (text) =>
    counted(
      asPublished ? spacedWords(text).filter(isPalindrome).length : countPalindromes(text),
      atLeast(1),
      'palindrome',
    ),
};
