import { addScaled } from './low-rank';
import { dot, normOf } from './summary';

/** The multiples of `vectors` whose sum is nearest to `target`, by Gram-Schmidt. One that the earlier ones span gets 0. */
export function leastSquares(
  target: Float32Array,
  vectors: readonly Float32Array[],
): { factors: Float32Array; rest: Float32Array } {
  const basis: { direction: Float32Array; mix: Float32Array }[] = [];
  const [rest, factors] = [target.slice(), new Float32Array(vectors.length)];
  for (const [i, values] of vectors.entries()) {
    const [direction, mix] = [values.slice(), new Float32Array(vectors.length).fill(1, i, i + 1)];
    for (const earlier of basis) {
      const share = dot(direction, earlier.direction) / dot(earlier.direction, earlier.direction);
      addScaled(direction, earlier.direction, -share);
      addScaled(mix, earlier.mix, -share);
    }
    if (normOf(direction) <= 1e-3 * normOf(values)) continue;
    basis.push({ direction, mix });
    const share = dot(rest, direction) / dot(direction, direction);
    addScaled(rest, direction, -share);
    addScaled(factors, mix, share);
  }
  return { factors, rest };
}
