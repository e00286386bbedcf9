// Locks between processes. A lock is an empty folder that its holder keeps touching, so a killed holder's expires.
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeFolder } from './durable';
import { codeOf, UserError } from './errors';
import { explainFileError } from './files';

export interface Waiting {
  /** How long a holder may be silent before its lock is taken. */
  staleMs?: number;
  /** Without it, the wait lasts as long as the holder does. */
  giveUp?: { afterMs: number; message: string };
  signal?: AbortSignal;
}

/** Gives the function that releases it. A suspended holder also loses its lock, which `sole-writer.ts` guards against. */
export async function takeLock(
  path: string,
  { staleMs = 5000, giveUp, signal }: Waiting = {},
): Promise<() => Promise<void>> {
  const { lock } = await import('proper-lockfile');
  const options = { lockfilePath: path, realpath: false, stale: staleMs, onCompromised: () => undefined };
  const started = performance.now();
  for (let pause = 5; ; pause = Math.min(1.5 * pause, 250)) {
    try {
      await makeFolder(dirname(path));
      const release = await lock(path, options);
      return () => release().catch(() => undefined);
    } catch (error) {
      if (codeOf(error) !== 'ELOCKED') throw explainFileError(error, `write in ${dirname(path)}`);
    }
    if (giveUp && performance.now() - started > giveUp.afterMs) throw new UserError(giveUp.message);
    await sleep(pause, undefined, { signal });
  }
}

export async function withLock<T>(path: string, waiting: Waiting, job: () => Promise<T>): Promise<T> {
  const release = await takeLock(path, waiting);
  try {
    return await job();
  } finally {
    await release();
  }
}
