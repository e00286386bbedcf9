// Pure helpers, shared with the renderer.

/** Makes outside text safe for one line of a terminal: no newlines, escapes or direction overrides. */
export const oneLine = (text: string): string =>
  text
    .replace(/\s+/g, (space) => (/[\r\n]/.test(space) ? ' ' : space))
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** Outside text as it appears in a message. */
export const quote = (text: string, length = 80): string => oneLine(JSON.stringify(clip(text, length)));

/** Whether a token's label has bytes that are only part of a character. */
export const isPartial = (label: string): boolean => /<0x[89A-F][\dA-F]>/.test(label);

/** A token's text with its white space and control characters made visible. */
export const showToken = (piece: string): string =>
  piece === ''
    ? '∅'
    : piece
        .replace(/^ +| +$/g, (spaces) => '␣'.repeat(spaces.length))
        .replaceAll('\n', '↵')
        .replaceAll('\t', '⇥')
        .replace(
          /[\p{Cc}\p{Cf}\p{Cs}\ufffe\uffff]/gu,
          (character) => `\\u${character.codePointAt(0)!.toString(16).padStart(4, '0')}`,
        );

/** With commas. `toLocaleString` takes 30 ms the first time, which the page's start can't spare. */
export const formatCount = (count: number): string => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');

export const plural = (count: number, noun: string, nouns = `${noun}s`): string =>
  `${formatCount(count)} ${count === 1 ? noun : nouns}`;

export const formatShape = (shape: readonly number[]): string => `[${clip(shape.join(', '), 200)}]`;

export function formatBytes(bytes: number): string {
  if (bytes < 1e3) return `${bytes} B`;
  if (bytes < 1e6) return `${Math.round(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export const formatDollars = (amount: number): string =>
  `$${amount === 0 || amount >= 0.1 ? amount.toFixed(2) : amount.toFixed(Math.min(8, 1 - Math.floor(Math.log10(amount))))}`;

export function formatDuration(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 60) return `${seconds < 9.95 ? seconds.toFixed(1) : whole} s`;
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A number to a few significant digits. */
export function formatNumber(value: number, digits = 4): string {
  if (value === 0 || !Number.isFinite(value)) return String(value);
  const size = Math.abs(value);
  return size < 1e-4 || size >= 1e7 ? value.toExponential(digits - 1) : String(Number(value.toPrecision(digits)));
}

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(above[j]! + 1, row[j - 1]! + 1, above[j - 1]! + (a[i - 1] === b[j - 1] ? 0 : 1));
    }
    above = row;
  }
  return above[b.length]!;
}

/** ` Did you mean "x"?` for the nearest candidate, or nothing when none is near. */
export function didYouMean(found: string, candidates: Iterable<string>): string {
  if (found.length > 200) return '';
  let best = { candidate: '', distance: Math.max(2, found.length / 3) + 0.5 };
  for (const candidate of candidates) {
    const distance = editDistance(found.toLowerCase(), candidate.toLowerCase());
    if (distance < best.distance && distance < found.length) best = { candidate, distance };
  }
  return best.candidate ? ` Did you mean ${quote(best.candidate)}?` : '';
}

export const escapeRegExp = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

export const capitalised = (word: string): string => word.slice(0, 1).toUpperCase() + word.slice(1);
