import { rename as renameOnce } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from './errors';

const WAITS_MS = [10, 20, 50, 100, 200, 400, 800, 1600];

/** Windows refuses a rename while a reader or a virus scanner has either side open, which is seldom for long. */
export async function rename(from: string, to: string, platform = process.platform, once = renameOnce): Promise<void> {
  for (const wait of platform === 'win32' ? WAITS_MS : []) {
    try {
      return await once(from, to);
    } catch (error) {
      if (!['EPERM', 'EACCES', 'EBUSY'].includes(codeOf(error) ?? '')) throw error;
      await sleep(wait);
    }
  }
  return once(from, to);
}
