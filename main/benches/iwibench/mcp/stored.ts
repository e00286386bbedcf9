// What makes a run folder one that `mcp --resume` can take up.
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { ifMissing } from '../../../common/files';
import { jsonDigest } from '../../../common/hash';
import { takeLock } from '../../../common/lock';
import { isRecord } from '../../../common/parse';
import { quote } from '../../../common/text';
import type { OpenModel } from '../../../model/open';
import { runId } from '../run-folder';
import type { TaskKey } from '../task';
import { followPath, storedPath } from '../../../harness/workspace/stored-paths';
import type { Workspace } from '../../../harness/workspace/workspace';

const MARKER = 'mcp.json';

const schema = z.object({
  key: z.custom<TaskKey>(isRecord),
  model: z.object({ model_id: z.string(), revision: z.string(), folder: z.string() }),
  opened_at: z.string(),
});

export type StoredRun = z.output<typeof schema> & { id: string };

export function markRun(workspace: Workspace, id: string, key: TaskKey, { identity, checkpoint }: OpenModel) {
  const model = { ...identity, folder: storedPath(workspace, checkpoint.folder) };
  return workspace.write({ key, model, opened_at: new Date().toISOString() }, 'runs', id, MARKER);
}

async function read(workspace: Workspace, id: string): Promise<StoredRun | undefined> {
  const stored = runId.safeParse(id).success ? await workspace.read(schema, 'runs', id, MARKER) : undefined;
  return stored && { ...stored, model: { ...stored.model, folder: followPath(workspace, stored.model.folder) }, id };
}

export const isOn = ({ model }: StoredRun, { identity }: OpenModel): boolean =>
  model.model_id === identity.model_id && model.revision === identity.revision;

export const isOf = ({ key }: StoredRun, task: TaskKey): boolean =>
  jsonDigest(key) === jsonDigest(JSON.parse(JSON.stringify(task)));

/** `name` is a run's folder or its id. */
export async function namedRun(workspace: Workspace, name: string): Promise<StoredRun> {
  const run = await read(workspace, basename(resolve(name)));
  if (run) return run;
  throw new UserError(
    `Found no MCP episode ${quote(name, 200)} in ${workspace.path('runs')}; expected a folder there that has ${MARKER}, or its name. Check --workspace.`,
  );
}

/** The newest episode of this task and model that has no grade. */
export async function unfinishedRun(workspace: Workspace, key: TaskKey, model: OpenModel) {
  const found: StoredRun[] = [];
  for (const id of await readdir(workspace.path('runs')).catch(ifMissing([]))) {
    const run = existsSync(workspace.path('runs', id, 'results.json')) ? undefined : await read(workspace, id);
    if (run && isOf(run, key) && isOn(run, model)) found.push(run);
  }
  return found.toSorted((a, b) => a.opened_at.localeCompare(b.opened_at)).at(-1);
}

/** Keeps other processes out of a run until this one ends. It waits long enough for a killed holder's lock to expire. */
export function claimRun(workspace: Workspace, id: string): Promise<() => Promise<void>> {
  const message = `Another client is playing the episode ${id}. Close that one, or leave out --resume.`;
  return takeLock(workspace.path('runs', `${id}.lock`), { giveUp: { afterMs: 7000, message } });
}
