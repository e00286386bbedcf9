// Looks through a pristine matrix for the rows of which a vector may be a multiple.
import { indicesOf } from '../../tensor/comparison';
import { decode, DTYPE_BYTES } from '../../tensor/dtype';
import { normOf } from '../../tensor/summary';
import { rowBytesOf, runsOf, type TensorInfo, type WeightSource } from '../../tensor/weights';

/** A matrix is read once, without a pause, so a larger one isn't searched. */
const MAX_BYTES = 2 ** 29;
/** So many of each row's first values are kept. */
const WIDTH = 12;
const LEAST_COSINE = 0.9999;
const MAX_FOUND = 8;

const starts = new WeakMap<WeightSource, Map<string, Float32Array>>();

/** [rows, WIDTH], each of length 1 or all zeros. */
function startsOf(source: WeightSource, tensor: TensorInfo): Float32Array {
  const known = starts.get(source) ?? new Map<string, Float32Array>();
  starts.set(source, known);
  if (known.has(tensor.name)) return known.get(tensor.name)!;
  const [all, size] = [new Float32Array(tensor.shape[0]! * WIDTH), rowBytesOf(tensor)];
  for (const { first, count } of runsOf(tensor, indicesOf([0, tensor.shape[0]!]))) {
    const block = source.readRows(tensor, first, count);
    for (let i = 0; i < count; i++) {
      const start = decode(block.subarray(i * size, i * size + WIDTH * DTYPE_BYTES[tensor.dtype]), tensor.dtype);
      const length = normOf(start) || 1;
      all.set(
        start.map((value) => value / length),
        (first + i) * WIDTH,
      );
    }
  }
  known.set(tensor.name, all);
  return all;
}

/** It goes by their first values alone, so the caller must check the rest. */
export function parallelRows(source: WeightSource, tensor: TensorInfo, vector: Float32Array): number[] {
  if (tensor.shape.length !== 2 || vector.length < WIDTH || tensor.shape[0]! * rowBytesOf(tensor) > MAX_BYTES)
    return [];
  const [all, least] = [startsOf(source, tensor), LEAST_COSINE * normOf(vector.subarray(0, WIDTH))];
  const rows: number[] = [];
  for (let row = 0; row * WIDTH < all.length && rows.length < MAX_FOUND; row++) {
    let sum = 0;
    for (let i = 0; i < WIDTH; i++) sum += vector[i]! * all[row * WIDTH + i]!;
    if (Math.abs(sum) > least) rows.push(row);
  }
  return rows;
}
