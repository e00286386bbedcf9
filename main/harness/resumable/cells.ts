// The layout of `cells.jsonl`, which keeps a judge's replies and the answers that it grades.
import { readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { jsonDigest } from '../../common/hash';
import type { Layout } from './store';

const DIGITS = 32;

const cellSchema = z.object({ key: z.string(), fp: z.string(), result: z.unknown() });

/** `name` tells a person which cell it is, and `causes` are all that decides its result. */
export const cellId = (name: string, causes: unknown[]): string => jsonDigest(causes).slice(0, DIGITS) + name;

export const CELLS: Layout = {
  read(line) {
    const cell = cellSchema.safeParse(line).data;
    return cell && { id: cell.fp + cell.key, value: cell.result };
  },

  write: (id, result, meta = {}) => ({
    key: id.slice(DIGITS),
    fp: id.slice(0, DIGITS),
    result,
    ts: new Date().toISOString(),
    meta,
  }),

  /** The run was unfinished if a failure is still open, or if no result lies beside it. A blank reply may be a failure. */
  async unfinished(unnamed, path) {
    const hasFailed = unnamed.some(([, { value }]) => value === null);
    if (!hasFailed && (await readdir(dirname(path))).some((name) => name.endsWith('.json'))) return [];
    return unnamed.filter(([, { value }]) => value !== '');
  },
};
