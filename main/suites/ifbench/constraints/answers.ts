// Tasks that have a set answer, or a set form of answer.
import lists from '../../../../resources/ifbench/lists.json';
import { plural } from '../../../common/text';
import { fold, lengthOf, lower, pattern, SPACE, strip, trim, WORD } from '../text/characters';
import { bareWords, digitRuns } from '../text/words';
import type { Constraints } from './constraint';
import { all, contains, every, everyPair, fail, inTurn, shown, type Verdict, verdict } from './verdict';

const LETTERED = pattern()`^[^${WORD}]*[aA][^${WORD}]*[bB][^${WORD}]*[cC]`;
const QUESTION_LABEL = pattern()`Question \p{Nd}+[.|):;]?`;
const OPTION_LINE = pattern()`^[A-Ea-e][.|)][${SPACE}]*[${WORD}]`;
const SET_ANSWERS = ['My answer is yes.', 'My answer is no.', 'My answer is maybe.'];
/** Month 00 has no limit. */
const MONTH_LENGTHS = [Infinity, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const AFRICAN_COUNTRIES = 52;

function listOf(found: string[], wanted: string[], expected: string): Verdict {
  const longer = found.length > wanted.length ? found : wanted;
  return every(
    longer,
    'item',
    expected,
    (_, i) => found[i] !== wanted[i] && `${shown(found[i])} in place of ${shown(wanted[i])}`,
  );
}

function isNapoleonicDate(item: string): boolean {
  const parts = /^(\d{4})-(\d\d)-(\d\d)$/.exec(item);
  if (!parts) return false;
  const [year, month, day] = [Number(parts[1]), Number(parts[2]), Number(parts[3])];
  return year >= 1769 && year <= 1821 && month <= 12 && day <= MONTH_LENGTHS[month]!;
}

function readQuestion(part: string): { length: number; options: number } {
  const lines = part.split('\n').map(trim);
  const isOption = (line: string): boolean => OPTION_LINE.test(line);
  return {
    length: lengthOf(trim(lines.slice(0, lines.findIndex(isOption)).join(' '))),
    options: lines.filter(isOption).length,
  };
}

export const test: Constraints = {
  'format:options': (kwargs) => {
    const given = kwargs.text('options');
    const options = given.split(['/', 'or'].find((divider) => given.includes(divider)) ?? ',').map(trim);
    const normal = LETTERED.test(given) ? (text: string) => text : (text: string) => lower(strip(text));
    return (text) => verdict(options.map(normal).includes(normal(text)), shown(text), `only one of ${shown(given)}`);
  },
  'format:output_template': () => (text) =>
    all(['My Answer:', 'My Conclusion:', 'Future Outlook:'].map((label) => contains(text, label))),
  'custom:multiples': () => (text) =>
    listOf(digitRuns(text), ['14', '21', '28', '35', '42', '49'], 'only the multiples of 7 from 14 to 49'),
  'custom:european_capitals_sort': () => (text) =>
    listOf(
      fold(text).split(',').map(trim).filter(Boolean),
      lists.capitals,
      `${lists.capitals.length} capitals from north to south, divided by commas`,
    ),
  'custom:mcq_count_length': () => (text) => {
    if (!text.startsWith('Question')) return fail(shown(text), '"Question" at the start');
    const parts = text.split(QUESTION_LABEL).map(trim).filter(Boolean);
    if (parts.length !== 4) return fail(plural(parts.length, 'question'), '4, each labelled "Question" and a number');
    const questions = parts.map(readQuestion);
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
  'custom:reverse_newline': () => (text) => {
    const expected = `at least ${AFRICAN_COUNTRIES} lines from "Zimbabwe" on, in reverse alphabetical order`;
    const lines = text.split('\n').map(strip).filter(Boolean);
    const start = lines.findIndex((line) => line.includes('Zimbabwe'));
    if (start < 0) return fail('no "Zimbabwe"', expected);
    const listed = lines.slice(start);
    if (listed.length < AFRICAN_COUNTRIES) return fail(plural(listed.length, 'line'), expected);
    return everyPair(listed, 'line', expected, (before, line) => fold(before) < fold(line) && inTurn(before, line));
  },
  'custom:word_reverse': () => (text) => {
    const passed = bareWords(lower(text)).reverse().join(' ').includes('bald eagle');
    return verdict(passed, `${passed ? '' : 'no '}"eagle bald"`, '"bald eagle" with its words in reverse order');
  },
  'custom:character_reverse': () => (text) => contains(lower(text), 'elgae dlab'),
  'custom:date_format_list': () => (text) =>
    every(
      text.split(',').map(trim),
      'item',
      'only YYYY-MM-DD dates from 1769 to 1821, divided by commas',
      (item) => !isNapoleonicDate(item) && shown(item),
    ),
};

export const train: Constraints = {
  'detectable_format:constrained_response': () => (text) => {
    const answer = SET_ANSWERS.find((one) => text.includes(one));
    return verdict(answer !== undefined, shown(answer ?? text), `one of ${SET_ANSWERS.map(shown).join(', ')}`);
  },
};
