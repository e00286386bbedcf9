// A reply's language and its capitals.
import { firstOf, isLower, isUpper } from '../text/characters';
import { languageOf } from '../text/language';
import { tokens } from '../text/tokens';
import type { Constraints } from './constraint';
import { all, counted, every, fail, shown, type Verdict, verdict } from './verdict';

async function inLanguage(text: string, wanted: string): Promise<Verdict> {
  const found = await languageOf(text);
  if (found === undefined) return verdict(true, 'no language that can be told, which passes', shown(wanted));
  return verdict(found === wanted, `the language ${shown(found)}`, shown(wanted));
}

const englishIn =
  (expected: string, holds: (text: string) => boolean, offender: RegExp) => () => async (text: string) => {
    if (holds(text)) return all([verdict(true, expected, 'that'), await inLanguage(text, 'en')]);
    const letters = offender.exec(text)?.[0];
    return fail(letters ? shown(letters) : 'no letter that has a case', expected);
  };

function breaksTitleCase(token: string): boolean {
  const first = firstOf(token);
  const rest = token.slice(first.length);
  return /\p{L}/u.test(first) && isLower(first) && (rest === '' || isLower(rest) || isUpper(rest));
}

export const test: Constraints = {
  'format:title_case': () => (text) =>
    every(
      tokens(text),
      'token',
      'every word to start with a capital',
      (token) => breaksTitleCase(token) && shown(token),
    ),
};

export const train: Constraints = {
  'language:response_language': (kwargs) => {
    const language = kwargs.language('language');
    return (text) => inLanguage(text, language);
  },
  'change_case:english_capital': englishIn('only capital letters', isUpper, /[\p{Lowercase}\p{Lt}]{1,20}/u),
  'change_case:english_lowercase': englishIn('only lower-case letters', isLower, /[\p{Uppercase}\p{Lt}]\p{L}{0,20}/u),
  'change_case:capital_word_frequency': (kwargs) => {
    const limit = kwargs.bound('capital_frequency', 'capital_relation');
    return (text) => counted(tokens(text).filter(isUpper).length, limit, 'word in capitals', 'words in capitals');
  },
};
