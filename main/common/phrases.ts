// Finding a phrase in a text as a reader would: by whole words and whole numbers, whatever the typography.

/** Scripts that put no space around a word, so each of their characters stands alone. Korean attaches its particles. */
const UNSPACED = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar', 'Tibetan']
  .map((script) => String.raw`\p{Script=${script}}`)
  .join('');
const IN_WORD = String.raw`(?:(?![${UNSPACED}ー])[\p{L}\p{M}\p{Nd}_])`;
const CLITIC = `'(?:s|m|d|re|ve|ll)(?!${IN_WORD})`;
const UNIT = `(?:[kmc]?[gml]|km/h|mph|ft|lbs?|oz|ms|min|h|[ap]m|[kMGT]B)(?!${IN_WORD})`;

const TOKEN = new RegExp(
  [
    // A hyphen after a word or a number is no minus, so that "5-6" has a 6.
    String.raw`(?:(?<![\p{L}\p{N})\]%.-])-)?(?:` +
      [
        String.raw`\d{1,3}(?:,\d{3})+(?:\.\d+)?`,
        // A decimal comma, unless it is one of a list or a pair.
        String.raw`(?<![([,])\d+,\d+(?!,\d)`,
        String.raw`(?:\d+|(?<![\p{L}\p{N}.])(?=\.\d))(?:[./:^]\d+)*`,
      ].join('|') +
      String.raw`)(?:e[-+]?\d+|\p{No}+)?(?![./:^]\d|,\d{3}(?!\d))(?=${UNIT}|(?!${IN_WORD}))`,
    // French and Italian drop the vowel of a short word.
    String.raw`(?:[cdjlmnst]|qu|(?:de|a|ne|su|da)ll|un)(?!${CLITIC})'(?=\p{L})`,
    CLITIC,
    String.raw`${IN_WORD}+(?:(?!${CLITIC})'${IN_WORD}+|(?<=\d)(?:\.\d|,\d{3})${IN_WORD}*)*`,
    String.raw`\S`,
  ].join('|'),
  'giu',
);

/** What Hebrew and Arabic write before a word without a space: "and", "the", "in" and the like. */
const PARTICLES = /^(?:[והבלמשכ]{1,3}|[وف]?[بلك]?(?:ال)?)$/;

export const withStraightQuotes = (text: string): string => text.replace(/[‘’‚ʼ]/g, "'").replace(/[“”„]/g, '"');

/** One form for what looks alike. Raised digits and fractions keep theirs, since 6² is not 62. */
export const plain = (text: string): string =>
  withStraightQuotes(text)
    .replace(/[\p{Cf}\ufe0f]/gu, '')
    .replace(/(?<=\d)(?:[\u00a0\u2009\u202f]|\{,\})(?=\d{3}\b)/g, ',')
    .replace(/[\p{L}\p{M}…₀-₉\uff01-\uff5e]{1,100}/gu, (run) => run.normalize('NFKC'))
    .replace(/[‐-–−]/g, '-');

/** Emphasis and code marks, where they pair up. Those of 2*3*4 and snake_case are neither. */
export function withoutEmphasis(text: string): string {
  const once = (some: string): string =>
    some
      .replace(/(?<![\d*])(\*{1,3})(?=[^\s*])([^*\n]+)(?<=\S)\1/g, '$2')
      .replace(/(?<![\p{L}\p{N}_])(_{1,3})(?=[^\s_])([^_\n]+)(?<=\S)\1(?![\p{L}\p{N}])/gu, '$2');
  return once(once(text)).replace(/`([^`\n]+)`/g, '$1');
}

/** Blanks the numbers of a numbered list. A lone "6." that opens a line may be the answer, and stays. */
function withoutListNumbers(text: string): string {
  const label = /(?<=^[ \t#*]{0,12})\d{1,3}(?=[.)]\**[ \t]+\S)/gm;
  const numbers = new Set(text.match(label)?.map(Number));
  return text.replace(label, (one) => (numbers.has(Number(one) - 1) || numbers.has(Number(one) + 1) ? '' : one));
}

/** 1,000 and 1000.0 are one number. 007 is a code, and keeps its zeros. */
const asNumber = (token: string): string =>
  /^-?(?:\d+|\d{1,3}(?:,\d{3})+)?(?:\.\d+)?$/.test(token) && token !== '-'
    ? token
        .replaceAll(',', '')
        .replace(/^(-?)\./, '$10.')
        .replace(/\.(\d*[1-9])?0*$/, (_, digits?: string) => (digits ? `.${digits}` : ''))
    : token;

const SCALE = /^(?:hundred|thousand|[mb]illion|trillion)$/i;

/** Words, numbers and marks, without the space between them. The 6 of "6 million" is not 6. */
export const piecesOf = (text: string, isCased = false): string[] =>
  (plain(text).match(TOKEN) ?? []).map(
    (token, i, all) =>
      asNumber(isCased ? token : token.toUpperCase().toLowerCase()) +
      (/\d$/.test(token) && SCALE.test(all[i + 1] ?? '') ? '×' : ''),
  );

/**
 * How often the phrase occurs, with any of `endings` on its last word. The text's Markdown is ignored, unless the phrase
 * has such marks itself.
 */
export function countPhrase(text: string, phrase: string, { isCased = false, endings = [''] } = {}): number {
  if (!/[\p{L}\p{N}]/u.test(phrase)) return plain(text).split(plain(phrase)).length - 1;
  const unlisted = /^\d+[.)](?!\d)/.test(phrase) ? text : withoutListNumbers(text);
  const found = piecesOf(/[*_`]/.test(phrase) ? unlisted : withoutEmphasis(unlisted), isCased);
  const wanted = piecesOf(phrase, isCased);
  const fits = (piece: string, i: number): boolean => {
    const at = piece.indexOf(wanted[i]!);
    const ending = piece.slice(at + wanted[i]!.length);
    return (
      (at === 0 || (at > 0 && i === 0 && PARTICLES.test(piece.slice(0, at)))) &&
      (ending === '' || (i === wanted.length - 1 && endings.includes(ending)))
    );
  };
  return found.filter((_, at) => wanted.every((__, i) => fits(found[at + i] ?? '', i))).length;
}
