// The first stage of a tokenizer: it rewrites the text.
import { z } from 'zod';
import { endOfSpace, patternSchema, replaceIn, startOfSpace } from './patterns';
import { build, type Builder, type Step, withOptions } from './steps';

/** A text that `continues` another gets none of what is done only to a start. */
export type Normalizer = (text: string, continues?: boolean) => string;

/** Letter by letter, so that a final sigma is like any other. */
const lowercase: Normalizer = (text) => text.replaceAll('Σ', 'σ').toLowerCase();

const CHINESE =
  /[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

/** SentencePiece's rules: the size of a double-array trie over UTF-8, the trie, and the replacements, each ended by 0. */
function precompiled(table: Buffer): Normalizer {
  const size = table.readUInt32LE(0);
  const unitAt = (index: number): number => (4 * index < size ? table.readUInt32LE(4 + 4 * index) : 0);
  const offsetOf = (unit: number): number => (unit >>> 10) << (unit & 0x200 ? 8 : 0);
  /** The replacement of the shortest start of a text that has one. */
  const lookUp = (text: string): string | undefined => {
    let node = offsetOf(unitAt(0));
    for (const byte of Buffer.from(text)) {
      const unit = unitAt((node ^= byte));
      if (byte === 0 || (unit & 0x800000ff) !== byte) break;
      node ^= offsetOf(unit);
      if (!(unit & 0x100)) continue;
      const start = 4 + size + (unitAt(node) & 0x7fffffff);
      return table.toString('utf8', start, table.indexOf(0, start));
    }
    return undefined;
  };
  const graphemes = new Intl.Segmenter('en');
  const replace = (grapheme: string): string =>
    (Buffer.byteLength(grapheme) < 6 ? lookUp(grapheme) : undefined) ??
    Array.from(grapheme, (character) => lookUp(character) ?? character).join('');
  // Segmenting takes a time that grows with the square of the length, so it is done a word at a time.
  return (text) =>
    text.replace(/ ?[^ ]+| /g, (word) =>
      Array.from(graphemes.segment(word), ({ segment }) => replace(segment)).join(''),
    );
}

const form = (name: string) => (): Normalizer => (text) => text.normalize(name);

const NORMALIZERS: Record<string, Builder<Normalizer>> = {
  NFC: form('NFC'),
  NFD: form('NFD'),
  NFKC: form('NFKC'),
  NFKD: form('NFKD'),
  Lowercase: () => lowercase,
  StripAccents: () => (text) => text.replace(/\p{M}/gu, ''),
  Prepend: withOptions(
    { prepend: z.string() },
    ({ prepend }) =>
      (text, continues) =>
        text === '' || continues ? text : prepend + text,
  ),
  Replace: withOptions(
    { pattern: patternSchema, content: z.string() },
    ({ pattern, content }) =>
      (text, continues) =>
        replaceIn(text, pattern, content, continues),
  ),
  Strip: withOptions(
    { strip_left: z.boolean(), strip_right: z.boolean() },
    ({ strip_left, strip_right }) =>
      (text, continues) =>
        text.slice(
          strip_left && !continues ? endOfSpace(text, 0) : 0,
          strip_right ? startOfSpace(text, text.length) : text.length,
        ),
  ),
  Nmt: () => (text) =>
    text
      .replace(/[\t\n\f\r\u1680\u200b-\u200f\u2028\u2029\u2581\ufeff\ufffd]/g, ' ')
      .replace(/\p{Cc}/gu, (control) =>
        (control > '\0' && control <= '\x7f') || '\x8f\x9f'.includes(control) ? '' : control,
      ),
  Precompiled: withOptions({ precompiled_charsmap: z.string().nullish() }, ({ precompiled_charsmap: table }) =>
    table ? precompiled(Buffer.from(table, 'base64')) : (text) => text,
  ),
  BertNormalizer: withOptions(
    {
      clean_text: z.boolean(),
      handle_chinese_chars: z.boolean(),
      strip_accents: z.boolean().nullish(),
      lowercase: z.boolean(),
    },
    (options) => (text) => {
      if (options.clean_text)
        text = text.replace(/(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\ufffd]/gu, '').replace(/\p{White_Space}/gu, ' ');
      if (options.handle_chinese_chars) text = text.replace(CHINESE, ' $& ');
      if (options.strip_accents ?? options.lowercase) text = text.normalize('NFD').replace(/\p{Mn}/gu, '');
      return options.lowercase ? lowercase(text) : text;
    },
  ),
};

export function normalizerOf(steps: readonly Step[]): Normalizer {
  const all = steps.map((step) => build(NORMALIZERS, 'normalizer', step));
  return (text, continues) => all.reduce((sofar, normalize) => normalize(sofar, continues), text);
}
