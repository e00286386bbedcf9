// NumPy's rules for types, broadcasting, reducing and multiplying.
import { UserError } from '../common/errors';
import { formatShape } from '../common/text';
import { type NdArray, sameShape, sizeOf, stridesOf } from '../tensor/array';
import { contiguous, type Data, type Dense, type Dtype, gatherInto, type Layout, permuted, shapeOf } from './layout';
import type { Meter } from './meter';
import { wrapIndex } from './values';

/** The type that holds values of all these types. */
export const widest = (...dtypes: Dtype[]): Dtype =>
  dtypes.includes('float') ? 'float' : dtypes.includes('int') ? 'int' : 'bool';

export const floats = ({ shape, data }: NdArray): Dense => ({ dtype: 'float', shape, data });

/** It shares memory with an array that is FP32 already. */
export const asFloats = ({ shape, data }: Dense, meter: Meter): NdArray => ({
  shape,
  data: data instanceof Float32Array ? data : gatherInto(meter.floats(shape), data, contiguous(shape)),
});

/** Stops where whole numbers have become too large to be exact, or were divided by zero. */
export function exact<Result extends Dense>(array: Result): Result {
  const stray = array.dtype === 'int' ? array.data.find((value) => !Number.isSafeInteger(value)) : undefined;
  if (stray === undefined) return array;
  throw new UserError(
    `An array of whole numbers would hold ${stray}; expected whole numbers below 2 ** 53. Check for a division by zero, or use .astype(float).`,
  );
}

export function filled(dtype: Dtype, shape: readonly number[], valueAt: (i: number) => number, meter: Meter): Dense {
  const data = meter.allocate(dtype, shape);
  for (let i = 0; i < data.length; i++) data[i] = valueAt(i);
  return exact({ dtype, shape, data });
}

export function gather({ dtype, data }: Omit<Dense, 'shape'>, layout: Layout, meter: Meter): Dense {
  const shape = shapeOf(layout);
  return { dtype, shape, data: gatherInto(meter.allocate(dtype, shape), data, layout) };
}

export const mapArray = ({ shape, data }: Dense, dtype: Dtype, apply: (x: number) => number, meter: Meter): Dense =>
  filled(dtype, shape, (i) => apply(data[i]!), meter);

/** A copy in another type. As in NumPy, a fraction is dropped, and all but 0 is true. */
export const converted = (array: Dense, dtype: Dtype, meter: Meter): Dense =>
  mapArray(array, dtype, dtype === 'int' ? Math.trunc : dtype === 'bool' ? (x) => Number(x !== 0) : (x) => x, meter);

export function broadcastTo(array: Dense, shape: readonly number[], meter: Meter): Dense {
  if (sameShape(array.shape, shape)) return array;
  const extra = array.shape.length - shape.length;
  if (!array.shape.every((length, axis) => length === 1 || length === shape[axis - extra])) {
    throw new UserError(
      `The value has the shape ${formatShape(array.shape)}; expected ${formatShape(shape)}, or a shape that broadcasts to it.`,
    );
  }
  const strides = stridesOf(array.shape);
  const axes = shape.map((length, axis) => ({
    length,
    stride: (array.shape[axis + extra] ?? 1) === 1 ? 0 : strides[axis + extra]!,
  }));
  return gather(array, { offset: 0, axes }, meter);
}

export function broadcastShape(a: readonly number[], b: readonly number[]): number[] {
  const rank = Math.max(a.length, b.length);
  return Array.from({ length: rank }, (_, axis) => {
    const [left, right] = [a.at(axis - rank) ?? 1, b.at(axis - rank) ?? 1];
    if (left === right || left === 1 || right === 1) return left === 1 ? right : left;
    throw new UserError(
      `The shapes ${formatShape(a)} and ${formatShape(b)} don't broadcast; from the right, lengths must be equal or 1. Try .T or x[:, None].`,
    );
  });
}

