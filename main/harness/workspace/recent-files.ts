// The files and folders that the user has opened or saved. They stay open to the host after a restart.
import { z } from 'zod';
import { followPath, storedPath, wholePath } from './stored-paths';
import type { Workspace } from './workspace';

const FILE = 'recent.json';
const MOST = 100;

const entrySchema = z.object({
  path: z.string(),
  kind: z.enum(['model', 'script', 'patch', 'rollout', 'task', 'circuit', 'lesson']),
  opened_at: z.string(),
});

export type RecentFile = z.output<typeof entrySchema>;

/** With `relative`, a file of the workspace has a relative path. Version 0.1.0 stored them all whole. */
const listSchema = z.array(entrySchema.extend({ relative: z.boolean().optional() }));

/** Newest first. The list is a convenience, so a damaged one counts as empty. */
export async function recentFiles(workspace: Workspace): Promise<RecentFile[]> {
  const stored = (await workspace.read(listSchema, FILE).catch(() => undefined)) ?? [];
  return stored.map(({ relative, ...entry }) => ({
    ...entry,
    path: (relative ? wholePath : followPath)(workspace, entry.path),
  }));
}

export const addRecentFile = (workspace: Workspace, path: string, kind: RecentFile['kind']): Promise<void> =>
  workspace.exclusively(FILE, async () => {
    const others = (await recentFiles(workspace)).filter((entry) => entry.path !== path);
    const entries = [{ path, kind, opened_at: new Date().toISOString() }, ...others].slice(0, MOST);
    await workspace.write(
      entries.map((entry) => ({ ...entry, path: storedPath(workspace, entry.path), relative: true })),
      FILE,
    );
  });
