import { asMatrix } from '../tensor/array';
import { decode, storedValues, valuesOfBits } from '../tensor/dtype';
import { addScaled } from '../tensor/low-rank';
import { runsOf, type TensorInfo, type Weights } from '../tensor/weights';

export interface RowChange {
  row: number;
  changed: number;
  l2: number;
}

/** How a tensor's values differ from an earlier state. */
export interface TensorChange {
  tensor: TensorInfo;
  changed: number;
  l2: number;
  linf: number;
  /** Only rows with a changed value. */
  rows: RowChange[];
}

/** By value, so that 0 → -0 is no change. */
const differs = (before: number, after: number): boolean =>
  before !== after && !(Number.isNaN(before) && Number.isNaN(after));

/** Calls `visit` for each value that differs from the pristine one, in order. */
export function forEachChange(
  weights: Weights,
  tensor: TensorInfo,
  visit: (row: number, column: number, before: number, after: number) => void,
): void {
  const { width } = asMatrix(tensor.shape);
  // Few values differ as a rule, so only those are widened.
  const table = tensor.dtype === 'F32' ? undefined : valuesOfBits(tensor.dtype);
  for (const { first, count } of runsOf(tensor, weights.touchedRows(tensor))) {
    const before = storedValues(weights.source.readRows(tensor, first, count), tensor.dtype);
    const after = storedValues(weights.readRows(tensor, first, count), tensor.dtype);
    for (let row = 0, i = 0; row < count; row++) {
      for (let column = 0; column < width; column++, i++) {
        if (before[i] === after[i]) continue;
        const old = table ? table[before[i]!]! : before[i]!;
        const fresh = table ? table[after[i]!]! : after[i]!;
        if (differs(old, fresh)) visit(first + row, column, old, fresh);
      }
    }
  }
}

/** Each changed row, less the pristine one. */
export function deltaRows(weights: Weights, { tensor, rows }: TensorChange): Float32Array[] {
  const { width } = asMatrix(tensor.shape);
  return [
    ...runsOf(
      tensor,
      rows.map(({ row }) => row),
    ),
  ].flatMap(({ first, count }) => {
    const delta = decode(weights.readRows(tensor, first, count), tensor.dtype);
    addScaled(delta, decode(weights.source.readRows(tensor, first, count), tensor.dtype), -1);
    return Array.from({ length: count }, (_, i) => delta.subarray(i * width, (i + 1) * width));
  });
}

/** Every tensor that differs from the pristine one. */
export function changesOf(weights: Weights): TensorChange[] {
  return weights.touched.flatMap((tensor) => {
    const squares: { row: number; changed: number; sum: number }[] = [];
    let last: (typeof squares)[number] | undefined;
    let linf = 0;
    forEachChange(weights, tensor, (row, _, before, after) => {
      if (last?.row !== row) squares.push((last = { row, changed: 0, sum: 0 }));
      last.changed++;
      last.sum += (after - before) ** 2;
      linf = Math.max(linf, Math.abs(after - before));
    });
    if (squares.length === 0) return [];
    return {
      tensor,
      changed: squares.reduce((total, { changed }) => total + changed, 0),
      l2: Math.sqrt(squares.reduce((total, { sum }) => total + sum, 0)),
      linf,
      rows: squares.map(({ row, changed, sum }) => ({ row, changed, l2: Math.sqrt(sum) })),
    };
  });
}
