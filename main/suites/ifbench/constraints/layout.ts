// Lines, bullets and whitespace.
import { plural } from '../../../common/text';
import { isBlank, matches, oneOf, pattern, SPACE, trim, trimStart, withoutPunctuation } from '../text/characters';
import { sentences } from '../text/sentences';
import { spacedWords } from '../text/words';
import type { Constraints } from './constraint';
import { all, atLeast, counted, every, everyPair, exactly, fail, occurs, shown, verdict } from './verdict';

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

export const test: Constraints = {
  'format:newline': () => (text) => {
    const bare = trim(withoutPunctuation(text));
    const [lines, words] = [bare.split('\n').filter(Boolean).length, spacedWords(bare).length];
    return verdict(lines === words, `${plural(words, 'word')} on ${plural(lines, 'line')}`, 'one word on each line');
  },
  'format:line_indent': () => (text) => {
    const indents = withoutMostBlanks(text.split('\n')).map((line) => line.length - trimStart(line, oneOf(' ')).length);
    return everyPair(
      indents,
      'line',
      'each line indented more than the one before',
      (before, indent) => indent <= before && `an indent of ${before}, then ${indent}`,
    );
  },
  'format:list': (kwargs) => {
    const separator = kwargs.text('sep');
    return (text) => occurs(separator, text.split(separator).length - 1, atLeast(2));
  },
  'format:sub-bullets': () => (text) =>
    every(
      text.split('*').slice(1),
      'bullet',
      'a "-" after each "*"',
      (piece) => !piece.includes('-') && shown(`*${piece}`),
    ),
  'format:no_bullets_bullets': () => (text) => {
    const expected = 'at least 2 sentences, then only lines that start with "*"';
    const lines = text.split('\n').map(trim);
    const first = lines.findIndex((line) => line.startsWith('*'));
    if (first < 0) return fail('no bullet', expected);
    const [prose, bullets] = [lines.slice(0, first), lines.slice(first)];
    if (prose.slice(0, -1).includes('')) return fail('a blank line among the opening lines', expected);
    const stray = bullets.find((line) => !line.startsWith('*'));
    if (stray !== undefined) return fail(`${stray ? shown(stray) : 'a blank line'} after a bullet`, expected);
    return all([
      counted(prose.flatMap(sentences).length, atLeast(2), 'opening sentence'),
      counted(bullets.length, atLeast(2), 'bullet'),
    ]);
  },
  'format:no_whitespace': () => (text) => counted(matches(text, WHITESPACE).length, exactly(0), 'whitespace character'),
};

export const train: Constraints = {
  'detectable_format:number_bullet_lists': (kwargs) => {
    const limit = exactly(kwargs.integer('num_bullets'));
    return (text) => counted(matches(text, STAR_BULLETS).length + matches(text, DASH_BULLETS).length, limit, 'bullet');
  },
};
