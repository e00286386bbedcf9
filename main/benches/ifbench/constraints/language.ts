// A reply's language and its capitals.
import { firstOf, isLower, isUpper } from '../text/characters';
import { languageOf } from '../text/language';
import { sentencesOf, wordsOf } from '../text/prose';
import { tokens } from '../text/tokens';
import { byCharacter, type Constraints } from './constraint';
import { all, counted, every, fail, lasting, needingWords, shown, type ConstraintVerdict, verdict } from './verdict';

/** Articles, conjunctions and prepositions, which one style of title case or another leaves in lower case. */
const MINOR_WORDS = new Set(
  `a an the and but for nor or so yet as if than at by in of off on per to up via vs v with from into onto upon over out down
  like near past about above across after against along amid among around before behind below beneath beside between beyond
  despite during except inside outside since through throughout toward towards under unlike until versus within without`.split(
    /\s+/,
  ),
);

async function inLanguage(text: string, wanted: string, passesUnknown: boolean): Promise<ConstraintVerdict> {
  const found = await languageOf(text);
  if (found === undefined) return verdict(passesUnknown, 'no language that can be told', shown(wanted));
  return verdict(found === wanted, `the language ${shown(found)}`, shown(wanted));
}

const englishIn = (expected: string, holds: (text: string) => boolean, offender: RegExp) => () =>
  byCharacter(async (text) => {
    if (holds(text)) return all([verdict(true, expected, 'that'), await inLanguage(text, 'en', true)]);
    const letters = offender.exec(text)?.[0];
    return lasting(fail(letters ? shown(letters) : 'no letter that has a case', expected), letters !== undefined);
  });

function lacksCapital(token: string): boolean {
  const first = firstOf(token);
  const rest = token.slice(first.length);
  return /\p{L}/u.test(first) && isLower(first) && (rest === '' || isLower(rest) || isUpper(rest));
}

const majorWords = (text: string): string[] =>
  sentencesOf(text).flatMap((sentence) => wordsOf(sentence).filter((word, i) => i === 0 || !MINOR_WORDS.has(word)));

export const test: Constraints = {
  'format:title_case': (_, asPublished) =>
    needingWords(asPublished, (text) =>
      every(
        (asPublished ? tokens : majorWords)(text),
        'major word',
        'every major word to start with a capital',
        (word) => lacksCapital(asPublished ? word : word.split('-')[0]!) && shown(word),
      ),
    ),
};

export const train: Constraints = {
  'language:response_language': (kwargs, asPublished) => {
    const language = kwargs.language('language');
    return (text) => inLanguage(text, language, asPublished);
  },
  'change_case:english_capital': englishIn('only capital letters', isUpper, /[\p{Lowercase}\p{Lt}]{1,20}/u),
  'change_case:english_lowercase': englishIn('only lower-case letters', isLower, /[\p{Uppercase}\p{Lt}]\p{L}{0,20}/u),
  'change_case:capital_word_frequency': (kwargs, asPublished) => {
    const limit = kwargs.bound('capital_frequency', 'capital_relation');
    const split = asPublished ? tokens : wordsOf;
    return (text) => counted(split(text).filter(isUpper).length, limit, 'word in capitals', 'words in capitals');
  },
};
