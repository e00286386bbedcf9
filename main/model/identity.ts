// What a checkpoint is called in patches, scores and cache keys: a Hub commit if it still has that commit's content, and
// otherwise a hash of what it has.
import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { readdir, readlink, realpath, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { jsonDigest } from '../common/hash';
import type { Work } from '../common/work';
import type { Checkpoint, ModelIdentity } from './checkpoint';
import { blobHash, snapshotIdentity } from './hub/cache';
import type { KnownHashes } from './known-hashes';

export interface Identified {
  identity: ModelIdentity;
  /** A hash of all that it was read from. It tells apart even what an identity can't, such as a snapshot that lacks a file. */
  content: string;
}

const SHOWN_FROM_BYTES = 16e6;

/** Hears how many bytes have been hashed. */
type Counter = (bytes: number) => void;

async function counterOf(paths: readonly string[], { onProgress }: Work): Promise<Counter> {
  const total = (await Promise.all(paths.map((path) => stat(path)))).reduce((sum, { size }) => sum + size, 0);
  let done = 0;
  return (bytes) => {
    done = Math.min(total, done + bytes);
    if (total > SHOWN_FROM_BYTES) onProgress?.({ label: 'Identifying the checkpoint', done, total, unit: 'bytes' });
  };
}

/** It survives moving or renaming the folder. Patch files hold it, so the files that it covers are fixed. */
async function folderHash(files: readonly string[], work: Work): Promise<string> {
  const [hash, count] = [createHash('sha256'), await counterOf(files, work)];
  for (const path of files) {
    hash.update(`${basename(path)}\0${(await stat(path)).size}\0`);
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 22, signal: work.signal })) {
      hash.update(chunk as Buffer);
      count((chunk as Buffer).length);
    }
  }
  return hash.digest('hex');
}

const isHash = (name: string): boolean => /^[0-9a-f]{40}([0-9a-f]{24})?$/.test(name);
const namesIn = (folder: string): Promise<string[]> => readdir(folder, { recursive: true }).catch(() => []);

/** The blobs of a repository that none of its snapshots links to. A file that was put in a link's place leaves one. */
async function looseBlobs(repo: string): Promise<string[]> {
  const snapshots = join(repo, 'snapshots');
  const targets = await Promise.all(
    (await namesIn(snapshots)).map((name) => readlink(join(snapshots, name)).catch(() => '')),
  );
  const linked = new Set(targets.map((target) => basename(target)));
  return (await namesIn(join(repo, 'blobs'))).filter((name) => isHash(name) && !linked.has(name));
}

/** Where no link is allowed, or a cache was copied without its links, every file is a plain one and no blob is left over. */
const isLinkless = async (repo: string, targets: readonly (string | undefined)[]): Promise<boolean> =>
  !targets.some(Boolean) && (await looseBlobs(repo)).length === 0;

/** Whether a snapshot's file is a download. `target` is where it links to, and `hashOf` gives its name as a blob. */
async function isDownload(
  repo: string,
  target: string | undefined,
  hashOf: (isLarge: boolean) => Promise<string>,
): Promise<boolean> {
  const blob = /[/\\]blobs[/\\]([^/\\]+)$/.exec(target ?? '')?.[1];
  // Some mirrors name a blob by something other than its hash.
  if (blob !== undefined) return !isHash(blob) || (await hashOf(blob.length === 64)) === blob;
  for (const isLarge of [true, false]) if (existsSync(join(repo, 'blobs', await hashOf(isLarge)))) return true;
  return false;
}

/** The hash of each of a snapshot's files. Nothing, if one is not what was downloaded. */
async function unchangedSnapshot(
  { folder, files, weightFiles, sideFiles }: Checkpoint,
  known: KnownHashes,
  work: Work,
): Promise<Record<string, string> | undefined> {
  const repo = join(folder, '..', '..');
  const has = (name: string): boolean => existsSync(join(folder, name));
  const names = [...files.map((path) => basename(path)), ...sideFiles.filter(has)];
  const targets = await Promise.all(names.map((name) => readlink(join(folder, name)).catch(() => undefined)));
  const isPlain = await isLinkless(repo, targets.slice(0, files.length));
  const count = await counterOf(files, work);
  const hashes: Record<string, string> = {};
  for (const [i, name] of names.entries()) {
    const path = await realpath(join(folder, name));
    const hashOf = (isLarge: boolean): Promise<string> =>
      known.ofBlob(path, isLarge, () => blobHash(path, isLarge, work.signal, count));
    const isWeights = weightFiles.includes(name);
    const hash = (hashes[name] = await hashOf(isWeights));
    if (isPlain && targets[i] === undefined) continue;
    if (!(await isDownload(repo, targets[i], async (isLarge) => (isLarge === isWeights ? hash : hashOf(isLarge)))))
      return undefined;
  }
  // The rest shows only against the first look: a plain file edited, a link led to another blob, or a file removed.
  const first = (await known.read(z.record(z.string(), z.string()), folder)) ?? {};
  if (Object.entries(first).some(([name, hash]) => (name in hashes ? hashes[name] !== hash : !has(name))))
    return undefined;
  if (names.some((name) => !(name in first))) await known.write({ ...first, ...hashes }, folder);
  return hashes;
}

/** `sideEffect` is the tokenizer's. */
export async function identify(
  checkpoint: Checkpoint,
  sideEffect: string | undefined,
  known: KnownHashes,
  work: Work,
): Promise<Identified> {
  const side = sideEffect === undefined ? {} : { side_files_sha256: sideEffect };
  const commit = snapshotIdentity(checkpoint.folder);
  const hashes = commit && (await unchangedSnapshot(checkpoint, known, work));
  if (hashes) return { identity: { ...commit, ...side }, content: jsonDigest(hashes) };
  const { files, tensors } = checkpoint;
  const hash = await known.ofFiles(files, 'folder', () => folderHash(files, work));
  // Where two shards hold a tensor, the index decides which is read.
  const content = jsonDigest([hash, tensors.map((tensor) => checkpoint.locate(tensor).file)]);
  return { identity: { model_id: 'local', revision: `sha256:${hash}`, ...side }, content };
}
