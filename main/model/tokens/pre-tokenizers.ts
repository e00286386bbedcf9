// The second stage of a tokenizer: it cuts the text into words, and no token reaches across a cut.
import { z } from 'zod';
import { literally, patternSchema, type Span, spansOf, WORD } from './patterns';
import { build, type Builder, type Step, withOptions } from './steps';

export interface Word {
  text: string;
  /** Only for the word at the very start: whether the text opens there, or continues an earlier one. */
  place?: 'opens' | 'continues';
}

export type PreTokenizer = (word: Word) => Word[];

const behaviorSchema = z.enum(['Removed', 'Isolated', 'Contiguous', 'MergedWithPrevious', 'MergedWithNext']);
type Behavior = z.output<typeof behaviorSchema>;

/** Whether a span joins the one before it. */
const JOINS: Partial<Record<Behavior, (before: Span, span: Span) => boolean>> = {
  Contiguous: (before, span) => before.matches === span.matches,
  MergedWithPrevious: (before, span) => span.matches && !before.matches,
  MergedWithNext: (before, span) => before.matches && !span.matches,
};

const splitter =
  (pattern: RegExp, behavior: Behavior, invert = false): PreTokenizer =>
  ({ text, place }) => {
    const spans = spansOf(text, pattern).map((span) => (invert ? { ...span, matches: !span.matches } : span));
    const kept: Span[] = [];
    for (const [i, span] of spans.entries()) {
      if (i > 0 && JOINS[behavior]?.(spans[i - 1]!, span)) kept.at(-1)!.end = span.end;
      else if (behavior !== 'Removed' || !span.matches) kept.push(span);
    }
    return kept
      .filter(({ start, end }) => end > start)
      .map(({ start, end }) => ({ text: text.slice(start, end), place: start === 0 ? place : undefined }));
  };

const inTurn =
  (steps: readonly PreTokenizer[]): PreTokenizer =>
  (word) =>
    steps.reduce((words, step) => words.flatMap(step), [word]);

const isPrintable = (byte: number): boolean => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
const BYTES = Array.from({ length: 256 }, (_, byte) => byte);
const UNPRINTABLE = BYTES.filter((byte) => !isPrintable(byte));

/** The character that stands for each byte in a byte-level vocabulary. */
export const BYTE_CHARACTERS = BYTES.map((byte) =>
  String.fromCharCode(isPrintable(byte) ? byte : 256 + UNPRINTABLE.indexOf(byte)),
);

const GPT2_WORDS =
  /'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+/gu;
const PUNCTUATION = /[\p{P}$+<=>^`|~]/gu;
const atSpaces = splitter(/\p{White_Space}/gu, 'Removed');

/** Older files have `add_prefix_space` in place of a scheme. */
export const metaspaceOptions = {
  replacement: z.string().min(1),
  prepend_scheme: z.enum(['always', 'first', 'never']).default('always'),
  add_prefix_space: z.boolean().default(true),
  split: z.boolean().default(true),
};

const PRE_TOKENIZERS: Record<string, Builder<PreTokenizer>> = {
  ByteLevel: withOptions(
    { add_prefix_space: z.boolean().default(false), use_regex: z.boolean().default(true) },
    ({ add_prefix_space, use_regex }) => {
      const split = splitter(GPT2_WORDS, 'Isolated');
      return ({ text, place }) => {
        const isPrefixed = add_prefix_space && place !== 'continues' && !text.startsWith(' ');
        const whole = { text: isPrefixed ? ` ${text}` : text, place };
        return (use_regex ? split(whole) : [whole]).map((word) => ({
          ...word,
          text: Buffer.from(word.text).reduce((spelt, byte) => spelt + BYTE_CHARACTERS[byte]!, ''),
        }));
      };
    },
  ),
  Metaspace: withOptions(metaspaceOptions, ({ replacement, prepend_scheme: scheme, add_prefix_space, split }) => {
    const atReplacements = splitter(literally(replacement), 'MergedWithNext');
    return ({ text: given, place }) => {
      const text = given.split(' ').join(replacement);
      const isDue = scheme === 'always' ? place !== 'continues' : scheme === 'first' && place === 'opens';
      const word = {
        text: add_prefix_space && isDue && !text.startsWith(replacement) ? replacement + text : text,
        place,
      };
      return split ? atReplacements(word) : [word];
    };
  }),
  Split: withOptions(
    { pattern: patternSchema, behavior: behaviorSchema, invert: z.boolean().default(false) },
    ({ pattern, behavior, invert }) => splitter(pattern, behavior, invert),
  ),
  Digits: withOptions({ individual_digits: z.boolean() }, ({ individual_digits }) =>
    splitter(/\p{N}/gu, individual_digits ? 'Isolated' : 'Contiguous'),
  ),
  Punctuation: withOptions({ behavior: behaviorSchema.default('Isolated') }, ({ behavior }) =>
    splitter(PUNCTUATION, behavior),
  ),
  Whitespace: () => splitter(new RegExp(`[${WORD}]+|[^${WORD}\\p{White_Space}]+`, 'gu'), 'Removed', true),
  WhitespaceSplit: () => atSpaces,
  BertPreTokenizer: () => inTurn([atSpaces, splitter(PUNCTUATION, 'Isolated')]),
  CharDelimiterSplit: withOptions({ delimiter: z.string().min(1) }, ({ delimiter }) =>
    splitter(literally(delimiter), 'Removed'),
  ),
  FixedLength: withOptions({ length: z.int().positive().default(5) }, ({ length }) =>
    splitter(new RegExp(`.{1,${length}}`, 'gsu'), 'Isolated'),
  ),
};

export const preTokenizerOf = (steps: readonly Step[]): PreTokenizer =>
  inTurn(steps.map((step) => build(PRE_TOKENIZERS, 'pre-tokenizer', step)));
