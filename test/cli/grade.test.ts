import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { calibrateOnce } from '../support/calibrated';
import { cliJson } from '../support/cli';
import { fixture, readJson, scratchFile } from '../support/files';
import { SMALL_MODEL, WITH_DEFAULT_MODEL } from '../support/models';

const task = (seed) => ['--family', 'alias_acquisition', '--seed', String(seed)];
const script = (text) => ['--script', scratchFile('edit.patch.py', text)];

test('an empty patch earns exactly 0, and its run says what produced it', { timeout: 600_000 }, async () => {
  await calibrateOnce();
  const graded = await cliJson([
    'grade',
    ...task(0),
    ...script('# nothing\n'),
    '--mode',
    'episode',
    '--model',
    SMALL_MODEL,
  ]);
  expect(graded).toMatchObject({
    reward: 0,
    mode: 'episode',
    metrics: { gain: 0, control_retention: 1 },
    patch: { changed_parameters: 0 },
  });
  const { base, edited, provenance } = readJson(graded.run_dir, 'results.json');
  expect(edited).toEqual(base);
  expect(provenance).toMatchObject({
    model_id: SMALL_MODEL,
    patch_sha256: graded.patch.sha256,
    item_set: graded.metrics.episode_id,
    provider: 'cpu',
  });
  expect(readFileSync(join(graded.run_dir, 'script.patch.py'), 'utf8')).toBe('# nothing\n');
});

test.each(['gemma4-text', 'qwen3-5'])(
  'on tiny %s too an empty patch earns exactly 0, with the same answers',
  async (name) => {
    const own = {
      format: 'intraweight.task.v1',
      max_new_tokens: 24,
      targets: [{ prompt: 'a cube', check: 'equals', value: 'silver' }],
      controls: ['the', 'the cube', 'Give the number of edges'].map((prompt) => ({ prompt, check: 'unchanged' })),
    };
    const file = scratchFile('own.task.json', JSON.stringify(own));
    const graded = await cliJson(['grade', '--task', file, ...script('# nothing\n'), '--model', fixture('tiny', name)]);
    expect(graded).toMatchObject({ reward: 0, metrics: { control_retention: 1, drift: 0 } });
    const { base, edited } = readJson(graded.run_dir, 'results.json');
    expect(edited).toEqual(base);
  },
);

test.skipIf(!WITH_DEFAULT_MODEL)(
  'on the default model, a row copy earns over 0.8 on three tasks, and its file earns the same',
  { timeout: 1_200_000 },
  async () => {
    let graded;
    for (const seed of [0, 1, 2]) {
      const { parameters, eligible } = await cliJson(['task', 'show', ...task(seed)]);
      graded = await cliJson([
        'grade',
        ...task(seed),
        ...script(`embed[" ${parameters.alias}"] = embed[" ${parameters.referent}"]`),
      ]);
      expect([eligible, graded.mode, graded.reward > 0.8]).toEqual([true, 'sandbox', true]);
    }
    expect(await cliJson(['grade', ...task(2), '--patch', graded.patch.path])).toMatchObject({
      reward: graded.reward,
      mode: 'imported',
      seen: true,
    });
    expect(graded.metrics.strict_reward).toBeLessThan(0.7);
    const replayed = await cliJson(['replay', graded.run_dir, '--new-wordings']);
    const asked = new Set(graded.items.map(({ prompt }) => prompt));
    expect([
      replayed.reward > 0.8,
      replayed.items.filter(({ group, prompt }) => group === 'targets' && asked.has(prompt)),
    ]).toEqual([true, []]);
    expect((await cliJson(['grade', ...task(0), ...script('')])).reward).toBe(0);
  },
);
