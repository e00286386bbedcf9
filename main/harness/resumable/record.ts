// The JSON file in a job's folder that says how the job was set up and how far it has come.
import { existsSync } from 'node:fs';
import pLimit from 'p-limit';
import type { z } from 'zod';
import { UserError } from '../../common/errors';
import { readText } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import { type Waiting, withLock } from '../../common/lock';
import { parseJson, parseWith } from '../../common/parse';
import { SoleFile } from '../../common/sole-writer';

const MAX_BYTES = 256e6;

type JobSettings = Record<string, unknown>;

export type SaveRecord = (record: unknown) => Promise<void>;

/** Gives nothing if the job has not begun. */
export async function readJobRecord<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  if (!existsSync(path)) return undefined;
  return parseWith(schema, parseJson(await readText(path, 'file', MAX_BYTES), path), path);
}

/** Runs `job` while no other process holds the lock at `lock.path`. Saves that wait for their turn become one. */
export function withJobRecord<T>(
  path: string,
  lock: Waiting & { path: string },
  job: (save: SaveRecord) => Promise<T>,
): Promise<T> {
  return withLock(lock.path, lock, async () => {
    const [file, saves] = [await SoleFile.open(path), pLimit(1)];
    let next: Promise<void> | undefined;
    let latest: unknown;
    return job((record) => {
      latest = record;
      return (next ??= saves(() => {
        next = undefined;
        return file.save(latest);
      }));
    });
  });
}

/** The name of the first setting that differs. */
export const changedSetting = (before: JobSettings, now: JobSettings): string | undefined =>
  Object.keys({ ...before, ...now }).find((name) => jsonDigest(before[name] ?? null) !== jsonDigest(now[name] ?? null));

/** Results that were made under different settings must not be mixed. */
export function requireSameSettings(
  place: string,
  before: JobSettings,
  now: JobSettings,
  remedy = 'choose another --out',
): void {
  const name = changedSetting(before, now);
  if (name === undefined) return;
  const [old, fresh] = [before, now].map((settings) => JSON.stringify(settings[name] ?? null));
  throw new UserError(`${place} was run with ${name} ${old}, and this has ${fresh}. Keep to that, or ${remedy}.`);
}
