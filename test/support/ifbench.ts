import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { PACKAGE_ROOT } from '../../main/common/package';

/** IFBench's own prompts and verdicts, which this repository doesn't hold. */
export const IFBENCH_DATA = resolve(PACKAGE_ROOT, process.env.IFBENCH_DATA ?? '../shared/data/ifbench');
export const HAS_IFBENCH_DATA = existsSync(join(IFBENCH_DATA, 'vectors.jsonl'));

export const ifbenchLines = (name) =>
  readFileSync(join(IFBENCH_DATA, name), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
