import { basename } from 'node:path';
import { UserError } from '../../common/errors';
import { readBytes } from '../../common/files';
import { formatCount, quote } from '../../common/text';
import { MAX_PATCH_BYTES } from '../../patch/patch-file';
import { asMatrix } from '../../tensor/array';
import { Weights } from '../../tensor/weights';
import type { Rollout } from '../rollouts/rollout';
import { MissingRows, type ModelRows } from './model-rows';
import { readRow } from './scan-rows';
import { storedChanges } from './stored-patch';

export interface RowDifference {
  /** Null where the pristine row is not at hand. */
  before: number[] | null;
  /** Null for a value that the patch leaves alone, where the pristine row is not at hand. */
  after: (number | null)[];
}

/** One row before and after a rollout's patch. */
export async function rowDifference(
  rollout: Rollout,
  rows: ModelRows | undefined,
  name: string,
  row: number,
): Promise<RowDifference> {
  const path = rollout.entry.parts.patch;
  if (path === undefined)
    throw new UserError(`${quote(rollout.entry.name)} has no patch file, so no row can be compared.`);
  const catalogue = rows && new Weights(rows);
  const tensor = catalogue?.tensor(name);
  const stored = storedChanges(await readBytes(path, 'patch', MAX_PATCH_BYTES), basename(path), rollout).find(
    (one) => one.name === name || (tensor && catalogue!.find(one.name) === tensor),
  );
  const shape = tensor?.shape ?? stored?.shape;
  if (!shape)
    throw new UserError(`The shape of ${quote(name)} is not known. Fetch the model, or open a bundle with its rows.`);
  const { rows: count, width } = asMatrix(shape);
  if (!Number.isInteger(row) || row < 0 || row >= count)
    throw new UserError(`Found row ${row}; ${quote(name)} has rows 0 to ${formatCount(count - 1)}.`);

  let before: number[] | null = null;
  try {
    if (rows && tensor) before = [...readRow(rows, tensor, row)];
  } catch (error) {
    if (!(error instanceof MissingRows)) throw error;
  }
  const after: (number | null)[] = before ? [...before] : Array.from({ length: width }, () => null);
  if (!stored) return { before, after };
  const firstAt = (index: number): number => {
    let [low, high] = [0, stored.count];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (stored.indexAt(middle) < index) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  const first = firstAt(row * width);
  stored.values(first, firstAt((row + 1) * width)).forEach((value, i) => {
    const column = stored.indexAt(first + i) - row * width;
    if (column >= 0 && column < width) after[column] = value;
  });
  return { before, after };
}
