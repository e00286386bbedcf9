// A small disk of a test's own. Mounting one takes root, on Linux.
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratch } from './files';

const PAGE = 4096;

/** Skips the test where it can't have one. */
export function smallDisk({ skip }) {
  const root = scratch();
  const { status } = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=32m', 'tmpfs', root]);
  skip(status !== 0, "a tmpfs can't be mounted here");
  onTestFinished(() => void execFileSync('umount', ['--lazy', root]));
  const ballast = join(root, 'ballast');
  return {
    root,
    /** Takes all but so many pages. */
    fill(pages = 0) {
      const { bavail, bsize } = statfsSync(root);
      try {
        appendFileSync(ballast, Buffer.alloc(Math.max(0, bavail * bsize - pages * PAGE)));
      } catch (error) {
        // Another writer took some first.
        if (error.code !== 'ENOSPC') throw error;
      }
    },
    free: () => rmSync(ballast, { force: true }),
  };
}
