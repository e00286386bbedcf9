// How much of a patch's change is left once the weights are rounded for a GGUF file.
import { formatNumber, plural } from '../../../common/text';
import { pacer, type Work } from '../../../common/work';
import type { Patch } from '../../patch-file';
import { asStored } from './storage';
import { blocksOf, type Converted } from './tensors';

/** The stored change is the rounded patched weights less the rounded pristine ones. Both figures are in units of the true change. */
interface Shares {
  /** The stored change's part along the true one. */
  kept: number;
  /** The length of the rest of the stored change. */
  noise: number;
}

export interface Survival extends Shares {
  tensors: (Shares & { name: string })[];
}

/** Dot products of the true change, and of the error that rounding makes in it. */
interface Sums {
  change: number;
  along: number;
  error: number;
}

function sharesOf({ change, along, error }: Sums): Shares {
  const lost = change && along / change;
  return { kept: 1 + lost, noise: change && Math.sqrt(Math.max(0, error / change - lost ** 2)) };
}

async function sumsOf(tensor: Converted, { weights }: Patch, rows: number[], breathe: () => Promise<void>) {
  const sums = { change: 0, along: 0, error: 0 };
  const pristine = blocksOf(tensor, weights.source, rows);
  for (const after of blocksOf(tensor, weights, rows)) {
    const before: Float32Array = pristine.next().value;
    const [storedBefore, storedAfter] = [asStored(before, tensor.storage), asStored(after, tensor.storage)];
    for (let i = 0; i < after.length; i++) {
      const change = after[i]! - before[i]!;
      const error = storedAfter[i]! - storedBefore[i]! - change;
      sums.change += change * change;
      sums.along += change * error;
      sums.error += error * error;
    }
    await breathe();
  }
  return sums;
}

/** It is null for a patch that changes nothing. */
export async function survivalOf(
  tensors: readonly Converted[],
  patch: Patch,
  { signal, onProgress }: Work,
): Promise<Survival | null> {
  if (patch.changes.length === 0) return null;
  const [total, each, breathe] = [{ change: 0, along: 0, error: 0 }, [] as Survival['tensors'], pacer(signal)];
  for (const [done, { tensor, rows }] of patch.changes.entries()) {
    onProgress?.({ label: 'Measuring what survives', done, total: patch.changes.length });
    const converted = tensors.find(({ source }) => source.name === tensor.name)!;
    const sums = await sumsOf(
      converted,
      patch,
      rows.map(({ row }) => row),
      breathe,
    );
    for (const key of ['change', 'along', 'error'] as const) total[key] += sums[key];
    each.push({ name: tensor.name, ...sharesOf(sums) });
  }
  return { ...sharesOf(total), tensors: each };
}

const percent = (share: number): string => `${formatNumber(Math.round(1000 * share) / 10)}%`;

export const describeSurvival = ({ kept, noise }: Shares): string =>
  `${percent(kept)} of the change survives, with rounding noise of ${percent(noise)} of its size.`;

/** Rounding errs both ways, so a small, wide change is kept on average while noise drowns it. Both figures must be good. */
const isHarmed = ({ kept, noise }: Shares): boolean => Math.abs(1 - kept) > 0.1 || noise > 0.5;

/** A large change to one tensor must not hide the loss of a small one to another. `remedy` is a whole sentence. */
export function survivalWarnings(survival: Survival | null, remedy: string): string[] {
  const harmed = survival?.tensors.filter(isHarmed) ?? [];
  if (!survival || harmed.length === 0) return [];
  if (isHarmed(survival))
    return [`Rounding erases or drowns much of this edit, so the file may not behave as the patch does. ${remedy}`];
  const distance = ({ kept, noise }: Shares): number => Math.hypot(1 - kept, noise);
  const worst = harmed.reduce((a, b) => (distance(b) > distance(a) ? b : a));
  return [
    `Rounding erases or drowns much of the edit to ${plural(harmed.length, 'tensor')}. In ${worst.name}, ${describeSurvival(worst)} ${remedy}`,
  ];
}
