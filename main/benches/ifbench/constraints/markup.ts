// Brackets, quotes, emphasis and JSON.
import { tryJson } from '../../../common/parse';
import { isBlank, matches, oneOf, PUNCTUATION, trim, trimBy, trimEnd, trimStart } from '../text/characters';
import { bracketPairs, type Pair, quotePairs } from '../text/nesting';
import { hasWord, wordsOf } from '../text/prose';
import { spacedWords } from '../text/words';
import type { Constraints } from './constraint';
import {
  atLeast,
  counted,
  every,
  fail,
  lasting,
  needingWords,
  onceFound,
  shown,
  type ConstraintVerdict,
  verdict,
} from './verdict';

const deepest = (pairs: readonly Pair[]): number => pairs.reduce((most, { depth }) => Math.max(most, depth), 0);

/** The depth of the deepest nest in which one bracket closes. A wrong closer starts the count again. */
function bracketDepthAsPublished(text: string): number {
  const open: number[] = [];
  let [peak, deepest] = [0, 0];
  for (const bracket of matches(text, /[()[\]{}]/g)) {
    const kind = '([{'.indexOf(bracket);
    if (kind >= 0) peak = Math.max(peak, open.push(kind));
    else if (open.pop() === ')]}'.indexOf(bracket)) deepest = Math.max(deepest, peak);
    else [open.length, peak] = [0, 0];
  }
  return deepest;
}

