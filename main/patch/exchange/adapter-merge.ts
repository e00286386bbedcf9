// The arithmetic of PEFT's merge, for one tensor under one name.
import { UserError } from '../../common/errors';
import { formatCount, formatShape, plural, quote } from '../../common/text';
import { asMatrix, sameShape } from '../../tensor/array';
import { addScaled } from '../../tensor/low-rank';
import { normOf } from '../../tensor/summary';
import type { Part, Stored } from './adapter-parts';
import { mismatch } from './adapter-rules';

/** New memory with the values of `count` rows from `first` on. */
export type Rows = (first: number, count: number) => Float32Array;

export const storedRows = ({ shape, read }: Stored): Rows => {
  const { width } = asMatrix(shape);
  return (first, count) => read(first * width, (first + count) * width);
};

/** The shape of the weight that a part's factors fit. */
export function shapeOfProduct({ module, A, B }: Part, isTransposed: boolean): number[] | undefined {
  if (!A && !B) return undefined;
  if (!A || !B || A.shape[0] !== B.shape[1])
    throw new UserError(
      `The adapter's ${quote(module, 200)} has ${A ? `A of ${formatShape(A.shape)}` : 'no A'} and ${B ? `B of ${formatShape(B.shape)}` : 'no B'}; expected [rank, in] and [out, rank]. Save the adapter again.`,
    );
  return isTransposed ? [A.shape[1]!, B.shape[0]!] : [B.shape[0]!, A.shape[1]!];
}

const changing =
  (rows: Rows, change: (values: Float32Array, row: number) => void): Rows =>
  (first, count) => {
    const values = rows(first, count);
    const width = values.length / count;
    for (let i = 0; i < count; i++) change(values.subarray(i * width, (i + 1) * width), first + i);
    return values;
  };

/** W + scale × B · A, where a transposed weight is [in, out]. */
export function withFactors(rows: Rows, A: Stored, B: Stored, scale: number, isTransposed: boolean): Rows {
  const [[rank, inputs], [outputs], b] = [A.shape as [number, number], B.shape as [number], B.read()];
  const reads = Array.from({ length: rank }, (_, k) => A.read(k * inputs, (k + 1) * inputs));
  const writes = reads.map((_, k) => Float32Array.from({ length: outputs }, (__, i) => b[i * rank + k]!));
  const [left, right] = isTransposed ? [reads, writes] : [writes, reads];
  return changing(rows, (values, row) => {
    const delta = new Float32Array(values.length);
    right.forEach((direction, k) => addScaled(delta, direction, scale * left[k]![row]!));
    addScaled(values, delta, 1);
  });
}

/** DoRA gives each output's weights a length. They are a row, or in a transposed weight a column, which takes a first pass. */
export async function withMagnitude(
  rows: Rows,
  magnitude: Float32Array,
  isTransposed: boolean,
  blocks: AsyncIterable<{ first: number; count: number }>,
): Promise<Rows> {
  if (!isTransposed)
    return changing(rows, (values, row) => {
      const factor = magnitude[row]! / normOf(values);
      for (let i = 0; i < values.length; i++) values[i]! *= factor;
    });
  const squares = new Float64Array(magnitude.length);
  const measure = changing(rows, (values) => {
    for (let i = 0; i < values.length; i++) squares[i]! += values[i]! ** 2;
  });
  for await (const { first, count } of blocks) measure(first, count);
  const factors = squares.map((sum, i) => magnitude[i]! / Math.sqrt(sum));
  return changing(rows, (values) => {
    for (let i = 0; i < values.length; i++) values[i]! *= factors[i]!;
  });
}

export const withShift = (rows: Rows, shift: Float32Array, scale: number): Rows =>
  changing(rows, (values) => addScaled(values, shift, scale));

/** `indices` say which row of a weight of `shape` each of the part's tokens is. */
export function withTokens(rows: Rows, part: Part, indices: number[] | undefined, shape: readonly number[]): Rows {
  const [name, tokens] = [quote(part.module, 200), part.tokens!];
  if (!indices || !sameShape(tokens.shape, [indices.length, ...shape.slice(1)]))
    throw mismatch(
      `The adapter holds trained tokens of ${formatShape(tokens.shape)} for ${name}, and its trainable_token_indices lists ${plural(indices?.length ?? 0, 'row')} of ${formatShape(shape)}`,
    );
  const beyond = indices.find((index) => index >= shape[0]!);
  if (beyond !== undefined)
    throw new UserError(
      `The adapter trains token ${beyond}, and ${name} has ${formatCount(shape[0]!)} rows. A patch can't add a row. Merge it with PEFT, and open that checkpoint with --model.`,
    );
  const [places, trained] = [new Map(indices.map((row, i) => [row, i])), storedRows(tokens)];
  return changing(rows, (values, row) => places.has(row) && values.set(trained(places.get(row)!, 1)));
}
