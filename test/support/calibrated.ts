import { join } from 'node:path';
import { lock } from 'proper-lockfile';
import { cliJson } from './cli';
import { SMALL_MODEL } from './models';

/** Calibrates the first alias task on the small model once, for all the test files that run at a time. Returns the cache. */
export async function calibrateOnce() {
  const workspace = process.env.INTRAWEIGHT_WORKSPACE;
  const retries = { retries: 600, factor: 1, minTimeout: 1000 };
  const unlock = await lock(`${workspace}-calibration`, { realpath: false, stale: 60_000, retries });
  try {
    await cliJson(['calibrate', '--model', SMALL_MODEL, '--family', 'alias_acquisition', '--seeds', '0']);
  } finally {
    await unlock();
  }
  return join(workspace, 'cache');
}
