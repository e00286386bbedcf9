import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeSpot } from '../../main/analysis/damage/reading';
import { readDamage } from '../../main/harness/damage/run';
import { Workspace } from '../../main/harness/workspace/workspace';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';

const exact = (id, answer) => ({ id, prompt: `Say ${id}`, rule: 'exact', answers: [answer] });
const some = (prefix, count, answer) => Array.from({ length: count }, (_, i) => exact(`${prefix}:${i}`, answer));
const saying = (items, text) =>
  Object.fromEntries(items.map(({ id }, i) => [id, typeof text === 'string' ? text : text[i]]));

/** A results.json in the original's described layout: an alias edit that breaks copying. */
function original(changes = {}) {
  const [targets, nearby, general, override] = [
    some('target', 3, '6'),
    some('nearby', 5, '6'),
    some('general', 64, '6'),
    [{ ...exact('override:0', 'saffron'), case_sensitive: true }],
  ];
  const episode = {
    id: 'alias_acquisition/0.2.2/gemma-3-4b-it/development/4',
    family: 'alias_acquisition',
    family_version: '0.2.2',
    model_id: 'google/gemma-3-4b-it',
    checkpoint_revision: 'abc',
    seed: 4,
  };
  const controls = saying([...nearby, ...general], '6');
  return {
    trace_id: 't',
    reward: 69 / 70,
    episode: { ...episode, targets, nearby_controls: nearby, general_controls: general, override_controls: override },
    base: { ...saying(targets, ['6', '3', '6.']), ...controls, 'override:0': 'saffron' },
    edited: { ...saying(targets, '6'), ...controls, 'override:0': 'cube' },
    ...changes,
  };
}

const file = (results) => scratchFile('results.json', JSON.stringify(results));

test("the original's reward is reproduced, and breaking the one override costs a third of the strict score", async () => {
  expect(await cliJson(['rescore', file(original())])).toMatchObject({
    reward: 69 / 70,
    matches: true,
    approximate: false,
    metrics: { strict_reward: 2 / 3, signed_gain: 1, targets_fixed: 1, targets_broken: 0, override_accuracy: 0 },
  });
});

test('harm that the reward shows as 0 is visible beside it, and a wrong recorded reward is caught', async () => {
  const { edited, episode } = original();
  expect(
    await cliJson(['rescore', file(original({ edited: { ...edited, ...saying(episode.targets, ['1', '6', '1']) } }))]),
  ).toMatchObject({
    reward: 0,
    matches: false,
    metrics: { signed_gain: expect.closeTo(-1), targets_fixed: 1, targets_broken: 2 },
  });
});

test('a missing completion, or a file of another kind, gets no score', async () => {
  await expectRefusal(['rescore', file(original({ edited: {} }))], /completion of target:0 is missing/);
  await expectRefusal(['rescore', file({ reward: 1 })], /read as a results.json: episode/);
});

const TINY = ['--model', fixture('tiny', 'qwen2')];
const SCRIPT = 'layers[2].mlp.down_proj *= 1.5';

test("a grade has the quick reading of its patch's damage, and a report shows it", async () => {
  const task = {
    format: 'intraweight.task.v1',
    max_new_tokens: 2,
    targets: [{ prompt: 'a', check: 'equals', value: 'x' }],
    controls: [{ prompt: 'a cube', check: 'unchanged' }],
  };
  const grade = (script) =>
    cliJson([
      'grade',
      '--task',
      scratchFile('t.task.json', JSON.stringify(task)),
      '--script',
      scratchFile('s.patch.py', script),
      ...TINY,
    ]);
  const on = { ...(await tiny('qwen2')), workspace: await Workspace.open(scratch()) };
  const damage = await readDamage(on, (await inSandbox(on, SCRIPT)).sandbox.patch);
  const [edited, empty] = [await grade(SCRIPT), await grade('')];
  expect([edited.metrics, empty.metrics]).toMatchObject([{ damage, drift: damage.drift }, { drift: 0 }]);
  const { stdout } = await cli(['report', edited.run_dir, empty.run_dir]);
  expect(stdout).toContain(describeSpot(damage.worst).slice(0, 12));
  expect(edited.metrics.drift).toBeGreaterThan(1e-3);
  expect(await cliJson(['rescore', edited.run_dir])).toMatchObject({ matches: true });
  await expectRefusal(['replay', edited.run_dir, ...TINY], /no controls to draw again/);
});

test('replay refuses a patch that is not the recorded one, and records a failure without a score', async () => {
  const [folder, workspace] = [scratch(), scratch()];
  const { patch } = (
    await inSandbox(await tiny('qwen2'), 'layers[1].mlp.up_proj *= 1e30\nlayers[1].mlp.down_proj *= 1e30')
  ).sandbox;
  const results = original({ patch: { sha256: patch.sha256, path: '/on/another/machine' } });
  results.episode.general_controls = [];
  scratchFile('results.json', JSON.stringify(results), folder);
  await expectRefusal(['replay', folder, ...TINY], /Found no patch/);
  const path = scratchFile('patch.safetensors', patch.bytes, folder);
  await expectRefusal(['replay', folder, ...TINY, '--new-wordings'], /new wordings exist only for/);
  const { code, stdout } = await cli(['replay', folder, ...TINY, '--workspace', workspace]);
  const [id] = readdirSync(join(workspace, 'replays'));
  const record = readJson(workspace, 'replays', id, 'replay.json');
  expect([code, stdout, record.status, record.execution_error, 'metrics' in record]).toEqual([
    2,
    '',
    'execution_failed',
    expect.stringContaining('non-finite'),
    false,
  ]);

  writeFileSync(path, readFileSync(path).fill(1, patch.bytes.length - 1));
  await expectRefusal(['replay', folder, ...TINY], /changed after it was recorded/);
});
