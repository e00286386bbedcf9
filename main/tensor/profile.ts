// Statistics, histogram and norms of a block of a tensor, in one pass over it.
import { pacer } from '../common/work';
import { asMatrix } from './array';
import { type Block, indicesOf, readSide, type Side } from './comparison';
import type { Summary } from './summary';
import { runsOf, type TensorInfo, type Weights } from './weights';

export interface Profile {
  /** It and the norms are of the finite values, since one other would hide all that they say. */
  summary: Summary;
  notFinite: { nan: number; positive: number; negative: number };
  /** How many finite values start with each 16 bits as FP32. That is exact for BF16, and within 0.8% for the rest. */
  tally: Uint32Array;
  rowNorms: Float64Array;
  columnNorms: Float64Array;
}

export async function profileOf(
  weights: Weights,
  tensor: TensorInfo,
  side: Side,
  { rows, columns: [from, to] }: Block,
  signal?: AbortSignal,
): Promise<Profile> {
  const { width } = asMatrix(tensor.shape);
  const wanted =
    side === 'difference'
      ? weights.touchedRows(tensor).filter((row) => row >= rows[0] && row < rows[1])
      : indicesOf(rows);
  const tally = new Uint32Array(1 << 16);
  const rowNorms = new Float64Array(rows[1] - rows[0]);
  const columnSquares = new Float64Array(to - from);
  const skipped = (rowNorms.length - wanted.length) * (to - from);
  tally[0] = skipped;
  // Kept in an array, so that the inner loop is a plain function that the compiler can optimise.
  const totals = Float64Array.of(0, 0, skipped ? 0 : Infinity, skipped ? 0 : -Infinity);
  const notFinite = { nan: 0, positive: 0, negative: 0 };

  const breathe = pacer(signal);
  for (const { first, count } of runsOf(tensor, wanted)) {
    await breathe();
    const values = readSide(weights, tensor, side, first, count);
    for (let i = 0; i < count; i++) {
      const row = values.subarray(i * width + from, i * width + to);
      rowNorms[first + i - rows[0]] = Math.sqrt(addRow(row, tally, columnSquares, totals, notFinite));
    }
  }

  const [sum, squares, min, max] = totals as unknown as [number, number, number, number];
  const count = rowNorms.length * (to - from) - notFinite.nan - notFinite.positive - notFinite.negative;
  const mean = sum / count;
  const std = Math.sqrt(Math.max(0, squares / count - mean * mean));
  return {
    summary: { count, mean, std, l2: Math.sqrt(squares), min, max },
    notFinite,
    tally,
    rowNorms,
    columnNorms: columnSquares.map(Math.sqrt),
  };
}

/** Returns the row's sum of squares. `totals` is the sum, the sum of squares, the least and the greatest. */
function addRow(
  row: Float32Array,
  tally: Uint32Array,
  columnSquares: Float64Array,
  totals: Float64Array,
  notFinite: Profile['notFinite'],
): number {
  const bits = new Uint32Array(row.buffer, row.byteOffset, row.length);
  let sum = 0;
  let squares = 0;
  let min = totals[2]!;
  let max = totals[3]!;
  for (let i = 0; i < row.length; i++) {
    const value = row[i]!;
    if (!Number.isFinite(value)) {
      notFinite[value > 0 ? 'positive' : value < 0 ? 'negative' : 'nan']++;
      continue;
    }
    sum += value;
    squares += value * value;
    columnSquares[i]! += value * value;
    tally[bits[i]! >>> 16]!++;
    if (value < min) min = value;
    if (value > max) max = value;
  }
  totals.set([totals[0]! + sum, totals[1]! + squares, min, max]);
  return squares;
}

/** Counts in equal bins from `low` to `high`. */
export function histogramOf({ tally }: Profile, low: number, high: number, bins: number): number[] {
  const counts = Array.from({ length: bins }, () => 0);
  const word = new Uint32Array(1);
  const values = new Float32Array(word.buffer);
  tally.forEach((count, bits) => {
    word[0] = bits << 16;
    if (count === 0) return;
    const bin = high > low ? Math.floor(((values[0]! - low) / (high - low)) * bins) : 0;
    counts[Math.max(0, Math.min(bins - 1, bin))]! += count;
  });
  return counts;
}

/** At most `points` of the values, each the largest of its stretch, so that no spike is lost. */
export function peaksOf(values: Float64Array, points: number): { index: number; value: number }[] {
  const step = Math.ceil(values.length / points);
  return Array.from({ length: Math.ceil(values.length / step) }, (_, point) => {
    let index = point * step;
    for (let i = index; i < Math.min(values.length, (point + 1) * step); i++)
      if (values[i]! > values[index]!) index = i;
    return { index, value: values[index]! };
  });
}
