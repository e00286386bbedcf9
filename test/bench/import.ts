// How long 3,000 rollouts take to import and to list, and how long the event loop is ever held.
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { expect, test } from 'vitest';
import { Library } from '../../main/review/rollouts/library';
import { Workspace } from '../../main/harness/workspace/workspace';
import { scratch, scratchFile } from '../support/files';
import { originalRollout, patchBytes, writeDataset, writeFiles, zipOf } from '../support/original-rollouts';

const COUNT = 3000;

async function timed(name, job) {
  const delay = monitorEventLoopDelay({ resolution: 5 });
  const start = performance.now();
  delay.enable();
  const count = await job();
  const seconds = (performance.now() - start) / 1000;
  await new Promise((resolve) => setTimeout(resolve, 20));
  delay.disable();
  console.log(`${name}: ${seconds.toFixed(2)} s, longest pause ${Math.round(delay.max / 1e6)} ms`);
  return count;
}

test('import', { timeout: 900_000 }, async () => {
  const [dataset, root, own] = [scratch(), scratch(), scratch()];
  const claim = 'A long reply. '.repeat(7000);
  const rollouts = Array.from({ length: COUNT }, (_, n) => originalRollout(n, { claim, patch: patchBytes(n, 10_000) }));
  writeDataset(dataset, rollouts);
  for (const { session_id, session } of rollouts.splice(0)) writeFiles(join(own, 'runs', session_id), session);
  const zip = scratchFile('dataset.zip', zipOf(dataset));
  const open = async (folder) => new Library(await Workspace.open(folder));
  const listed = async (library) => (await library.entries()).length;

  expect(await timed('a folder', async () => (await (await open(root)).add(dataset)).count)).toBe(COUNT);
  expect(await timed('the list after a restart', async () => listed(await open(root)))).toBe(COUNT);
  expect(await timed('a zip', async () => (await (await open(scratch())).add(zip)).count)).toBe(COUNT);
  const library = await open(own);
  expect(await timed('own runs, the first time', () => listed(library))).toBe(COUNT);
  expect(await timed('own runs, again', () => listed(library))).toBe(COUNT);
  expect(await timed('own runs after a restart', async () => listed(await open(own)))).toBe(COUNT);
});
