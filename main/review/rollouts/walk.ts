// The files of a folder tree, a folder at a time.
import { readdir, realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../common/errors';
import { at } from '../../common/fields';
import { explainFileError, isInside } from '../../common/files';
import { readObjects } from './objects';

export interface Walk {
  /** No link is followed out of it. */
  within: string;
  /** A folder to stay out of. */
  except?: string;
  problems: string[];
  signal?: AbortSignal;
}

const isSkipped = (name: string): boolean => name.startsWith('.') || name === 'node_modules' || name === '__MACOSX';

/** The rest of a workspace is caches, and copies of what was imported. */
const WORKSPACE_FOLDERS = ['runs', 'experiments', 'labels'];

const isWorkspace = (marker: string): Promise<boolean> =>
  readObjects(marker, []).then(
    ([value]) => at(value, 'format') === 'intraweight.workspace',
    () => false,
  );

/** In the Hub's cache, every file of a snapshot is a link into its repository's own store. */
function blobsOf(link: string): string | undefined {
  const repository = /^(.*[/\\]datasets--[^/\\]+)[/\\]snapshots[/\\]/.exec(link)?.[1];
  return repository && join(repository, 'blobs');
}

/** Whether a link leads to a file that may be read. A folder inside is reached without its link. */
export async function isFollowed(link: string, { within, problems }: Walk): Promise<boolean> {
  const target = await realpath(link).catch(() => undefined);
  if (target && (isInside(within, target) || dirname(target) === blobsOf(link))) return (await stat(target)).isFile();
  problems.push(
    `${link} is a link ${target ? 'out of what was opened' : 'to nothing'}, so it was left out. Put a copy in its place.`,
  );
  return false;
}

export async function* foldersUnder(folder: string, walk: Walk): AsyncGenerator<string[]> {
  walk.signal?.throwIfAborted();
  const found = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    walk.problems.push(messageOf(explainFileError(error, `read ${folder}`)));
    return [];
  });
  const items = found.filter(({ name }) => !isSkipped(name)).toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const files: string[] = [];
  for (const item of items) {
    const path = join(folder, item.name);
    if (item.isFile() || (item.isSymbolicLink() && (await isFollowed(path, walk)))) files.push(path);
  }
  if (files.length > 0) yield files;
  const marker = join(folder, 'workspace.json');
  const only = files.includes(marker) && (await isWorkspace(marker)) ? WORKSPACE_FOLDERS : undefined;
  for (const item of items) {
    const path = join(folder, item.name);
    if (item.isDirectory() && path !== walk.except && (only?.includes(item.name) ?? true))
      yield* foldersUnder(path, walk);
  }
}
