// How figures are written in a report's tables and sentences.
import { formatCount, formatNumber } from '../../common/text';
import type { Interval } from '../statistics';

/** A number is a count, or is shown to three significant digits. Null is a value that isn't known. */
export type Cell = string | number | null | HeatCell;

/** A page shades this cell by `heat`, from 0 to 1, and adds the detail in small print. */
type HeatCell = { text: string; heat: number; detail?: string };

const UNKNOWN = '–';

export const figure = (value: number | null | undefined, digits = 3): string => value?.toFixed(digits) ?? UNKNOWN;

export const range = (interval: Interval | null | undefined, digits = 2): string =>
  interval?.map((end) => end.toFixed(digits)).join(' to ') ?? UNKNOWN;

export function textOf(cell: Cell): string {
  if (typeof cell === 'number') return Number.isInteger(cell) ? formatCount(cell) : formatNumber(cell, 3);
  return typeof cell === 'string' ? cell : (cell?.text ?? UNKNOWN);
}
