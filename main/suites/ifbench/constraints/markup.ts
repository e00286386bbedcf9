// Brackets, quotes, emphasis and JSON.
import { tryJson } from '../../../common/parse';
import { isBlank, matches, oneOf, PUNCTUATION, trim, trimBy, trimEnd, trimStart } from '../text/characters';
import { spacedWords } from '../text/words';
import type { Constraints } from './constraint';
import { atLeast, counted, every, fail, shown, verdict } from './verdict';

/** The depth of the deepest nest in which a bracket closes. A wrong closer starts the count again. */
function bracketDepth(text: string): number {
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

/** The most levels of quotes that open and then close. */
function quoteDepth(text: string): number {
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

export const test: Constraints = {
  'format:parentheses': () => (text) =>
    counted(bracketDepth(text), atLeast(5), 'level of nested brackets', 'levels of nested brackets'),
  'format:quotes': () => (text) =>
    counted(quoteDepth(text), atLeast(3), 'level of nested quotes', 'levels of nested quotes'),
  'format:quote_unquote': () => (text) => {
    const expected = 'an explanation after every quoted phrase';
    const packed = spacedWords(text.replaceAll(`'"'`, '')).join('');
    if (packed.includes('""')) return fail('two double quotes with nothing between them', expected);
    const endsQuoted = trimEnd(packed, isFiller).endsWith('"');
    return verdict(!endsQuoted, endsQuoted ? 'a quote at the very end' : 'no unexplained quote', expected);
  },
  'format:thesis': () => (text) => {
    const expected = 'a thesis in <i> or <em>, with text after it';
    const start = indexOfEither(text, '<i>', '<em>');
    if (start < 0) return fail('no opening tag', expected);
    const rest = text.slice(start);
    const end = indexOfEither(rest, '</i>', '</em>');
    if (end < 0) return fail('no closing tag', expected);
    // Upstream cuts by the lengths of <i> and </i>, whichever tag it found.
    if (isBlank(rest.slice('<i>'.length, end))) return fail('an empty thesis', expected);
    const isAlone = isBlank(rest.slice(end + '</i>'.length));
    return verdict(!isAlone, isAlone ? 'nothing after the thesis' : 'a thesis', expected);
  },
};

export const train: Constraints = {
  'detectable_content:number_placeholders': (kwargs) => {
    const limit = atLeast(kwargs.integer('num_placeholders'));
    return (text) => counted(matches(text, /\[[^[\]\n]*\]/g).length, limit, '[placeholder]');
  },
  'detectable_format:number_highlighted_sections': (kwargs) => {
    const limit = atLeast(kwargs.integer('num_highlights'));
    return (text) => {
      const spans = [...matches(text, /\*[^\n*]*\*/g), ...matches(text, /\*\*[^\n*]*\*\*/g)];
      return counted(spans.filter((span) => !isBlank(trimBy(span, oneOf('*')))).length, limit, 'highlighted section');
    };
  },
  'detectable_format:title': () => (text) => {
    const title = text.split('\n').map(titleIn).find(Boolean);
    return verdict(title !== undefined, title ? `the title ${shown(title)}` : 'no title', 'one in << and >>');
  },
  'detectable_format:json_format': () => (text) => {
    const body = trim(
      trim(text)
        .replace(/^```(?:json|Json|JSON)?/, '')
        .replace(/```$/, ''),
    );
    // Python's parser takes these for numbers. Inside a string the swap changes nothing that matters.
    const isJson = tryJson(body.replace(/NaN|-?Infinity/g, ' null')) !== undefined;
    return verdict(isJson, isJson ? 'valid JSON' : `invalid JSON, ${shown(body)}`, 'the whole reply to be JSON');
  },
  'detectable_format:square_brackets': () => (text) =>
    every(
      spacedWords(text),
      'word',
      'every word in square brackets',
      (word) => !(word.startsWith('[') && word.endsWith(']')) && shown(word),
    ),
  'detectable_format:bigram_wrapping': () => (text) => {
    const words = spacedWords(text);
    const paired = words.slice(0, words.length - (words.length % 2));
    return every(
      paired,
      'word',
      'every two words in << and >>',
      (word, i) => !(i % 2 === 0 ? word.startsWith('<<') : word.endsWith('>>')) && shown(word),
    );
  },
};
