import { normOf } from '../tensor/summary';
import type { Step } from './batch';

/** A vector that takes the place of the residual at some positions of a prompt. */
export interface Injection {
  vector: Float32Array;
  positions: readonly number[];
  /** The layer that it enters. At 0 it replaces the embedding. */
  layer: number;
  /** Scales it to so many times the norm of what it replaces. Without this, it enters as it is. */
  gain?: number;
}

/** Writes it into one sequence's part of the residual that enters a layer, if it belongs there. */
export function inject(
  injection: Injection | undefined,
  { row, first, count }: Step<unknown>['parts'][number],
  layer: number,
  residual: Float32Array,
): void {
  if (injection?.layer !== layer) return;
  const { vector, positions, gain } = injection;
  for (const position of positions) {
    if (position < first || position >= first + count) continue;
    const place = residual.subarray((row + position - first) * vector.length).subarray(0, vector.length);
    const scale = gain === undefined ? 1 : (gain * normOf(place)) / (normOf(vector) || 1);
    place.set(vector.map((value) => scale * value));
  }
}
