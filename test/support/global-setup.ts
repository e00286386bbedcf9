import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';

/** Child processes run from `out/`, so it must be current. Every scratch file goes under one folder. */
export default function setup({ config }) {
  execFileSync(process.execPath, ['scripts/prepare.js'], { stdio: 'inherit' });
  const scratch = mkdtempSync(join(tmpdir(), 'intraweight-test-'));
  process.env.INTRAWEIGHT_TEST_SCRATCH = scratch;
  process.env.INTRAWEIGHT_WORKSPACE = join(scratch, 'workspace');
  process.env.HF_ASSETS_CACHE ??= join(scratch, 'assets');
  // Models that each took every core would only slow each other.
  if (config.maxWorkers > 1)
    process.env.INTRAWEIGHT_THREADS ??= String(Math.ceil(availableParallelism() / config.maxWorkers));
  return () => rmSync(scratch, { recursive: true, force: true });
}
