// Writes a changed token row as a sum of a few pristine rows, where it is one.
import { formatNumber, quote } from '../../common/text';
import { leastSquares } from '../../tensor/least-squares';
import { normOf } from '../../tensor/summary';
import type { TensorInfo } from '../../tensor/weights';
import type { Breathe, ModelRows } from '../rows/model-rows';
import { readRow } from '../rows/scan-rows';

const MAX_SEARCHES = 4;
/** BF16 rounding leaves about 0.2% of a row's norm at each write. */
const ONE_ROUNDING = 0.003;
const ROUNDING = 0.015;

export interface Term {
  row: number;
  factor: number;
}

interface Known {
  row: number;
  values: Float32Array;
}

function fit(target: Float32Array, known: readonly Known[]): { terms: Term[]; rest: Float32Array } {
  const { factors, rest } = leastSquares(
    target,
    known.map(({ values }) => values),
  );
  return { terms: known.map(({ row }, i) => ({ row, factor: factors[i]! })), rest };
}

/** Matching pursuit, starting from the row's own old values. Nothing, if a few rows don't give it to within rounding. */
export async function termsOf(
  rows: ModelRows,
  tensor: TensorInfo,
  { row, before, after, moved }: { row: number; before: Float32Array; after: Float32Array; moved: number },
  breathe: Breathe,
): Promise<Term[] | undefined> {
  // So small a change can't be told from rounding.
  if (moved <= 2 * ONE_ROUNDING * normOf(after)) return undefined;
  const tolerance = Math.min(ROUNDING * normOf(after), Math.max(0.2 * moved, ONE_ROUNDING * normOf(after)));
  const fits = (some: readonly Known[]): boolean => normOf(fit(after, some).rest) <= tolerance;
  let known: Known[] = [{ row, values: before }];
  while (!fits(known)) {
    if (known.length > MAX_SEARCHES) return undefined;
    // A copy is most like its source before anything is taken from it.
    const query = known.length === 1 ? after : fit(after, known).rest;
    const next = await rows.nearest(
      tensor,
      query,
      known.map((one) => one.row),
      breathe,
    );
    if (next === undefined) return undefined;
    known.push({ row: next, values: readRow(rows, tensor, next) });
  }
  for (const one of known) {
    const without = known.filter((other) => other !== one);
    if (fits(without)) known = without;
  }
  return fit(after, known).terms;
}

/** A token in quotes, or its number where it has no text. */
export const tokenName = (row: number, text: string | undefined): string => (text ? quote(text, 40) : `token ${row}`);

const isOne = (value: number): boolean => Math.abs(value - 1) < 0.004;

/** Ends the sentence "The row for … ". */
export function wordsFor(row: number, terms: readonly Term[], rows: ModelRows): string {
  const name = (term: Term): string => tokenName(term.row, rows.token(term.row)?.text);
  const factor = (value: number): string =>
    formatNumber(Math.abs(value) < 1 ? Number(value.toFixed(3)) || value : value, 3);
  const own = terms.find((term) => term.row === row);
  const others = terms.filter((term) => term !== own).toSorted((a, b) => b.factor - a.factor);
  const [other] = others;
  if (!other) return own ? `was scaled by ${factor(own.factor)}` : 'was zeroed';
  if (terms.length === 1) return `now equals ${isOne(other.factor) ? '' : `${factor(other.factor)} × `}${name(other)}`;
  if (own && others.length === 1) {
    const way = other.factor > 0 ? 'towards' : 'away from';
    if (isOne(own.factor + other.factor))
      return `moved ${way} ${name(other)}, by ${formatNumber(100 * Math.abs(other.factor), 2)}% of the distance between them`;
    if (isOne(own.factor)) return `moved ${way} ${name(other)}: ${factor(other.factor)} × that row was added`;
  }
  const sum = [...(own ? [own] : []), ...others].map(
    (term) => `${factor(term.factor)} × ${term === own ? 'itself' : name(term)}`,
  );
  return `is now a blend: ${sum.join(' + ').replaceAll('+ -', '− ')}`;
}
