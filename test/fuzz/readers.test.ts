// Seeded and short under `npm test`. `npm run fuzz` gives each reader FUZZ_SECONDS, from FUZZ_SEED or a new one.
import { randomInt } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as edits from './edits';
import { cpuSeconds, holds } from './property';
import * as records from './records';
import * as tensors from './tensors';

const IS_LONG = process.env.npm_lifecycle_event === 'fuzz';
const SECONDS = IS_LONG ? Number(process.env.FUZZ_SECONDS ?? 120) : 0;
const SEED = IS_LONG ? Number(process.env.FUZZ_SEED ?? randomInt(2 ** 30)) : 1;
/** A case that takes longer has found something quadratic. Only the long run is timed. */
const MAX_CASE_SECONDS = IS_LONG ? 5 : Infinity;

const READERS = { ...tensors, ...edits, ...records };
const CASES = { traces: 30, readouts: 30, banks: 30, lessons: 100, csv: 60 };

test.each(Object.keys(READERS))(
  '%s: read, or refused in one line',
  { timeout: 1000 * (120 + 2 * SECONDS) },
  async (name) => {
    const [start, counts] = [performance.now(), { read: 0, refused: 0 }];
    const property = fc.asyncProperty(READERS[name].inputs, async (input) => {
      const before = cpuSeconds();
      counts[(await holds(READERS[name], input)) ? 'read' : 'refused']++;
      if (cpuSeconds() - before > MAX_CASE_SECONDS) throw new Error('This case is too slow.');
    });
    // Before the work, so that a hang can be repeated.
    if (IS_LONG) console.log(`${name}: FUZZ_SEED=${SEED}`);
    let seed = SEED;
    do await fc.assert(property, { seed: seed++, numRuns: CASES[name] ?? 200, endOnFailure: true });
    while (performance.now() - start < 1000 * SECONDS);
    if (IS_LONG) console.log(`${name}: ${counts.read} read, ${counts.refused} refused`);
    // Inputs that all fail a first check would test nothing.
    expect(counts.read).toBeGreaterThan(counts.refused / 100);
  },
);
