// What the benchmarks of the engine share.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { fixture, scratchFile } from './files';
import { lacksPython, PYTHON } from './python';

export const NOT_RUN = { seconds: NaN, whole: NaN, gflops: NaN, answers: [] };

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const peakOf = (pid) =>
  process.platform === 'linux'
    ? 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1])
    : NaN;

export async function timed(job) {
  const started = performance.now();
  const result = await job();
  return { result, seconds: (performance.now() - started) / 1000 };
}

/** `whole` includes the start of its process. A peer that isn't installed gives NaN. */
export async function peer(modules, job) {
  if (lacksPython(...modules)) return NOT_RUN;
  const args = [fixture('..', 'oracle', 'peers.py'), scratchFile('job.json', JSON.stringify(job))];
  const { result, seconds } = await timed(() => promisify(execFile)(PYTHON, args, { maxBuffer: 1e8 }));
  return { ...JSON.parse(result.stdout), whole: seconds };
}

/** A table of ratios, each with its goal. */
export function ratios() {
  const rows = [];
  const note = (work, ours, against, theirs, ratio, goal = '') => {
    const bound = Number(goal.slice(2));
    const holds = goal.startsWith('≥') ? ratio >= bound : ratio <= bound;
    const met = Number.isNaN(ratio) ? 'not run' : !goal ? '' : holds ? 'yes' : 'NO';
    const short = (value) => Number(value.toPrecision(3));
    rows.push({ work, ours: short(ours), against, theirs: short(theirs), ratio: short(ratio), goal, met });
  };
  return {
    rows,
    faster: (work, ours, against, theirs, goal?) => note(work, ours, against, theirs, theirs / ours, goal),
    within: (work, ours, against, theirs, goal?) => note(work, ours, against, theirs, ours / theirs, goal),
  };
}
