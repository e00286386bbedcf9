// The patterns of tokenizer.json are Oniguruma's, whose classes and flags differ from JavaScript's.
import { SplitPreTokenizer } from '@huggingface/tokenizers';
import { z } from 'zod';
import { quote } from '../../common/text';
import { unsupported } from './steps';

/** An escape, a class, the start of a group, a possessive quantifier, or one character. */
const PARTS =
  /\\[pPx]\{[^}]*\}|\\x\w\w|\\u\w{4}|\\.|\[\^?\]?(?:\\.|\[(?:\\.|[^\]\\])*\]|[^\]\\[])*\]|\(\?(?:i:|[:=!>]|<[=!])|[?*+]\+|./gsu;

/** The letters beyond ASCII that match an ASCII letter when case is ignored: the long s, and the Kelvin sign. */
const FOLDED = ['\u017f', '\u212a'];
/** Other letters, negated classes, codes, and the pairs that match one letter such as ß or a ligature. */
const HARD_TO_FOLD = /\P{ASCII}|\[\^|\\[pPxu]|^(?:[sS][sStT]|[fF][fFiIlL])$/u;

/** Spells out what the library's translation drops: atomic groups, possessive quantifiers, and case beyond ASCII. */
function spellOut(source: string): string {
  const groups = [{ start: '', atoms: [] as string[] }];
  let [count, previous] = [0, ''];
  // A lookahead is never entered again, so what it captured can't be given back.
  const atomic = (inner: string): string => `(?:(?=(?<_${++count}>${inner}))\\k<_${count}>)`;
  for (const [part] of source.matchAll(PARTS)) {
    const { start, atoms } = groups.at(-1)!;
    const ignoresCase = groups.some((group) => group.start === '(?i:');
    if (part === '\\G' || (ignoresCase && HARD_TO_FOLD.test(previous + part))) throw new SyntaxError(part);
    previous = part.length === 1 ? part : '';
    if (part.startsWith('(')) groups.push({ start: part, atoms: [] });
    else if (part === ')') {
      groups.pop();
      groups.at(-1)!.atoms.push(start === '(?>' ? atomic(atoms.join('')) : `${start}${atoms.join('')})`);
    } else if (/^[?*+]\+$/.test(part)) atoms.push(atomic(atoms.pop()! + part[0]));
    else if (ignoresCase && /^[a-z[]/i.test(part))
      atoms.push(`(?:${[part, ...FOLDED.filter((letter) => new RegExp(part, 'iu').test(letter))].join('|')})`);
    else atoms.push(part);
  }
  if (groups.length > 1) throw new SyntaxError('(');
  return groups[0]!.atoms.join('');
}

const translate = (pattern: { String: string } | { Regex: string }): RegExp =>
  new SplitPreTokenizer({ type: 'Split', pattern, behavior: 'Isolated', invert: true }).pattern!;

export const literally = (text: string): RegExp => translate({ String: text });

function fromOniguruma(source: string): RegExp {
  try {
    return translate({ Regex: spellOut(source) });
  } catch {
    throw unsupported('tokenizer.json', `the pattern ${quote(source)}`, 'Use another checkpoint');
  }
}

export const patternSchema = z
  .union([z.object({ String: z.string().min(1) }), z.object({ Regex: z.string() })])
  .transform((pattern) => ('String' in pattern ? literally(pattern.String) : fromOniguruma(pattern.Regex)));

export interface Span {
  start: number;
  end: number;
  matches: boolean;
}

/** A text cut into a pattern's matches and what lies between them. */
export function spansOf(text: string, pattern: RegExp): Span[] {
  const spans: Span[] = [];
  let end = 0;
  for (const { 0: match, index } of text === '' ? [] : text.matchAll(pattern)) {
    // Oniguruma finds no empty match where another has just ended, nor between the halves of a character, as V8 may.
    if (match === '' && ((index === end && spans.length > 0) || text.codePointAt(index - 1)! > 0xffff)) continue;
    if (index > end) spans.push({ start: end, end: index, matches: false });
    spans.push({ start: index, end: (end = index + match.length), matches: true });
  }
  if (end < text.length) spans.push({ start: end, end: text.length, matches: false });
  return spans;
}

/** A text that `continues` another has no start, where a pattern could put a prefix. */
export const replaceIn = (text: string, pattern: RegExp, content: string, continues = false): string =>
  spansOf(text, pattern)
    .map(({ start, end, matches }) => (matches && !(continues && end === 0) ? content : text.slice(start, end)))
    .join('');

const SPACE = /\p{White_Space}/u;

/** Where the white space that ends at `index` starts. JavaScript's `trim` has another idea of white space. */
export function startOfSpace(text: string, index: number): number {
  while (index > 0 && SPACE.test(text[index - 1]!)) index--;
  return index;
}

export function endOfSpace(text: string, index: number): number {
  while (index < text.length && SPACE.test(text[index]!)) index++;
  return index;
}

/** The inside of a class that is Rust's `\w`. */
export const WORD = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}`;
