// The layout of huggingface_hub's cache, which we share: blobs/<hash>, refs/<branch>, snapshots/<commit>/<name>.
import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { mkdir, readFile, rm, stat, symlink } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { ifMissing, writeAtomic } from '../../common/files';
import { rename } from '../../common/rename';
import type { ModelIdentity } from '../checkpoint';

export const isCommit = (revision: string): boolean => /^[0-9a-f]{40}$/.test(revision);

/** The Hub id and commit of a snapshot folder, wherever its cache lies. */
export function snapshotIdentity(folder: string): ModelIdentity | undefined {
  const repo = /^models--(.+)$/.exec(basename(dirname(dirname(folder))));
  if (!repo || basename(dirname(folder)) !== 'snapshots' || !isCommit(basename(folder))) return undefined;
  return { model_id: repo[1]!.replace('--', '/'), revision: basename(folder) };
}

/** The name that the Hub gives a blob: SHA-256 for a large file, git's blob SHA-1 for a small one. */
export async function blobHash(
  path: string,
  isLarge: boolean,
  signal?: AbortSignal,
  onBytes?: (count: number) => void,
): Promise<string> {
  const hash = isLarge ? createHash('sha256') : createHash('sha1').update(`blob ${(await stat(path)).size}\0`);
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 22, signal })) {
    hash.update(chunk as Buffer);
    onBytes?.((chunk as Buffer).length);
  }
  return hash.digest('hex');
}

export type RepoKind = 'model' | 'dataset';

export class RepoCache {
  readonly root: string;

  constructor(
    cache: string,
    id: string,
    private readonly kind: RepoKind = 'model',
  ) {
    this.root = join(cache, `${kind}s--${id.replace('/', '--')}`);
  }

  /** A branch whose commit no server would name is kept apart, where other tools won't take it for a commit. */
  snapshot(revision: string): string {
    return isCommit(revision)
      ? join(this.root, 'snapshots', revision)
      : join(this.root, '.unpinned', encodeURIComponent(revision));
  }

  has(revision: string, name: string): boolean {
    return existsSync(join(this.snapshot(revision), name));
  }

  async commitOf(branch: string): Promise<string | undefined> {
    const commit = (await readFile(join(this.root, 'refs', branch), 'utf8').catch(ifMissing(''))).trim();
    return isCommit(commit) ? commit : undefined;
  }

  setCommit(branch: string, commit: string): Promise<void> {
    return writeAtomic(join(this.root, 'refs', branch), commit);
  }

  knownAbsent(revision: string, name: string): boolean {
    return existsSync(this.absenceMark(revision, name));
  }

  async markAbsent(revision: string, name: string): Promise<void> {
    // A wrong name or a missing right also gives 404s, and must leave no trace.
    if (this.kind === 'dataset' || this.has(revision, 'config.json'))
      await writeAtomic(this.absenceMark(revision, name), '');
  }

  blob(hash: string): string {
    return join(this.root, 'blobs', hash);
  }

  /** Where a file grows until it is whole. */
  partial(revision: string, name: string): string {
    return this.blob(`${encodeURIComponent(`${revision}-${name}`)}.incomplete`);
  }

  /** Shows a blob in a snapshot, by a link where the system allows one. */
  async publish(revision: string, name: string, hash: string): Promise<void> {
    const path = join(this.snapshot(revision), name);
    await mkdir(dirname(path), { recursive: true });
    await rm(path, { force: true });
    await symlink(relative(dirname(path), this.blob(hash)), path).catch(() => rename(this.blob(hash), path));
  }

  private absenceMark(revision: string, name: string): string {
    return join(this.root, '.no_exist', encodeURIComponent(revision), name);
  }
}
