// The files and folders that the user has opened or saved. They stay open to the host after a restart.
import { z } from 'zod';
import type { Workspace } from './workspace';

const FILE = 'recent.json';
const MOST = 100;

const entrySchema = z.object({
  path: z.string(),
  kind: z.enum(['model', 'script', 'patch', 'rollout', 'task', 'circuit', 'lesson']),
  opened_at: z.string(),
});

export type RecentFile = z.output<typeof entrySchema>;

/** Newest first. The list is a convenience, so a damaged one counts as empty. */
export const recentFiles = async (workspace: Workspace): Promise<RecentFile[]> =>
  (await workspace.read(z.array(entrySchema), FILE).catch(() => undefined)) ?? [];

export const addRecentFile = (workspace: Workspace, path: string, kind: RecentFile['kind']): Promise<void> =>
  workspace.exclusively(FILE, async () => {
    const others = (await recentFiles(workspace)).filter((entry) => entry.path !== path);
    await workspace.write([{ path, kind, opened_at: new Date().toISOString() }, ...others].slice(0, MOST), FILE);
  });
