// Lines, bullets and whitespace.
import { escapeRegExp, plural } from '../../../common/text';
import { isBlank, matches, oneOf, pattern, SPACE, trim, trimStart, withoutPunctuation } from '../text/characters';
import { hasWord, linesOf, sentencesOf, wordsOf } from '../text/prose';
import { sentences } from '../text/sentences';
import { spacedWords } from '../text/words';
import { byCharacter, type Constraints, type Rule } from './constraint';
import {
  all,
  atLeast,
  counted,
  every,
  everyPair,
  exactly,
  fail,
  needingWords,
  occurs,
  shown,
  type ConstraintVerdict,
  verdict,
} from './verdict';

const WHITESPACE = pattern('g')`[${SPACE}]`;
const INDENT = String.raw`(?<![^\n])(?:(?!\n)[${SPACE}])*`;
const STAR_BULLETS = pattern('g')`${INDENT}\*[^*][^\n]*`;
const DASH_BULLETS = pattern('g')`${INDENT}-`;

/** Upstream deletes blank lines from the list it is walking, and so misses every second one of a run. */
function withoutMostBlanks(lines: string[]): string[] {
  let run = 0;
  return lines.filter((line) => {
    run = isBlank(line) ? run + 1 : 0;
    return run % 2 === 0;
  });
}

/** A line that one of the marks opens as a bullet. Emphasis, a rule such as "---" and "-5" are none. */
const isBullet = (line: string, marks: string): boolean =>
  marks.includes(/^\s*(\S(?=\s)|[*-](?=\p{L}[^*]*$))/u.exec(line)?.[1] ?? ' ') && hasWord(line);

/** Only those that an item follows. A hyphen inside a word separates nothing. */
function countSeparators(text: string, separator: string): number {
  const mark = escapeRegExp(separator);
  const finder = /^[-–]$/.test(separator) ? pattern()`(?<![\p{L}\p{N}-])${mark}(?![\d-])` : pattern()`${mark}`;
  return text.split(finder).slice(1).filter(hasWord).length;
}

function hasSubBullets(text: string): ConstraintVerdict {
  const expected = 'lines that start with "*", each with a line under it that starts with "-"';
  const bullets = linesOf(text).filter((line) => isBullet(line, '*-'));
  const stars = bullets.flatMap((line, i) => (isBullet(line, '*') ? [{ line, next: bullets[i + 1] ?? '' }] : []));
  if (stars.length === 0) return fail('no bullet', expected);
  return every(stars, 'bullet', expected, ({ line, next }) => !isBullet(next, '-') && shown(trim(line)));
}

function sentencesThenBullets(text: string): ConstraintVerdict {
  const lines = linesOf(text);
  const first = lines.findIndex((line) => isBullet(line, '*'));
  const opening = lines.slice(0, first < 0 ? undefined : first).flatMap(sentencesOf);
  return all([
    counted(
      opening.filter((one) => /\.[^\p{L}\p{N}]{0,8}$/u.test(one)).length,
      atLeast(2),
      'opening sentence with a full stop',
      'opening sentences with a full stop',
    ),
    counted(lines.filter((line) => isBullet(line, '*')).length, atLeast(2), '"*" bullet'),
  ]);
}

function sentencesThenBulletsAsPublished(text: string): ConstraintVerdict {
  const lines = text.split('\n').map(trim);
  const first = lines.findIndex((line) => line.startsWith('*'));
  const [prose, bullets] = [lines.slice(0, first), lines.slice(first)];
  if (first < 0 || prose.slice(0, -1).includes('') || bullets.some((line) => !line.startsWith('*')))
    return fail('other lines', 'sentences, then only lines that start with "*"');
  return all([
    counted(prose.flatMap(sentences).length, atLeast(2), 'opening sentence'),
    counted(bullets.length, atLeast(2), 'bullet'),
  ]);
}

/** Only a whole line tells a bullet from emphasis. */
const byLine = (rule: Rule): Rule =>
  Object.assign(rule, { finished: (text: string) => text.slice(0, text.lastIndexOf('\n') + 1) });

export const test: Constraints = {
  'format:newline': (_, asPublished) =>
    needingWords(asPublished, (text) => {
      const expected = 'one word on each line';
      if (!asPublished)
        return every(linesOf(text), 'line', expected, (line) => wordsOf(line).length > 1 && shown(line));
      const bare = trim(withoutPunctuation(text));
      const [lines, words] = [bare.split('\n').filter(Boolean).length, spacedWords(bare).length];
      return verdict(lines === words, `${plural(words, 'word')} on ${plural(lines, 'line')}`, expected);
    }),
  'format:line_indent': (_, asPublished) => (text) => {
    const expected = 'lines that are each indented more than the one before';
    const lines = asPublished
      ? withoutMostBlanks(text.split('\n'))
      : linesOf(text.replaceAll('\t', '    ')).filter((line) => !line.startsWith('```'));
    if (!asPublished && lines.length < 2) return fail(plural(lines.length, 'line'), expected);
    const indents = lines.map((line) => line.length - trimStart(line, asPublished ? oneOf(' ') : undefined).length);
    return everyPair(
      indents,
      'line',
      expected,
      (before, indent) => indent <= before && `an indent of ${before}, then ${indent}`,
    );
  },
  'format:list': (kwargs, asPublished) => {
    const separator = kwargs.text('sep');
    return (text) =>
      occurs(separator, asPublished ? text.split(separator).length - 1 : countSeparators(text, separator), atLeast(2));
  },
  'format:sub-bullets': (_, asPublished) =>
    asPublished
      ? (text) =>
          every(
            text.split('*').slice(1),
            'bullet',
            'a "-" after each "*"',
            (piece) => !piece.includes('-') && shown(piece),
          )
      : byLine(hasSubBullets),
  'format:no_bullets_bullets': (_, asPublished) =>
    asPublished ? sentencesThenBulletsAsPublished : byLine(sentencesThenBullets),
  'format:no_whitespace': () =>
    byCharacter((text) => counted(matches(text, WHITESPACE).length, exactly(0), 'whitespace character')),
};

export const train: Constraints = {
  'detectable_format:number_bullet_lists': (kwargs, asPublished) => {
    const limit = exactly(kwargs.integer('num_bullets'));
    const bulletsIn = (text: string): string[] =>
      asPublished
        ? [...matches(text, STAR_BULLETS), ...matches(text, DASH_BULLETS)]
        : linesOf(text).filter((line) => isBullet(line, '*+-'));
    return byLine((text) => counted(bulletsIn(text).length, limit, 'bullet'));
  },
};