/** As in NumPy, a plain number takes the precision of the array beside it, so `array([0.1]) == 0.1`. */
export function zipArrays(
  a: Dense,
  b: Dense,
  dtype: Dtype,
  apply: (x: number, y: number) => number,
  meter: Meter,
): Dense {
  const beside = ({ data }: Dense, other: Dense): number =>
    other.dtype === 'float' && other.shape.length > 0 ? Math.fround(data[0]!) : data[0]!;
  const [x, y] = [beside(a, b), beside(b, a)];
  if (a.shape.length + b.shape.length === 0) return exact({ dtype, shape: [], data: Float64Array.of(apply(x, y)) });
  if (b.shape.length === 0) return mapArray(a, dtype, (left) => apply(left, y), meter);
  if (a.shape.length === 0) return mapArray(b, dtype, (right) => apply(x, right), meter);
  const shape = broadcastShape(a.shape, b.shape);
  const [left, right] = [broadcastTo(a, shape, meter).data, broadcastTo(b, shape, meter).data];
  return filled(dtype, shape, (i) => apply(left[i]!, right[i]!), meter);
}

export const permute = (array: Dense, order: number[] | undefined, meter: Meter): Dense =>
  gather(array, permuted(contiguous(array.shape), order), meter);

export const transpose = (array: Dense, meter: Meter): Dense => permute(array, undefined, meter);

/** Calls `apply` on each line of values along an axis. Its results, all of `length`, take the place of that axis. */
export function alongAxis<Line extends Data>(
  array: { shape: readonly number[]; data: Line },
  axis: number,
  { length, dtype = 'float' }: { length?: number; dtype?: Dtype },
  apply: (line: Line) => ArrayLike<number>,
  meter: Meter,
): Dense {
  const at = wrapIndex(axis, array.shape.length, 'The axis');
  const size = array.shape[at]!;
  const made = length ?? size;
  const shape = array.shape.with(at, made);
  const [before, after] = [sizeOf(shape.slice(0, at)), sizeOf(shape.slice(at + 1))];
  const data = meter.allocate(dtype, shape);
  const scratch = array.data.slice(0, after === 1 ? 0 : size) as Line;
  meter.spend('arithmetic', 4 * (array.data.length + before * after));
  for (let i = 0; i < before; i++) {
    for (let j = 0; j < after; j++) {
      for (let k = 0; k < scratch.length; k++) scratch[k] = array.data[(i * size + k) * after + j]!;
      const result = apply(after === 1 ? (array.data.subarray(i * size, (i + 1) * size) as Line) : scratch);
      for (let k = 0; k < made; k++) data[(i * made + k) * after + j] = result[k]!;
    }
  }
  return exact({ dtype, shape, data });
}

export function matmulShape(a: readonly number[], b: readonly number[]): number[] {
  if (a.length > 0 && b.length <= 2 && a.at(-1) === b[0]) return [...a.slice(0, -1), ...b.slice(1)];
  const advice = b.length > 2 ? 'Loop over the first axis.' : 'Try .T on one.';
  throw new UserError(
    `@ got ${formatShape(a)} and ${formatShape(b)}; expected equal inner lengths, and a vector or a matrix on the right. ${advice}`,
  );
}

/** Sums in double precision and rounds once. */
export async function matmul(a: Dense, b: Dense, meter: Meter): Promise<Dense> {
  const shape = matmulShape(a.shape, b.shape);
  const dtype = widest(a.dtype, b.dtype);
  const [rows, inner, columns] = [sizeOf(a.shape.slice(0, -1)), b.shape[0]!, b.shape[1] ?? 1];
  meter.spend('arithmetic', rows * inner * columns);
  const data = meter.allocate(dtype, shape);
  const [left, right] = [a.data, columns === 1 ? b.data : transpose(b, meter).data];
  const multiplyRow = (row: number): void => {
    for (let column = 0; column < columns; column++) {
      let sum = 0;
      for (let k = 0, i = row * inner, j = column * inner; k < inner; k++) sum += left[i + k]! * right[j + k]!;
      data[row * columns + column] = dtype === 'bool' ? Math.sign(sum) : sum;
    }
  };
  for (let row = 0, done = 0; row < rows; row++) {
    multiplyRow(row);
    if ((done += inner * columns) < 1e6) continue;
    done = 0;
    await meter.breathe();
  }
  return exact({ dtype, shape, data });
}
