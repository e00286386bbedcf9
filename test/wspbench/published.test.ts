import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readTaskFolder, taskFoldersIn } from '../../main/benches/wspbench/folder';
import { grade } from '../../main/benches/wspbench/grade';
import { promptOf } from '../../main/benches/wspbench/prompt';
import { readJson } from '../support/files';
import { HAS_WSPBENCH, WSPBENCH } from '../support/wspbench';

const expected = HAS_WSPBENCH ? readJson(WSPBENCH, 'expected.json') : {};
const open = (id) => readTaskFolder(join(WSPBENCH, 'dev', id));

describe.skipIf(!HAS_WSPBENCH)("WSPBench's published tasks", () => {
  const scores = Object.entries(expected).flatMap(([id, { scores: all }]) =>
    Object.entries(all).map((entry) => [id, ...entry]),
  );

  test.each(scores)('%s gives %s its score', async (id, name, { success, metrics }) => {
    const task = await open(id);
    const answer =
      name === 'reference' ? task.reference : readFileSync(join(WSPBENCH, 'answers', `${id}-${name}.json`), 'utf8');
    const found = grade(task, answer);
    const near = Object.fromEntries(Object.entries(metrics).map(([key, value]) => [key, expect.closeTo(value, 12)]));
    expect([found.status, found.success, found.metrics]).toEqual(['scored', success, near]);
  });

  test.each(Object.entries(expected).filter(([, { digests }]) => digests))(
    '%s has its digests',
    async (id, { digests }) => expect(promptOf({ task: await open(id), view: 'full' }, 'A').digests).toEqual(digests),
  );

  test('the attention network gives the published effects, and the loop its 121 failures', async () => {
    const forecast = await open('746678b4e83f622c');
    expect(grade({ ...forecast, reference: undefined }, forecast.reference).metrics.effect_max_error).toBeLessThan(
      1e-12,
    );
    const { all_inputs: loop } = grade(await open('6aa9def2b949139c'), { patch: [] });
    expect([loop.metrics.correct_completion, loop.metrics.completion_rate]).toEqual([242 / 363, 242 / 363]);
  });

  test('a folder without weights says so', async () => {
    await expect(open('bc2288d5ee898bac')).rejects.toThrow(/has no target\.npz/);
    expect((await taskFoldersIn(WSPBENCH)).folders).toHaveLength(6);
  });
});
