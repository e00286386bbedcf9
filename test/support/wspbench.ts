import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Published tasks, answers and scores of WSPBench. Tests that need them are skipped without. */
export const WSPBENCH = resolve(process.env.WSPBENCH_DATA ?? join('..', 'shared', 'data', 'wspbench'));
export const HAS_WSPBENCH = existsSync(join(WSPBENCH, 'expected.json'));
