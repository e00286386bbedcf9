// NumPy's rules for broadcasting, reducing and multiplying, on FP32 arrays.
import { UserError } from '../../common/errors';
import { formatShape } from '../../common/text';
import { type NdArray, sameShape, sizeOf, stridesOf } from '../../tensor/array';
import type { Meter } from './meter';
import { wrapIndex } from './values';

/** Places in an array's data: `base` plus one offset from each axis. It expresses every slice, transpose and broadcast. */
export interface Layout {
  base: number;
  axes: readonly (readonly number[])[];
}

export const steps = (length: number, stride: number, start = 0): number[] =>
  Array.from({ length }, (_, i) => start + i * stride);

/** Visits a layout in row-major order, its last axis at a time. */
function forEachRun({ base, axes }: Layout, visit: (offset: number, run: readonly number[], at: number) => void): void {
  const run = axes.at(-1) ?? [0];
  let at = 0;
  const descend = (axis: number, offset: number): void => {
    if (axis < axes.length - 1) for (const step of axes[axis]!) descend(axis + 1, offset + step);
    else visit(offset, run, (at += run.length) - run.length);
  };
  descend(0, base);
}

export function gather(source: Float32Array, layout: Layout, meter: Meter): NdArray {
  const shape = layout.axes.map(({ length }) => length);
  const data = meter.floats(shape);
  forEachRun(layout, (offset, run, at) => {
    for (let i = 0; i < run.length; i++) data[at + i] = source[offset + run[i]!]!;
  });
  return { shape, data };
}

export function scatter(target: Float32Array, layout: Layout, values: Float32Array): void {
  forEachRun(layout, (offset, run, at) => {
    for (let i = 0; i < run.length; i++) target[offset + run[i]!] = values[at + i]!;
  });
}

export function broadcastTo(array: NdArray, shape: readonly number[], meter: Meter): NdArray {
  if (sameShape(array.shape, shape)) return array;
  const extra = array.shape.length - shape.length;
  if (!array.shape.every((length, axis) => length === 1 || length === shape[axis - extra])) {
    throw new UserError(
      `The value has the shape ${formatShape(array.shape)}; expected ${formatShape(shape)}, or a shape that broadcasts to it.`,
    );
  }
  const strides = stridesOf(array.shape);
  const axes = shape.map((length, axis) =>
    steps(length, (array.shape[axis + extra] ?? 1) === 1 ? 0 : strides[axis + extra]!),
  );
  return gather(array.data, { base: 0, axes }, meter);
}

export function mapArray({ shape, data }: NdArray, apply: (x: number) => number, meter: Meter): NdArray {
  const result = meter.floats(shape);
  for (let i = 0; i < result.length; i++) result[i] = apply(data[i]!);
  return { shape, data: result };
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

export function zipArrays(a: NdArray, b: NdArray, apply: (x: number, y: number) => number, meter: Meter): NdArray {
  if (b.shape.length === 0) return mapArray(a, (x) => apply(x, b.data[0]!), meter);
  if (a.shape.length === 0) return mapArray(b, (y) => apply(a.data[0]!, y), meter);
  const shape = broadcastShape(a.shape, b.shape);
  const data = meter.floats(shape);
  const [left, right] = [broadcastTo(a, shape, meter).data, broadcastTo(b, shape, meter).data];
  for (let i = 0; i < data.length; i++) data[i] = apply(left[i]!, right[i]!);
  return { shape, data };
}

export function permute({ shape, data }: NdArray, order: readonly number[], meter: Meter): NdArray {
  const strides = stridesOf(shape);
  return gather(data, { base: 0, axes: order.map((axis) => steps(shape[axis]!, strides[axis]!)) }, meter);
}

export const transpose = (array: NdArray, meter: Meter): NdArray =>
  permute(array, steps(array.shape.length, 1).toReversed(), meter);

/** Calls `apply` on each line of values along an axis. Its results, all of `length`, take the place of that axis. */
export function alongAxis(
  array: NdArray,
  axis: number,
  length: number,
  apply: (line: Float32Array) => ArrayLike<number>,
  meter: Meter,
): NdArray {
  const at = wrapIndex(axis, array.shape.length, 'The axis');
  const shape = array.shape.with(at, length);
  const [before, size, after] = [sizeOf(shape.slice(0, at)), array.shape[at]!, sizeOf(shape.slice(at + 1))];
  const data = meter.floats(shape);
  const scratch = meter.floats([after === 1 ? 0 : size]);
  meter.spend('arithmetic', 4 * array.data.length);
  for (let i = 0; i < before; i++) {
    for (let j = 0; j < after; j++) {
      for (let k = 0; k < scratch.length; k++) scratch[k] = array.data[(i * size + k) * after + j]!;
      const result = apply(after === 1 ? array.data.subarray(i * size, (i + 1) * size) : scratch);
      for (let k = 0; k < length; k++) data[(i * length + k) * after + j] = result[k]!;
    }
  }
  return { shape, data };
}

export function matmulShape(a: readonly number[], b: readonly number[]): number[] {
  if ([a, b].every(({ length }) => length === 1 || length === 2) && a.at(-1) === b[0])
    return [...a.slice(0, -1), ...b.slice(1)];
  throw new UserError(
    `@ got ${formatShape(a)} and ${formatShape(b)}; expected vectors or matrices whose inner lengths are equal. Try .T on one.`,
  );
}

/** Sums in double precision and rounds once. */
export async function matmul(a: NdArray, b: NdArray, meter: Meter): Promise<NdArray> {
  const shape = matmulShape(a.shape, b.shape);
  const [rows, inner, columns] = [sizeOf(a.shape.slice(0, -1)), b.shape[0]!, b.shape[1] ?? 1];
  meter.spend('arithmetic', rows * inner * columns);
  const data = meter.floats(shape);
  const [left, right] = [a.data, columns === 1 ? b.data : transpose(b, meter).data];
  const multiplyRow = (row: number): void => {
    for (let column = 0; column < columns; column++) {
      let sum = 0;
      for (let k = 0, i = row * inner, j = column * inner; k < inner; k++) sum += left[i + k]! * right[j + k]!;
      data[row * columns + column] = sum;
    }
  };
  for (let row = 0, done = 0; row < rows; row++) {
    multiplyRow(row);
    if ((done += inner * columns) < 1e6) continue;
    done = 0;
    await meter.breathe();
  }
  return { shape, data };
}
