import { existsSync } from 'node:fs';
import { mkdir, open, realpath, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lock } from 'proper-lockfile';
import type { Response } from 'undici';
import { codeOf, isAbort, UserError } from '../../common/errors';
import { explainFileError, ifMissing } from '../../common/files';
import type { Work } from '../../common/work';
import { rename } from '../../common/rename';
import { KnownHashes } from '../known-hashes';
import { blobHash, isCommit, type RepoCache } from './cache';
import { type HubClient, HubUnreachable, type Listed, RateLimited } from './client';

/** Failures in a row that bring no new bytes. */
const MAX_STALLS = 3;

const sizeOnDisk = async (path: string): Promise<number> => (await stat(path).catch(ifMissing({ size: 0 }))).size;

/** Fetches the files of one revision into the cache. */
export class Downloader {
  constructor(
    private readonly client: HubClient,
    private readonly cache: RepoCache,
    private readonly revision: string,
    private readonly work: Work,
  ) {}

  /** False when the repository has no such file. `label` is what progress calls it. */
  async fetch(name: string, listed: Listed | undefined, label: string): Promise<boolean> {
    const { cache, revision } = this;
    const partial = cache.partial(revision, name);
    try {
      // Ask before touching the disk, so that a refusal changes nothing.
      if (!existsSync(cache.root) && !(await this.exists(name))) return false;
      const unlock = await this.lock(partial, label);
      try {
        if (cache.has(revision, name)) return true;
        if (listed?.hash && (await this.isSound(listed.hash))) {
          await cache.publish(revision, name, listed.hash);
          return true;
        }
        // A branch may have moved, so only a file whose content is certain is resumed.
        if (!isCommit(revision) && !listed?.hash) await rm(partial, { force: true });
        if (!(await this.transferWithRetries(name, partial, label))) return false;
        await this.store(name, partial, await this.verify(name, partial, listed?.hash));
        return true;
      } finally {
        await unlock();
      }
    } catch (error) {
      throw explainFileError(error, `write to the Hugging Face cache at ${cache.root}`);
    }
  }

  /** Whether the cache has a blob, and it has not been written to through a snapshot's link. */
  private async isSound(hash: string): Promise<boolean> {
    const blob = this.cache.blob(hash);
    return existsSync(blob) && (await blobHash(blob, hash.length === 64, this.work.signal)) === hash;
  }

  private async store(name: string, partial: string, hash: string): Promise<void> {
    const { cache, revision } = this;
    const path = join(cache.snapshot(revision), name);
    if (!existsSync(cache.blob(hash)) || (await this.isSound(hash))) {
      await rename(partial, cache.blob(hash));
      await cache.publish(revision, name, hash);
    } else {
      // That blob holds someone's edit, which must not be lost.
      await mkdir(dirname(path), { recursive: true });
      await rename(partial, path);
    }
    await new KnownHashes(this.client.settings.hashes).keepBlob(await realpath(path), hash);
  }

  private async exists(name: string): Promise<boolean> {
    const response = await this.client.open(this.revision, name, 0);
    await response?.body?.cancel();
    return response !== undefined;
  }

  private async lock(path: string, label: string): Promise<() => Promise<void>> {
    await mkdir(dirname(path), { recursive: true });
    for (;;) {
      try {
        // After a long sleep the lock may have been taken over; the hash check catches any harm.
        const unlock = await lock(path, { realpath: false, stale: 10_000, onCompromised: () => undefined });
        return () => unlock().catch(() => undefined);
      } catch (error) {
        if (codeOf(error) !== 'ELOCKED') throw error;
        this.work.onProgress?.({ label: `Waiting for another download of ${label}` });
        await sleep(300, undefined, { signal: this.work.signal });
      }
    }
  }

  private async transferWithRetries(name: string, partial: string, label: string): Promise<boolean> {
    for (let stalls = 0, furthest = 0; ;) {
      const from = await sizeOnDisk(partial);
      try {
        const response = await this.client.open(this.revision, name, from);
        if (response) await this.save(response, partial, response.status === 206 ? from : 0, label);
        return response !== undefined;
      } catch (error) {
        const reached = await sizeOnDisk(partial);
        stalls = reached > furthest ? 0 : stalls + 1;
        furthest = Math.max(furthest, reached);
        if (!(error instanceof HubUnreachable) || error instanceof RateLimited || stalls >= MAX_STALLS) throw error;
        await sleep(500 * stalls, undefined, { signal: this.work.signal });
      }
    }
  }

  private async save(response: Response, partial: string, from: number, label: string): Promise<void> {
    const length = response.headers.get('content-length');
    const total = length === null ? undefined : from + Number(length);
    const file = await open(partial, from > 0 ? 'a' : 'w');
    try {
      const reader = response.body?.getReader();
      for (let done = from; ;) {
        const chunk = await reader?.read().catch((error: unknown) => {
          throw isAbort(error) ? error : new HubUnreachable(this.client.settings.endpoint, error);
        });
        if (!chunk?.value) break;
        await file.appendFile(chunk.value as Uint8Array);
        done += (chunk.value as Uint8Array).length;
        this.work.onProgress?.({ label: `Fetching ${label}`, done, total, unit: 'bytes' });
      }
      await file.sync();
    } finally {
      await file.close();
    }
  }

  private async verify(name: string, partial: string, expected: string | undefined): Promise<string> {
    const hash = await blobHash(partial, expected ? expected.length === 64 : name.endsWith('.safetensors'));
    if (!expected || hash === expected) return hash;
    await rm(partial);
    throw new UserError(
      `${name} arrived damaged: its hash is ${hash.slice(0, 12)}, and the Hub lists ${expected.slice(0, 12)}. Try again.`,
    );
  }
}
