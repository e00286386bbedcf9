import { z } from 'zod';
import { UserError } from '../common/errors';
import { formatShape } from '../common/text';
import { type Region, wholeRegion } from '../tensor/array';

const index = z.int().nonnegative();

export const selectionSchema = z
  .array(z.union([index, z.tuple([index, index])], 'expected an index or [start, stop], with no negatives'))
  .max(8);

/** One entry per dimension: an index, which drops the dimension, or a half-open range. */
export type Selection = z.output<typeof selectionSchema>;

export interface Selected {
  region: Region;
  /** Without the dimensions that an index dropped. */
  shape: number[];
}

/** No selection means everything. */
export function resolveSelection(shape: readonly number[], selection: Selection | null | undefined): Selected {
  if (!selection) return { region: wholeRegion(shape), shape: [...shape] };
  if (selection.length !== shape.length) {
    const example = JSON.stringify(shape.map((length, axis) => (axis === 0 ? 0 : [0, length])));
    throw new UserError(
      `The selection has ${selection.length} entries; the shape ${formatShape(shape)} needs ${shape.length}, as in ${example}.`,
    );
  }
  const region = selection.map((entry, axis): [number, number] => {
    const [start, stop] = typeof entry === 'number' ? [entry, entry + 1] : entry;
    if (start < stop && stop <= shape[axis]!) return [start, stop];
    throw new UserError(
      `The selection has ${JSON.stringify(entry)} in dimension ${axis}; expected an index below ${shape[axis]} or a non-empty range up to it.`,
    );
  });
  return { region, shape: selection.flatMap((entry) => (typeof entry === 'number' ? [] : [entry[1] - entry[0]])) };
}
