// Recovers a low-rank edit from weights that were rounded after it, closely enough to round the same way again.
import { addScaled, factorise, type Factors } from '../../tensor/low-rank';
import { dot } from '../../tensor/summary';
import { MAX_COMPACT_RANK } from './format';

/** Each sweep trusts small weights more. These are shares of a typical weight, below which trust stops growing. */
const FLOORS = [0.1, 0.03, 0.03];
/** The rank is chosen on about this many rows. */
const SAMPLED_ROWS = 128;

const squaresOf = (rows: readonly Float32Array[]): number => rows.reduce((sum, row) => sum + dot(row, row), 0);

function without(rows: readonly Float32Array[], { left, right }: Factors): Float32Array[] {
  return rows.map((row, i) => {
    const rest = row.slice();
    right.forEach((direction, k) => addScaled(rest, direction, -left[k]![i]!));
    return rest;
  });
}

/** The rank that leaves the fewest bits to store, if halving the error saves one bit of each value. */
async function rankFor(delta: readonly Float32Array[], breathe: () => Promise<void>): Promise<number> {
  const [height, width] = [delta.length, delta[0]!.length];
  let rest = delta.filter((_, i) => i % Math.ceil(height / SAMPLED_ROWS) === 0);
  const [total, most] = [squaresOf(rest), Math.min(MAX_COMPACT_RANK, rest.length / 4, width / 4)];
  let best = { rank: 0, bits: 0 };
  for (let rank = 1; rank <= most; rank++) {
    rest = without(rest, await factorise(rest, 1, breathe));
    const left = squaresOf(rest) / total;
    // Even of noise, a product takes about this share.
    const byChance = (1 - (1 / Math.sqrt(rest.length) + 1 / Math.sqrt(width)) ** 2) ** rank;
    const bits = 32 * rank * (height + width) + (height * width * Math.log2(Math.max(left, 1e-12) / byChance)) / 2;
    if (bits < best.bits) best = { rank, bits };
    // Past a change's rank only noise is left, and no product helps.
    if (left < 1e-12 || rank > best.rank + 3) break;
  }
  return best.rank;
}

/** One weighted least-squares step for each side of one product. `rest` is what the whole fit leaves, and is kept so. */
function refine(rest: Float32Array[], trust: readonly Float32Array[], left: Float32Array, right: Float32Array): void {
  const [above, below] = [new Float64Array(right.length), new Float64Array(right.length)];
  rest.forEach((row, i) => {
    const weights = trust[i]!;
    let [sum, squares] = [0, 0];
    for (let j = 0; j < row.length; j++) {
      sum += weights[j]! * right[j]! * row[j]!;
      squares += weights[j]! * right[j]! * right[j]!;
    }
    const step = sum / squares || 0;
    const factor = (left[i]! += step);
    for (let j = 0; j < row.length; j++) {
      above[j]! += weights[j]! * factor * (row[j]! -= step * right[j]!);
      below[j]! += weights[j]! * factor * factor;
    }
  });
  const steps = Float32Array.from(above, (sum, j) => sum / below[j]! || 0);
  addScaled(right, steps, 1);
  rest.forEach((row, i) => addScaled(row, steps, -left[i]!));
}

/** `after` holds the rounded rows end to end. A small one was rounded finely, so it says more about the edit. */
export async function fitFactors(
  delta: readonly Float32Array[],
  after: Float32Array,
  breathe: () => Promise<void>,
): Promise<Factors> {
  const rank = await rankFor(delta, breathe);
  if (rank === 0) return { left: [], right: [] };
  const factors = await factorise(delta, rank, breathe);
  const [rest, width, meanSquare] = [without(delta, factors), delta[0]!.length, dot(after, after) / after.length];
  const all = new Float32Array(after.length);
  const trust = delta.map((_, i) => all.subarray(i * width, (i + 1) * width));
  for (const floor of FLOORS) {
    for (let i = 0; i < all.length; i++) all[i] = 1 / ((after[i]! * after[i]!) / meanSquare + floor * floor);
    for (const [k, right] of factors.right.entries()) {
      refine(rest, trust, factors.left[k]!, right);
      await breathe();
    }
  }
  return factors;
}
