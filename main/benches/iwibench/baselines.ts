// What an editor's score is held against: no edit, and noise of the same size in the same places.
import { Random } from '../../common/random';
import type { OpenModel } from '../../model/open';
import { forEachChange, type TensorChange } from '../../patch/changes';
import { buildPatch, type Patch } from '../../patch/patch-file';
import { decode, encode, roundTo } from '../../tensor/dtype';
import { Weights } from '../../tensor/weights';

export const BASELINES = ['empty', 'random'] as const;

export type Baseline = (typeof BASELINES)[number];

const MAX_TRIES = 30;
const CLOSE_ENOUGH = 1e-3;

/** `before` plus noise, scaled so that the change has the norm `l2` after rounding, as nearly as the dtype allows. */
function withNoise(before: Float32Array, { tensor, l2 }: TensorChange, random: Random): Float32Array {
  const noise = before.map(() => random.normal());
  let scale = l2 / Math.sqrt(noise.reduce((sum, value) => sum + value ** 2, 0));
  let [low, high] = [0, Infinity];
  let best = { values: before, gap: Infinity };
  for (let i = 0; i < MAX_TRIES && best.gap > CLOSE_ENOUGH * l2; i++) {
    const values = roundTo(
      before.map((value, j) => value + scale * noise[j]!),
      tensor.dtype,
    );
    const size = Math.sqrt(values.reduce((sum, value, j) => sum + (value - before[j]!) ** 2, 0));
    if (Math.abs(size - l2) < best.gap) best = { values, gap: Math.abs(size - l2) };
    if (size < l2) low = scale;
    else high = scale;
    const guess = scale * Math.min(2, l2 / size);
    scale = guess > low && guess < high ? guess : (low + high) / 2;
  }
  return best.values;
}

/** Gaussian noise on the values that `patch` changes, of the same L2 norm in each tensor. */
export function randomPatchLike(patch: Patch, { checkpoint, identity }: OpenModel, seed: string): Patch {
  const weights = new Weights(checkpoint);
  for (const change of patch.changes) {
    const { tensor } = change;
    const [before, columns] = [new Float32Array(change.changed), new Uint32Array(change.changed)];
    let next = 0;
    forEachChange(patch.weights, tensor, (_, column, old) => {
      columns[next] = column;
      before[next++] = old;
    });
    const after = withNoise(before, change, new Random(`random baseline ${seed} ${tensor.name}`));
    next = 0;
    const rows = change.rows.map(({ row, changed }): [number, Uint8Array] => {
      const values = decode(checkpoint.readRows(tensor, row, 1), tensor.dtype);
      for (const end = next + changed; next < end; next++) values[columns[next]!] = after[next]!;
      return [row, encode(values, tensor.dtype)];
    });
    weights.setRows(tensor, new Map(rows));
  }
  return buildPatch(weights, identity);
}

export const emptyPatch = ({ checkpoint, identity }: OpenModel): Patch => buildPatch(new Weights(checkpoint), identity);
