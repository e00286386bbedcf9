// Which tasks' private items this workspace has been shown. A later grade of such a task says so.
import { existsSync } from 'node:fs';
import { sha256 } from '../../common/hash';
import type { Workspace } from './workspace';

const pathOf = (taskId: string): string[] => ['seen', `${sha256(taskId).slice(0, 32)}.json`];

export const hasSeen = (workspace: Workspace, taskId: string): boolean => existsSync(workspace.path(...pathOf(taskId)));

export async function markSeen(workspace: Workspace, taskId: string): Promise<void> {
  if (!hasSeen(workspace, taskId))
    await workspace.write({ task: taskId, first_shown: new Date().toISOString() }, ...pathOf(taskId));
}
