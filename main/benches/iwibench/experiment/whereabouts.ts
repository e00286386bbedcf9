// Which workspace holds an experiment's run folders. Either of the two may have been moved or copied.
import { existsSync } from 'node:fs';
import { dirname, join, resolve, win32 } from 'node:path';
import { UserError } from '../../../common/errors';
import { plural } from '../../../common/text';
import { storedPath } from '../../../harness/workspace/stored-paths';
import { defaultWorkspace, isWorkspace, type Workspace } from '../../../harness/workspace/workspace';
import type { ExperimentRecord } from './record';

const hasAnyRun = (root: string, { episodes }: ExperimentRecord): boolean =>
  episodes.some(({ run }) => existsSync(join(root, 'runs', run)));

const workspaceAround = (path: string): string | undefined =>
  isWorkspace(path) ? path : dirname(path) === path ? undefined : workspaceAround(dirname(path));

/** For a command without `--workspace`. The one around the folder comes first, since a copy must leave its original alone. */
export function workspaceOf(folder: string, record: ExperimentRecord): string {
  const around = workspaceAround(resolve(folder));
  const roots = [around, process.env.INTRAWEIGHT_WORKSPACE, record.workspace, defaultWorkspace()];
  return resolve(roots.find((root) => root && hasAnyRun(root, record)) ?? around ?? record.workspace);
}

/** Its options, with each file that was in its workspace found in the one at `root`. */
export function optionsIn(root: string, { options, workspace }: ExperimentRecord): Record<string, unknown> {
  const moved = (value: unknown): unknown =>
    typeof value === 'string' && value.startsWith(workspace) && /^([/\\]|$)/.test(value.slice(workspace.length))
      ? join(root, ...value.slice(workspace.length).split(/[/\\]/))
      : value;
  return Object.fromEntries(Object.entries(options).map(([name, value]) => [name, moved(value)]));
}

/** Spells a file of the workspace as `optionsIn` will look for it, also if it was named through a link. */
export function spelledIn(workspace: Workspace, value: unknown): unknown {
  if (typeof value !== 'string' || !win32.isAbsolute(value)) return value;
  return resolve(workspace.root, storedPath(workspace, value));
}

/** Going on without an episode's run folder would play it again. An episode that is still in a queue has none yet. */
export function requireRuns(folder: string, record: ExperimentRecord, root: string, hasQueue: boolean): void {
  const { episodes, workspace } = record;
  const lost = episodes.filter(
    ({ run, state }) => state === 'scored' && !existsSync(join(root, 'runs', run, 'results.json')),
  );
  const hasBegun = episodes.some(({ state }) => (state ? state !== 'queued' : !hasQueue));
  if (!hasAnyRun(root, record) && (hasBegun || !isWorkspace(root)))
    throw new UserError(
      `Found none of the run folders of ${folder} in ${root}; they were last in ${workspace}. Name the workspace that has them with --workspace, or start again with --fresh or another --out.`,
    );
  if (lost.length > 0)
    throw new UserError(
      `${root} lacks the results of ${plural(lost.length, 'scored episode')} of ${folder}, such as runs/${lost[0]!.run}. Name the workspace that has them with --workspace, or put them back. To play one again, take it out of experiment.json.`,
    );
}
