// The jobs of a workspace, as files: `jobs/ID.json` is the record, `ID.lock` says that a host is at work on it, and
// `ID.cancelled` that nobody may be. Only the holder of the lock writes the record, but any host may cancel.
import { readdir, rm, stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { ifMissing, realPlace, writeAtomic } from '../../common/files';
import { takeLock } from '../../common/lock';
import { isRecord } from '../../common/parse';
import { storedPath, wholePath } from '../workspace/stored-paths';
import type { Workspace } from '../workspace/workspace';
import type { Host } from './host';

export const jobId = z.string().regex(/^[0-9a-f]{16}$/);

const recordSchema = z.object({
  format: z.literal('intraweight.job.v1'),
  kind: z.string(),
  /** The page's own word for what the job is about, by which its view finds it again. */
  subject: z.string(),
  title: z.string(),
  model: z.object({ model_id: z.string(), revision: z.string(), folder: z.string() }),
  started_at: z.string(),
  /** Rises with each change. */
  revision: z.int(),
  /** How often a host has begun the job and not put it down again. Each is a host that died, or the one at work. */
  open_attempts: z.int(),
  input: z.unknown(),
  /** The paths in the input that the user had opened. */
  opened: z.array(z.string()),
  partial: z.unknown().optional(),
  end: z.enum(['done', 'failed']).optional(),
  result: z.unknown().optional(),
  error: z.string().optional(),
});

export type JobRecord = z.output<typeof recordSchema>;

export interface FoundJob {
  id: string;
  record: JobRecord;
  isCancelled: boolean;
  /** Some host holds its lock. */
  isHeld: boolean;
}

const STALE_LOCK_MS = 5000;

export class JobRecords {
  /** A file is read again only when it has changed. */
  private readonly known = new Map<string, { stamp: string; record: JobRecord | undefined }>();

  constructor(private readonly workspace: Workspace) {}

  path(id: string, ending: 'json' | 'lock' | 'cancelled'): string {
    return this.workspace.path('jobs', `${id}.${ending}`);
  }

  /** Newest first. A damaged record is left on disk, and out of the list. */
  async list(): Promise<FoundJob[]> {
    const names = new Set(await readdir(this.workspace.path('jobs')).catch(ifMissing([])));
    const ids = [...names].flatMap((name) => /^([0-9a-f]{16})\.json$/.exec(name)?.[1] ?? []);
    for (const id of this.known.keys()) if (!ids.includes(id)) this.known.delete(id);
    const found: FoundJob[] = [];
    for (const id of ids) {
      const record = await this.read(id);
      const lock = names.has(`${id}.lock`) && (await stat(this.path(id, 'lock')).catch(ifMissing(undefined)));
      const isHeld = !!lock && Date.now() - lock.mtimeMs < STALE_LOCK_MS;
      if (record) found.push({ id, record, isCancelled: names.has(`${id}.cancelled`), isHeld });
    }
    return found.toSorted((a, b) => b.record.started_at.localeCompare(a.record.started_at));
  }

  async read(id: string): Promise<JobRecord | undefined> {
    const file = await stat(this.path(id, 'json')).catch(ifMissing(undefined));
    const stamp = `${file?.ino} ${file?.mtimeMs} ${file?.size}`;
    if (this.known.get(id)?.stamp !== stamp) {
      const record = await this.workspace
        .read(recordSchema, 'jobs', `${id}.json`)
        .catch((error: unknown) => (error instanceof UserError ? undefined : Promise.reject(error)));
      this.known.set(id, { stamp, record });
    }
    return this.known.get(id)?.record;
  }

  /** Gives the function that releases the job. It throws if another host has it. */
  claim(id: string): Promise<() => Promise<void>> {
    const giveUp = { afterMs: 0, message: 'Another host has taken up this job.' };
    return takeLock(this.path(id, 'lock'), { staleMs: STALE_LOCK_MS, giveUp });
  }

  markCancelled(id: string): Promise<void> {
    return writeAtomic(this.path(id, 'cancelled'), '');
  }

  async remove(id: string): Promise<void> {
    for (const ending of ['json', 'cancelled', 'lock'] as const)
      await rm(this.path(id, ending), { force: true, recursive: true });
  }
}

/** An input as it is stored. Each full path in these fields becomes `{stored_path}`, which survives a move of the workspace. */
export async function storedInput(host: Host, given: unknown, fields: readonly string[] = []) {
  const paths: string[] = [];
  const text = JSON.stringify(given, (field, value: unknown) => {
    if (!fields.includes(field) || typeof value !== 'string' || !isAbsolute(value)) return value;
    paths.push(value);
    return { stored_path: storedPath(host.workspace, value) };
  });
  const real = await Promise.all(paths.map((path) => host.opened(path).catch(() => [])));
  return { input: JSON.parse(text) as unknown, opened: real.flat().map((path) => storedPath(host.workspace, path)) };
}

export const wholeInput = (workspace: Workspace, { input }: JobRecord): unknown =>
  JSON.parse(JSON.stringify(input), (_, value: unknown) =>
    isRecord(value) && typeof value.stored_path === 'string' ? wholePath(workspace, value.stored_path) : value,
  );

/** What the user had opened for a job stays open for it, unless a link has taken its place. */
export async function reopenPaths(host: Host, { opened }: JobRecord): Promise<void> {
  for (const path of opened.map((stored) => wholePath(host.workspace, stored)))
    if ((await realPlace(path)) === path) await host.paths.open(path).catch(() => undefined);
}
