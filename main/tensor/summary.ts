import { type NdArray, rowOf } from './array';

export interface Summary {
  count: number;
  mean: number;
  /** Of the population. */
  std: number;
  l2: number;
  min: number;
  max: number;
}

/** Statistics of values that arrive a block at a time. As in NumPy, one NaN makes them all NaN. */
export function summarize(blocks: Iterable<Float32Array>): Summary {
  let [count, sum, squares, min, max] = [0, 0, 0, Infinity, -Infinity];
  for (const block of blocks) {
    count += block.length;
    for (let i = 0; i < block.length; i++) {
      const value = block[i]!;
      sum += value;
      squares += value * value;
      if (value < min) min = value;
      if (value > max) max = value;
    }
  }
  if (Number.isNaN(squares)) min = max = NaN;
  const mean = sum / count;
  return { count, mean, std: Math.sqrt(Math.max(0, squares / count - mean * mean)), l2: Math.sqrt(squares), min, max };
}

/** Turns `after` into its difference from `before`. An infinity or a NaN that is in both has not changed, and gives 0. */
export function subtractFrom(after: Float32Array, before: Float32Array): Float32Array {
  for (let i = 0; i < after.length; i++) after[i] = Object.is(after[i], before[i]) ? 0 : after[i]! - before[i]!;
  return after;
}

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}

export const normOf = (values: Float32Array): number => Math.sqrt(dot(values, values));

/** The first index of the largest value, as in torch. */
export function argmax(values: Float32Array): number {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (values[i]! > values[best]!) best = i;
  return best;
}

/** The indices of the `k` largest values, largest first. */
export function topIndices(values: Float32Array, k: number): number[] {
  if (k > 64) {
    return Array.from(values.keys())
      .toSorted((a, b) => values[b]! - values[a]!)
      .slice(0, k);
  }
  const top: number[] = [];
  for (let i = 0; i < values.length; i++) {
    let place = top.length;
    while (place > 0 && values[i]! > values[top[place - 1]!]!) place--;
    if (place < k) {
      top.splice(place, 0, i);
      if (top.length > k) top.pop();
    }
  }
  return top;
}

export function softmax(logits: Float32Array): Float32Array {
  const largest = logits[argmax(logits)]!;
  const result = new Float32Array(logits.length);
  let total = 0;
  for (let i = 0; i < logits.length; i++) total += result[i] = Math.exp(logits[i]! - largest);
  for (let i = 0; i < logits.length; i++) result[i]! /= total;
  return result;
}

/** Softmax over each row of logits, kept only at `ids`: [rows, vocab] → [rows, ids]. */
export function probabilitiesAt(logits: NdArray, ids: readonly number[]): NdArray {
  const rows = Array.from({ length: logits.shape[0]! }, (_, row) => softmax(rowOf(logits, row)));
  return {
    shape: [rows.length, ids.length],
    data: Float32Array.from(rows.flatMap((row) => ids.map((id) => row[id]!))),
  };
}
