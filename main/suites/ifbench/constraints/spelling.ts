// The letters that words are made of.
import { plural } from '../../../common/text';
import { firstOf, lengthOf, lower, reversed, strip, trim } from '../text/characters';
import { bareWords, spacedWords, syllables } from '../text/words';
import type { Constraints } from './constraint';
import { atLeast, atMost, counted, every, everyPair, fail, inTurn, shown } from './verdict';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz';
const PRIMES = new Set([
  2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97,
]);

const isPalindrome = (word: string): boolean => word === reversed(word);
const initialCode = (word: string): number => lower(firstOf(word)).codePointAt(0)!;

export const test: Constraints = {
  'words:alphabet': () => (text) => {
    const expected = 'each word to start with the next letter of the alphabet';
    const words = bareWords(lower(text));
    if (words.length === 0) return fail('no words', expected);
    const start = ALPHABET.indexOf(firstOf(words[0]!));
    return every(words, 'word', expected, (word, i) => firstOf(word) !== ALPHABET[(start + i) % 26] && shown(word));
  },
  'words:vowel': () => (text) => {
    const lines = trim(text).split('\n');
    if (lines.length > 1) return fail(plural(lines.length, 'line'), 'one line with at most 3 different vowels');
    return counted(new Set(lower(text).match(/[aeiou]/g)).size, atMost(3), 'different vowel');
  },
  'words:consonants': () => (text) =>
    every(
      spacedWords(text),
      'word',
      'two consonants side by side in every word',
      (word) => !/[b-df-hj-np-tv-z]{2}/.test(lower(word)) && shown(word),
    ),
  'words:palindrome': () => (text) =>
    counted(
      bareWords(lower(text)).filter((word) => lengthOf(word) >= 5 && isPalindrome(word)).length,
      atLeast(10),
      'palindrome of 5 or more characters',
      'palindromes of 5 or more characters',
    ),
  'words:prime_lengths': () => (text) =>
    every(
      bareWords(text),
      'word',
      'only words whose length is a prime below 100',
      (word) => !PRIMES.has(lengthOf(word)) && `${shown(word)}, of length ${lengthOf(word)}`,
    ),
  'words:odd_even_syllables': () => (text) =>
    everyPair(
      bareWords(lower(text)),
      'word',
      'odd and even syllable counts in turn',
      (before, word) =>
        syllables(before) % 2 === syllables(word) % 2 &&
        `${inTurn(before, word)}, with ${syllables(before)} and ${plural(syllables(word), 'syllable')}`,
    ),
  'words:no_consecutive': () => (text) =>
    everyPair(
      bareWords(lower(text)),
      'word',
      'no neighbours with the same first letter',
      (before, word) => firstOf(before) === firstOf(word) && inTurn(before, word),
    ),
  'count:words_japanese': (kwargs) => {
    const step = kwargs.integer('N', 1);
    // The digits are those of Python's isdigit: decimal, raised, lowered and circled.
    const isAllowed = (word: string): boolean =>
      /[\u3040-\u30ff\u4e00-\u9fff]/.test(word) || !/[^\p{Nd}²³¹⁰⁴-⁹₀-₉①-⑨]/u.test(word);
    return (text) =>
      every(
        spacedWords(text),
        'word',
        `Japanese at words ${step}, ${2 * step} and so on`,
        (word, i) => (i + 1) % step === 0 && !isAllowed(strip(word)) && shown(word),
      );
  },
};

export const train: Constraints = {
  'keywords:no_adjacent_consecutive': () => (text) =>
    everyPair(
      spacedWords(text),
      'word',
      'no neighbours that start with consecutive letters',
      (before, word) => initialCode(word) === initialCode(before) + 1 && inTurn(before, word),
    ),
  'keywords:palindrome': () => (text) =>
    counted(spacedWords(text).filter(isPalindrome).length, atLeast(1), 'palindrome'),
};
