// What lies in the workspace is stored by its path from there, so that the workspace can be moved or copied.
import { isAbsolute, join, relative, sep } from 'node:path';
import { isInside } from '../../common/files';
import type { Entry, Line } from './rollout';

export type Move = (path: string) => string;

/** `root` is the workspace's real path. */
export const toStored =
  (root: string): Move =>
  (path) =>
    isInside(root, path) ? ['.', ...relative(root, path).split(sep)].join('/') : path;

export const fromStored =
  (root: string): Move =>
  (path) =>
    !isAbsolute(path) && path.startsWith('./') ? join(root, ...path.split('/')) : path;

export const movedEntry = (entry: Entry, move: Move): Entry => ({
  ...entry,
  path: move(entry.path),
  parts: Object.fromEntries(
    Object.entries(entry.parts).map(([kind, part]: [string, string | Line]) => [
      kind,
      typeof part === 'string' ? move(part) : { ...part, path: move(part.path) },
    ]),
  ),
});