/** The most levels of straight quotes and apostrophes that open and then close. */
function quoteDepthAsPublished(text: string): number {
  const open: string[] = [];
  let [peak, closed] = [0, 0];
  for (const mark of matches(text, /["']/g)) {
    if (open.at(-1) === mark) open.pop();
    else open.push(mark);
    peak = Math.max(peak, open.length);
    closed = Math.max(closed, peak - open.length);
  }
  return closed;
}

const indexOfEither = (text: string, first: string, second: string): number =>
  text.includes(first) ? text.indexOf(first) : text.indexOf(second);

function titleIn(line: string): string {
  const [start, end] = [line.indexOf('<<'), line.lastIndexOf('>>')];
  return start < 0 || end < start ? '' : trim(trimEnd(trimStart(line.slice(start, end), oneOf('<')), oneOf('>')));
}

const isFiller = oneOf(`0123456789${PUNCTUATION.replace('"', '')}`);

const EXPLAINED = 'an explanation after every quoted phrase';

function explainsQuotes(text: string): ConstraintVerdict {
  const outermost: Pair[] = [];
  for (const pair of quotePairs(text).toReversed())
    if (pair.end < (outermost.at(-1)?.start ?? Infinity)) outermost.push(pair);
  const quotes = outermost.toReversed();
  const judged = every(
    quotes,
    'quote',
    EXPLAINED,
    ({ start, end }, i) =>
      !/\p{L}/u.test(text.slice(end, quotes[i + 1]?.start)) && `nothing after ${shown(text.slice(start + 1, end))}`,
  );
  // A quote that is still open may turn out to hold the others.
  return lasting(judged, false);
}

function explainsQuotesAsPublished(text: string): ConstraintVerdict {
  const packed = spacedWords(text.replaceAll(`'"'`, '')).join('');
  const passed = !packed.includes('""') && !trimEnd(packed, isFiller).endsWith('"');
  return verdict(passed, passed ? 'no unexplained quote' : 'an unexplained quote', EXPLAINED);
}

const THESIS = 'each section to begin with a thesis in <i> or <em>, and go on after it';
const HEADING = /^(?:#{1,6} .*|[ \t]{0,8}<h\d>.*|\*\*[^*\n]+\*\*:?[ \t]*)$/m;
const withoutTags = (text: string): string => text.replace(/<\/?(?!(?:i|em)>)\w+(?: [^<>]*)?>/g, '');

/** Sections are what headings divide. Without headings, there is one, and a line of introduction may come before it. */
function opensWithThesis(text: string): ConstraintVerdict {
  const [opening = '', ...headed] = text
    .replace(/^(?:#+ |\*\*)(?=<(?:i|em)>)/gm, '')
    .split(HEADING)
    .map(withoutTags);
  const start = opening.search(/^[^\p{L}\n<]{0,12}<(?:i|em)>/mu);
  const sections = [opening.slice(start < 0 ? opening.length : start), ...headed].filter(hasWord);
  if (sections.length === 0) return fail('no line that opens with a thesis', THESIS);
  const judged = every(sections, 'section', THESIS, (section) => {
    const [, , thesis, rest] = /^[^\p{L}<]*<(i|em)>([^]*?)<\/\1>([^]*)/u.exec(section) ?? [];
    if (thesis === undefined) return shown(trim(section));
    return hasWord(thesis) ? !hasWord(rest!) && 'nothing after the thesis' : 'an empty thesis';
  });
  return lasting(judged, false);
}

/** Upstream reads only the first, wherever it is, and cuts by the lengths of <i> and </i> whichever tag it found. */
function hasThesisAsPublished(text: string): ConstraintVerdict {
  const start = indexOfEither(text, '<i>', '<em>');
  const rest = start < 0 ? '' : text.slice(start);
  const end = indexOfEither(rest, '</i>', '</em>');
  const passed = end >= 0 && !isBlank(rest.slice('<i>'.length, end)) && !isBlank(rest.slice(end + '</i>'.length));
  return verdict(passed, passed ? 'a thesis' : 'no thesis', THESIS);
}

/** Every word is inside one of the wrappers that `finder` finds, with so many others. An odd last word may stand alone. */
function wrapsWords(text: string, finder: RegExp, size: number, expected: string): ConstraintVerdict {
  const pieces = text
    .split(finder)
    .map((piece, i) => ({ piece, isWrapped: i % 2 === 1, count: wordsOf(piece).length }));
  const filled = pieces.filter(({ count }) => count > 0);
  return every(filled, 'part', expected, ({ piece, isWrapped, count }, i) => {
    const isOddLast = size > 1 && i === filled.length - 1 && count === 1 && (isWrapped || i > 0);
    return !(isWrapped && count === size) && !isOddLast && shown(trim(piece));
  });
}

export const test: Constraints = {
  'format:parentheses': (_, asPublished) => (text) =>
    counted(
      asPublished ? bracketDepthAsPublished(text) : deepest(bracketPairs(text)),
      atLeast(5),
      'level of nested brackets',
      'levels of nested brackets',
    ),
  'format:quotes': (_, asPublished) => (text) =>
    counted(
      asPublished ? quoteDepthAsPublished(text) : deepest(quotePairs(text)),
      atLeast(3),
      'level of nested quotes',
      'levels of nested quotes',
    ),
  'format:quote_unquote': (_, asPublished) => (asPublished ? explainsQuotesAsPublished : explainsQuotes),
  'format:thesis': (_, asPublished) => (asPublished ? hasThesisAsPublished : opensWithThesis),
};

export const train: Constraints = {
  'detectable_content:number_placeholders': (kwargs, asPublished) => {
    const limit = atLeast(kwargs.integer('num_placeholders'));
    // Empty brackets and the text of a link hold no place.
    const finder = asPublished ? /\[[^[\]\n]*\]/g : /\[(?! *\])[^[\]\n]+\](?!\((?:https?:|www\.))/g;
    return (text) => counted(matches(text, finder).length, limit, '[placeholder]');
  },
  'detectable_format:number_highlighted_sections': (kwargs, asPublished) => {
    const limit = atLeast(kwargs.integer('num_highlights'));
    const finders = asPublished
      ? [/\*[^\n*]*\*/g, /\*\*[^\n*]*\*\*/g]
      : [/(?<!\d)\*{1,3}(?=[^\s*])[^\n*]+(?<=\S)\*{1,3}/g];
    return (text) => {
      const spans = finders.flatMap((finder) => matches(text, finder));
      return counted(spans.filter((span) => !isBlank(trimBy(span, oneOf('*')))).length, limit, 'highlighted section');
    };
  },
  'detectable_format:title': () => (text) => {
    const title = text.split('\n').map(titleIn).find(Boolean);
    return onceFound(
      verdict(title !== undefined, title ? `the title ${shown(title)}` : 'no title', 'one in << and >>'),
    );
  },
  'detectable_format:json_format': (_, asPublished) => (text) => {
    const body = trim(
      trim(text)
        .replace(/^```(?:json|Json|JSON)?/, '')
        .replace(/```$/, ''),
    );
    // Python's parser takes these for numbers. Inside a string the swap changes nothing that matters.
    const isJson = tryJson(asPublished ? body.replace(/NaN|-?Infinity/g, ' null') : body) !== undefined;
    const judged = verdict(
      isJson,
      isJson ? 'valid JSON' : `invalid JSON, ${shown(body)}`,
      'the whole reply to be JSON',
    );
    return lasting(judged, !isJson && /^\p{L}/u.test(body));
  },
  'detectable_format:square_brackets': (_, asPublished) =>
    needingWords(asPublished, (text) => {
      const expected = 'every word in square brackets';
      if (!asPublished) return wrapsWords(text, /\[([^[\]]*)\]/, 1, expected);
      return every(
        spacedWords(text),
        'word',
        expected,
        (word) => !(word.startsWith('[') && word.endsWith(']')) && shown(word),
      );
    }),
  'detectable_format:bigram_wrapping': (_, asPublished) =>
    needingWords(asPublished, (text) => {
      const expected = 'every two words in << and >>';
      if (!asPublished) return wrapsWords(text, /<<([^<>]*)>>/, 2, expected);
      const words = spacedWords(text);
      const paired = words.slice(0, words.length - (words.length % 2));
      return every(
        paired,
        'word',
        expected,
        (word, i) => !(i % 2 === 0 ? word.startsWith('<<') : word.endsWith('>>')) && shown(word),
      );
    }),
};
