// What is typed under the heatmap: a range of rows or columns, and the numbers to write there.
import { formatCount, plural } from '../../main/common/text';
import { numberIn, plainDigits, shownAsFound } from '../ui/numbers';

export type Range = readonly [start: number, stop: number];

export interface Typing {
  action: 'Fill' | 'Scale' | 'Type';
  text: string;
}

export const rangeText = ([start, stop]: Range): string => (stop - start === 1 ? String(start) : `${start}:${stop}`);

/**
 * An index or a slice means what it does in NumPy: `-1` is the last, and a slice stops at the end of the axis.
 * `10-20` and `10 to 20` include both ends. No text is the whole axis.
 */
export function rangeIn(text: string, length: number, noun: 'row' | 'column'): Range | { mistake: string } {
  const plain = plainDigits(text).replace(/^\[\s*(\S.*?)\s*\]$/, '$1');
  const refuse = (why: string) => ({ mistake: `Found ${shownAsFound(text)}${why}` });
  const fromStart = (index: string): number => Number(index) + (Number(index) < 0 ? length : 0) || 0;

  const slice = /^(?:([-+]?\d+)?\s*:\s*([-+]?\d+)?\s*(?::\s*1?)?)?$/.exec(plain);
  if (slice) {
    const clamped = (index: string): number => Math.max(0, Math.min(length, fromStart(index)));
    const range = [clamped(slice[1] ?? '0'), clamped(slice[2] ?? String(length))] as const;
    if (range[0] < range[1]) return range;
    return refuse(`, which selects none of the ${plural(length, noun)}; expected a start that is before the stop.`);
  }

  const ends = /^([-+]?\d+)$/.exec(plain) ?? /^(\d+)\s*(?:-|to)\s*(\d+)$/i.exec(plain);
  if (!ends) return refuse(`; expected one ${noun} or one run of them, as in 5, -1, 2:8 or 2-7.`);
  const [first, last] = [fromStart(ends[1]!), fromStart(ends[2] ?? ends[1]!)];
  if (first > last) return refuse(`; expected the lower ${noun} first.`);
  if (first < 0 || last >= length) return refuse(`; the ${noun}s go from 0 to ${length - 1}.`);
  return [first, last + 1];
}

function numbersIn(text: string): number[] {
  // A comma with nothing before it is more likely a decimal mark or a gap than a slip.
  if (/(^|[,;[])\s*,/.test(text)) throw new Error('Found a comma with no number before it. Use a point for decimals.');
  return text
    .split(/[\s,;[\]]+/)
    .filter(Boolean)
    .map((word) => {
      const number = numberIn(word);
      if (number === undefined) throw new Error(`Found ${shownAsFound(word)}; expected a number such as -0.25.`);
      return number;
    });
}

/** Without its exponent, a large number would read as a whole one, which an array can't hold. */
const literal = (value: number): string => (Math.abs(value) >= 1e15 ? value.toExponential() : String(value));

/** What follows the slice in the statement, such as `*= 0.5`. */
export function assignmentFor({ action, text }: Typing, shape: readonly number[]): string {
  const numbers = numbersIn(text).map(literal);
  if (numbers.length === 1) return `${action === 'Scale' ? '*=' : '='} ${numbers[0]}`;
  const size = shape.reduce((product, length) => product * length, 1);
  if (action !== 'Type' || numbers.length !== size)
    throw new Error(
      `Found ${numbers.length} numbers; expected one${action === 'Type' && size > 1 ? `, or ${formatCount(size)}` : ''}. Use a point for decimals.`,
    );
  const rows = text.match(/\[[^[\]]*\]/g) ?? (text.includes(';') ? text.split(';') : []);
  const widths = rows.map((row) => numbersIn(row).length).filter(Boolean);
  const odd = shape.length > 1 && widths.find((width) => width !== shape.at(-1) && width !== size);
  if (odd) throw new Error(`Found a row of ${plural(odd, 'number')}; each row of the selection has ${shape.at(-1)}.`);
  const nested = (values: string[], [length, ...rest]: readonly number[]): string => {
    const step = values.length / length!;
    const parts =
      rest.length === 0
        ? values
        : Array.from({ length: length! }, (_, i) => nested(values.slice(i * step, (i + 1) * step), rest));
    return `[${parts.join(', ')}]`;
  };
  return `= ${nested(numbers, shape)}`;
}
