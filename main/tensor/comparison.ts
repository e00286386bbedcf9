import { decode } from './dtype';
import type { TensorInfo, Weights } from './weights';

/** Which values of a tensor: the pristine ones, the edited ones, or edited minus pristine. */
export const SIDES = ['base', 'patched', 'difference'] as const;
export type Side = (typeof SIDES)[number];

/** Whole neighbouring rows of one side, as FP32. */
export function readSide(weights: Weights, tensor: TensorInfo, side: Side, first: number, count: number): Float32Array {
  const base = (): Float32Array => decode(weights.source.readRows(tensor, first, count), tensor.dtype);
  if (side === 'base') return base();
  const values = decode(weights.readRows(tensor, first, count), tensor.dtype);
  if (side === 'difference') {
    const before = base();
    for (let i = 0; i < values.length; i++) values[i]! -= before[i]!;
  }
  return values;
}

/** A rectangle of `asMatrix(shape)`, half-open. */
export interface Block {
  rows: readonly [number, number];
  columns: readonly [number, number];
}

export const indicesOf = ([start, stop]: readonly [number, number]): number[] =>
  Array.from({ length: stop - start }, (_, i) => start + i);
