// The rule on failures, batches and progress, which all long jobs share.
import { expect, test } from 'vitest';
import { DiskFull, ExecutionError } from '../../main/common/errors';
import { TakenOver } from '../../main/common/sole-writer';
import { ProviderError } from '../../main/harness/llm/failure';
import { SpendLimitReached } from '../../main/harness/llm/spend';
import { ResumableJob } from '../../main/harness/resumable/job';

const ITEMS = Array.from({ length: 12 }, (_, i) => i);
const provider = (kind) => new ProviderError('No.', kind);
const CRASH = new ExecutionError('The engine ended.');

/** `errorAt` gives the error that an item fails with, if it fails. */
async function play(errorAt, { concurrency = 1, work = {}, ...plan } = {}) {
  const [job, tried] = [new ResumableJob({ concurrency }, work), []];
  async function perform(batch) {
    tried.push(batch);
    const error = await errorAt(batch[0]);
    if (error) throw error;
  }
  await job.run({ items: ITEMS, isDone: () => false, label: (active) => active.join(), perform, ...plan });
  return { job, tried };
}

test.each([
  ['an empty account', provider('quota'), 1],
  ['a wrong key', provider('access'), 1],
  ['the limit on spending', new SpendLimitReached('No.'), 1],
  ['a full disk behind another error', new ExecutionError('No.', { cause: new DiskFull('No.') }), 1],
  ['a file that was taken over', new TakenOver('a'), 1],
  ['a server that is down', provider('unavailable'), 5],
  ['replies that are all blocked', provider('content_filter'), 5],
  ['a failure of ours', CRASH, 5],
])('%s stops a job', async (_, error, count) => {
  const { job, tried } = await play(() => error);
  expect(tried).toHaveLength(count);
  expect(() => job.throwIfBroken()).toThrow(error.message);
});

test('a success starts the count again, and excuses any number of blocked replies, also after a resume', async () => {
  const blocked = (i) => i > 0 && provider('content_filter');
  const runs = [
    await play((i) => i % 5 !== 4 && provider('unavailable')),
    await play(blocked),
    await play(blocked, { isDone: (i) => i === 0 }),
  ];
  expect(runs.map(({ tried, job }) => [tried.length, job.failures.length, job.throwIfBroken()])).toEqual([
    [12, 10, undefined],
    [12, 11, undefined],
    [11, 11, undefined],
  ]);
});

test('one failure of ours leaves the other items to be done, and outranks the other reasons', async () => {
  const { job, tried } = await play((i) => ({ 1: provider('refused'), 2: CRASH, 9: new SpendLimitReached('No.') })[i]);
  expect([tried.length, job.obstacle]).toEqual([10, CRASH]);
  expect(() => job.throwIfBroken()).toThrow(CRASH);
});

test('a cancelled job starts nothing more, and waits for what is in progress', async () => {
  const [controller, ended] = [new AbortController(), []];
  async function errorAt(i) {
    if (i === 1) return controller.abort();
    await new Promise((resolve) => setImmediate(resolve));
    ended.push(i);
  }
  const { job, tried } = await play(errorAt, { concurrency: 2, work: { signal: controller.signal } });
  expect([tried, ended]).toEqual([[[0], [1]], [0]]);
  expect(() => job.throwIfBroken()).toThrow(/abort/);
});

test('only what is left is put in batches, and progress counts from what was done before', async () => {
  const shown = new Set();
  const { tried } = await play(() => undefined, {
    isDone: (i) => i < 7,
    sizeOf: () => 10,
    batchesOf: (waiting) => [waiting.slice(0, 3), waiting.slice(3)],
    work: { onProgress: ({ label, done, total }) => shown.add(`${label}: ${done} of ${total}`) },
  });
  expect(tried.map(String)).toEqual(['7,8,9', '10,11']);
  expect([...shown]).toEqual(['7,8,9: 70 of 120', '7,8,9: 100 of 120', '10,11: 100 of 120', '10,11: 120 of 120']);
});
