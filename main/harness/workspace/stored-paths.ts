// How a stored file names another, so that both are still found after the workspace is moved or copied.
import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, join, relative, sep, win32 } from 'node:path';
import { isInside } from '../../common/files';
import { isWorkspace, type Workspace } from './workspace';

const realRoot = ({ root }: Workspace): string => (existsSync(root) ? realpathSync(root) : root);

/** A path inside the workspace becomes relative to it, with `/` on every system. Any other is kept. */
export function storedPath(workspace: Workspace, path: string): string {
  const root = [workspace.root, realRoot(workspace)].find((one) => isAbsolute(path) && isInside(one, path));
  return root === undefined ? path : relative(root, path).replaceAll(sep, '/') || '.';
}

/** The reverse of `storedPath`. */
export const wholePath = (workspace: Workspace, stored: string): string =>
  win32.isAbsolute(stored) ? stored : join(realRoot(workspace), stored);

/**
 * Where a path is today that was stored whole, with no word of where the workspace then was. It is this workspace's if
 * its ending exists here, and it either leads nowhere or leads into another workspace, of which this is a copy.
 */
export function followPath(workspace: Workspace, path: string): string {
  if (!win32.isAbsolute(path)) return wholePath(workspace, path);
  const exists = existsSync(path);
  if (exists && storedPath(workspace, path) !== path) return path;
  for (const { index } of path.matchAll(/[/\\](?=[^/\\])/g)) {
    const here = join(realRoot(workspace), ...path.slice(index).split(/[/\\]/));
    if (existsSync(here) && (!exists || isWorkspace(path.slice(0, index + 1)))) return here;
  }
  return path;
}
