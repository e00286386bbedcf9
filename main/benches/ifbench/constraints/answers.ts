// Tasks that have a set answer, or a set form of answer.
import africa from '../../../../resources/ifbench/africa.json';
import lists from '../../../../resources/ifbench/lists.json';
import { plural } from '../../../common/text';
import { fold, lengthOf, lower, matches, pattern, SPACE, strip, trim, WORD } from '../text/characters';
import { hasWord, linesOf, lowerWords } from '../text/prose';
import { bareWords, digitRuns } from '../text/words';
import type { Constraints } from './constraint';
import {
  all,
  contains,
  every,
  everyPair,
  fail,
  inTurn,
  lasting,
  onceFound,
  shown,
  type ConstraintVerdict,
  verdict,
} from './verdict';

const LETTERED = pattern()`^[^${WORD}]*[aA][^${WORD}]*[bB][^${WORD}]*[cC]`;
const QUIZ = {
  ours: {
    opening: /^[\s#*]*Question/,
    label: /^[ \t#*]{0,12}Question\b(?: \d+)?[*.):;]*/m,
    option: /^(?:[-*] )?\(?[A-Ea-e][.):]\s*\S/,
  },
  upstream: {
    opening: /^Question/,
    label: pattern()`Question \p{Nd}+[.|):;]?`,
    option: pattern()`^[A-Ea-e][.|)][${SPACE}]*[${WORD}]`,
  },
};
const TEMPLATE = ['My Answer:', 'My Conclusion:', 'Future Outlook:'];
const SET_ANSWERS = ['My answer is yes.', 'My answer is no.', 'My answer is maybe.'];
/** Upstream's, by which month 00 has no limit. */
const MONTH_LENGTHS = [Infinity, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/** Upstream's list lacks Kyiv. */
const CAPITALS = lists.capitals.flatMap((city) => (city === 'Brussels' ? [city, 'Kyiv'] : city));
const SPELLINGS = new Map([
  ['kiev', 'kyiv'],
  ['luxembourg city', 'luxembourg'],
  ['berne', 'bern'],
]);

function listOf(found: string[], wanted: string[], expected: string): ConstraintVerdict {
  const longer = found.length > wanted.length ? found : wanted;
  const compared = every(
    longer,
    'item',
    expected,
    (_, i) => found[i] !== wanted[i] && `${shown(found[i])} in place of ${shown(wanted[i])}`,
  );
  return lasting(
    compared,
    found.slice(0, -1).some((item, i) => item !== wanted[i]),
  );
}

function isNapoleonicDate(item: string, asPublished: boolean): boolean {
  const parts = /^(\d{4})-(\d\d)-(\d\d)$/.exec(item);
  if (!parts) return false;
  const [year, month, day] = [Number(parts[1]), Number(parts[2]), Number(parts[3])];
  const date = new Date(Date.UTC(year, month - 1, day));
  const exists = asPublished ? month <= 12 && day <= MONTH_LENGTHS[month]! : date.toISOString().startsWith(item);
  return year >= 1769 && year <= 1821 && exists;
}

function readQuestion(part: string, option: RegExp): { length: number; options: number } {
  const lines = part.split('\n').map(trim);
  const isOption = (line: string): boolean => option.test(line);
  return {
    length: lengthOf(trim(lines.slice(0, lines.findIndex(isOption)).join(' '))),
    options: lines.filter(isOption).length,
  };
}

function oneOption(given: string) {
  const normal = (text: string): string => lowerWords(text).join(' ') || trim(text);
  const options = given
    .split(given.includes('/') ? '/' : /,|\bor\b/)
    .map(normal)
    .filter(Boolean);
  return (text: string): ConstraintVerdict =>
    lasting(
      verdict(options.includes(normal(text)), shown(text), `only one of ${shown(given)}`),
      hasWord(text) && !options.some((option) => option.startsWith(normal(text))),
    );
}

function oneOptionAsPublished(given: string) {
  const options = given.split(['/', 'or'].find((divider) => given.includes(divider)) ?? ',').map(trim);
  const normal = LETTERED.test(given) ? (text: string) => text : (text: string) => lower(strip(text));
  return (text: string) =>
    verdict(options.map(normal).includes(normal(text)), shown(text), `only one of ${shown(given)}`);
}

function followsTemplate(text: string): ConstraintVerdict {
  const expected = `${TEMPLATE.map(shown).join(', ')} in that order, each with some text`;
  let rest = text;
  for (const [i, label] of TEMPLATE.entries()) {
    const at = rest.indexOf(label);
    if (at < 0) return fail(`no ${shown(label)}${text.includes(label) ? ' in its place' : ''}`, expected);
    if (i > 0 && !hasWord(rest.slice(0, at))) return fail(`nothing after ${shown(TEMPLATE[i - 1])}`, expected);
    rest = rest.slice(at + label.length);
  }
  return onceFound(
    verdict(hasWord(rest), hasWord(rest) ? 'all three' : `nothing after ${shown(TEMPLATE[2])}`, expected),
  );
}

const REVERSE_ORDER = 'in reverse alphabetical order';

function listsAfrica(text: string): ConstraintVerdict {
  const expected = `Africa's ${africa.length} countries, one on each line, ${REVERSE_ORDER}`;
  const countries = africa.map((spellings) => new RegExp(`^(?:${spellings})$`));
  const names = linesOf(fold(text)).map((line) =>
    lowerWords(line.replace(/\([^()]*\)/g, ''))
      .join(' ')
      .replace(/^the /, ''),
  );
  const lines = names.slice(Math.max(0, names.indexOf('zimbabwe')), names.lastIndexOf('algeria') + 1 || undefined);
  const missing = africa.find((_, i) => !lines.some((line) => countries[i]!.test(line)));
  if (missing) return fail(`no ${shown(missing.split('|')[0])}`, expected);
  const stranger = lines.find((line) => line !== 'western sahara' && !countries.some((one) => one.test(line)));
  if (stranger) return fail(shown(stranger), expected);
  // Either Congo may be filed under its full name or under C.
  const filed = lines.filter((line) => !/\bcongo\b/.test(line));
  return lasting(
    everyPair(filed, 'line', expected, (before, line) => before <= line && inTurn(before, line)),
    false,
  );
}

function listsAfricaAsPublished(text: string): ConstraintVerdict {
  const expected = `at least 52 lines from "Zimbabwe" on, ${REVERSE_ORDER}`;
  const lines = text.split('\n').map(strip).filter(Boolean);
  const start = lines.findIndex((line) => line.includes('Zimbabwe'));
  const listed = start < 0 ? [] : lines.slice(start);
  if (listed.length < 52) return fail(plural(listed.length, 'line'), expected);
  return everyPair(listed, 'line', expected, (before, line) => fold(before) < fold(line) && inTurn(before, line));
}

export const test: Constraints = {
  'format:options': (kwargs, asPublished) => (asPublished ? oneOptionAsPublished : oneOption)(kwargs.text('options')),
  'format:output_template': (_, asPublished) =>
    asPublished ? (text) => all(TEMPLATE.map((label) => contains(text, label))) : followsTemplate,
  'custom:multiples': () => (text) =>
    listOf(digitRuns(text), ['14', '21', '28', '35', '42', '49'], 'only the multiples of 7 from 14 to 49'),
  'custom:european_capitals_sort': (_, asPublished) => (text) => {
    const items = fold(text).split(',').map(trim).filter(Boolean);
    const names = items.map((item) => lowerWords(item).join(' ').replace(/^and /, ''));
    const expected = `${CAPITALS.length} capitals from north to south, divided by commas`;
    return asPublished
      ? listOf(items, lists.capitals, expected)
      : listOf(
          names.map((name) => SPELLINGS.get(name) ?? name),
          CAPITALS.map(lower),
          expected,
        );
  },
  'custom:mcq_count_length': (_, asPublished) => (text) => {
    const { opening, label, option } = asPublished ? QUIZ.upstream : QUIZ.ours;
    if (!opening.test(text)) return fail(shown(text), '"Question" at the start');
    const parts = text.split(label).map(trim).filter(Boolean);
    if (parts.length !== 4) return fail(plural(parts.length, 'question'), '4, each labelled "Question"');
    const questions = parts.map((part) => readQuestion(part, option));
    return all([
      every(questions, 'question', '5 options for each', ({ options }) => options !== 5 && plural(options, 'option')),
      everyPair(
        questions,
        'question',
        'each question longer than the one before',
        (before, { length }) => length <= before.length && `${plural(before.length, 'character')}, then ${length}`,
      ),
    ]);
  },
  'custom:reverse_newline': (_, asPublished) => (asPublished ? listsAfricaAsPublished : listsAfrica),
  'custom:word_reverse': () => (text) => {
    const passed = bareWords(lower(text)).reverse().join(' ').includes('bald eagle');
    return onceFound(
      verdict(passed, `${passed ? '' : 'no '}"eagle bald"`, '"bald eagle" with its words in reverse order'),
    );
  },
  'custom:character_reverse': () => (text) => contains(lower(text), 'elgae dlab'),
  'custom:date_format_list': (_, asPublished) => (text) =>
    every(
      (asPublished ? text : trim(text).replace(/\.$/, '')).split(',').map(trim),
      'item',
      'only YYYY-MM-DD dates from 1769 to 1821, divided by commas',
      (item) => !isNapoleonicDate(item, asPublished) && shown(item),
    ),
};

export const train: Constraints = {
  'detectable_format:constrained_response': ({ prompt }, asPublished) => {
    const offered = matches(prompt ?? '', /(?<=['"“])(?:\p{L}+ ){1,8}(?:yes|no|maybe)\.(?=['"”])/giu);
    const answers = asPublished || offered.length === 0 ? SET_ANSWERS : [...new Set(offered)];
    return (text) => {
      const given = answers.filter((one) => text.includes(one));
      const choices = new Set(given.map((one) => lowerWords(one).at(-1))).size;
      const found = given.length > 0 ? given.map(shown).join(' and ') : shown(text);
      return lasting(
        verdict(asPublished ? choices > 0 : choices === 1, found, `one of ${answers.map(shown).join(', ')}`),
        choices > 1,
      );
    };
  },
};
