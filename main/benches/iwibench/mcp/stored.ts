// What makes a run folder one that can be taken up again: a marker file with its task and its model. An MCP client's
// episode, a person's and an agent's each have a marker of another name.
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
import type { Editor } from '../../../episode/editors/editor';
import type { OpenModel } from '../../../model/open';
import { runId } from '../run-folder';
import type { TaskKey } from '../task';
import { followPath, storedPath } from '../../../harness/workspace/stored-paths';
import type { Workspace } from '../../../harness/workspace/workspace';

const MARKER = 'mcp.json';
export const BY_HAND = 'by-hand.json';
export const BY_AGENT = 'agent.json';

const schema = z.object({
  key: z.custom<TaskKey>(isRecord),
  model: z.object({ model_id: z.string(), revision: z.string(), folder: z.string() }),
  opened_at: z.string(),
  /** An agent's settings as they were asked for, without its server, and its prices. */
  editor: z.custom<Pick<Editor, 'settings' | 'prices'>>(isRecord).optional(),
});

export type StoredRun = z.output<typeof schema> & { id: string };

export function markRun(
  workspace: Workspace,
  id: string,
  key: TaskKey,
  { identity, checkpoint }: OpenModel,
  marker = MARKER,
  editor?: StoredRun['editor'],
) {
  const model = { ...identity, folder: storedPath(workspace, checkpoint.folder) };
  return workspace.write({ key, model, opened_at: new Date().toISOString(), editor }, 'runs', id, marker);
}

export async function storedRun(workspace: Workspace, id: string, marker = MARKER): Promise<StoredRun | undefined> {
  const stored = runId.safeParse(id).success ? await workspace.read(schema, 'runs', id, marker) : undefined;
  return stored && { ...stored, model: { ...stored.model, folder: followPath(workspace, stored.model.folder) }, id };
}

export const isOn = ({ model }: StoredRun, { identity }: OpenModel): boolean =>
  model.model_id === identity.model_id && model.revision === identity.revision;

export function requireOn(run: StoredRun, model: OpenModel, what: string): void {
  const { model_id, folder } = run.model;
  if (!isOn(run, model))
    throw new UserError(
      `This ${what} is on ${model_id === 'local' ? folder : model_id}, and another model is open. Open that one again.`,
    );
}

export const isOf = ({ key }: StoredRun, task: TaskKey): boolean =>
  jsonDigest(key) === jsonDigest(JSON.parse(JSON.stringify(task)));

/** `name` is a run's folder or its id. */
export async function namedRun(workspace: Workspace, name: string): Promise<StoredRun> {
  const run = await storedRun(workspace, basename(resolve(name)));
  if (run) return run;
  throw new UserError(
    `Found no MCP episode ${quote(name, 200)} in ${workspace.path('runs')}; expected a folder there that has ${MARKER}, or its name. Check --workspace.`,
  );
}

/** The runs on this model that have no grade, oldest first. */
export async function unfinishedRuns(workspace: Workspace, model: OpenModel, marker = MARKER): Promise<StoredRun[]> {
  const found: StoredRun[] = [];
  for (const id of await readdir(workspace.path('runs')).catch(ifMissing([]))) {
    const has = (name: string): boolean => existsSync(workspace.path('runs', id, name));
    const run = has(marker) && !has('results.json') ? await storedRun(workspace, id, marker) : undefined;
    if (run && isOn(run, model)) found.push(run);
  }
  return found.toSorted((a, b) => a.opened_at.localeCompare(b.opened_at));
}

/** The newest of an MCP client's on this task. */
export const unfinishedRun = async (workspace: Workspace, key: TaskKey, model: OpenModel) =>
  (await unfinishedRuns(workspace, model)).findLast((run) => isOf(run, key));

/** Keeps other processes out of a run until this one ends. It waits long enough for a killed holder's lock to expire. */
export function claimRun(
  workspace: Workspace,
  id: string,
  message = `Another client is playing the episode ${id}. Close that one, or leave out --resume.`,
): Promise<() => Promise<void>> {
  return takeLock(workspace.path('runs', `${id}.lock`), { giveUp: { afterMs: 7000, message } });
}
