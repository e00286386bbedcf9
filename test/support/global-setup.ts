import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Child processes run from `out/`, so it must be current. Every scratch file goes under one folder. */
export default function setup() {
  execFileSync(process.execPath, ['scripts/prepare.js'], { stdio: 'inherit' });
  const scratch = mkdtempSync(join(tmpdir(), 'intraweight-test-'));
  process.env.INTRAWEIGHT_TEST_SCRATCH = scratch;
  process.env.INTRAWEIGHT_WORKSPACE = join(scratch, 'workspace');
  return () => rmSync(scratch, { recursive: true, force: true });
}
