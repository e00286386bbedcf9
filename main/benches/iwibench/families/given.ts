// Reading the parameters of a task row that another catalogue made.
import type { z } from 'zod';
import { UserError } from '../../../common/errors';
import { parseWith } from '../../../common/parse';
import { clip, quote } from '../../../common/text';

/** Nothing, for a task that its seed alone decides. */
export const given = <Schema extends z.ZodType>(schema: Schema, row: unknown): z.output<Schema> | undefined =>
  row === undefined ? undefined : parseWith(schema, row, "The task's parameters");

/** Questions need more than a row's parameters hold, so a value must be one that we have them for. */
export function fromPool<T>(entries: readonly T[], namesOf: (entry: T) => string[], wanted: string, noun: string): T {
  const entry = entries.find((one) => namesOf(one).some((name) => name.toLowerCase() === wanted.toLowerCase()));
  if (entry) return entry;
  throw new UserError(
    `We have no private items for the ${noun} ${quote(wanted)}; expected one of ${clip(entries.map((one) => namesOf(one)[0]).join(', '), 200)}. Choose another task.`,
  );
}
