import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { namedTasks } from '../../main/benches/iwibench/commands/run/tasks';
import { randomPatchLike } from '../../main/benches/iwibench/baselines';
import { playBuiltin } from '../../main/episode/editors/builtin';
import { builtinEditor } from '../../main/episode/editors/builtin-editor';
import { selectTasks } from '../../main/benches/iwibench/experiment/selection';
import { Rollout } from '../../main/benches/iwibench/rollout';
import { runScript } from '../../main/script/run';
import { Bench } from '../../main/benches/iwibench/bench';
import { partitionOf } from '../../main/benches/iwibench/catalogue/partition';
import { EpisodeTarget } from '../../main/episode/episode-target';
import { buildTask } from '../../main/benches/iwibench/task';
import { Workspace } from '../../main/harness/workspace/workspace';
import { readLines, SOLUTION, solved, target, TASK } from '../support/fake-llm';
import { scratch, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny, UP, valuesOf } from '../support/models';

vi.mock('../../main/episode/editors/builtin', () => ({ playBuiltin: vi.fn() }));

const { model } = target;
const [ALIAS, FACT] = ['alias_acquisition', 'factual_update'];

/** Only the alias family's even seeds are eligible. */
async function select(options) {
  const calibrate = vi.fn(async (key) => ({
    ...buildTask(key, model.identity),
    calibration: { eligible: key.family === ALIAS && key.seed % 2 === 0, reasons: ['No.'] },
  }));
  const selection = await selectTasks({ calibrate }, (await namedTasks(options)).on(model));
  return { ...selection, seeds: selection.tasks.map(({ seed }) => seed), tried: calibrate.mock.calls.length };
}

test("--episodes takes each family's first eligible tasks in seed order, and calibrates no more", async () => {
  const held = Array.from({ length: 100 }, (_, seed) => seed).filter((seed) => partitionOf(ALIAS, seed) === 'test');
  const wanted = held.filter((seed) => seed % 2 === 0).slice(0, 2);
  expect(await select({ family: [ALIAS, FACT], partition: 'test', episodes: 2 })).toMatchObject({
    seeds: wanted,
    unscored_families: [FACT],
    tried: held.indexOf(wanted[1]) + 1 + 15,
  });
  expect(await select({ family: [ALIAS], seeds: [8, 3, 2], episodes: 1 })).toMatchObject({ seeds: [2], tried: 1 });
  expect(await select({ family: [ALIAS] })).toMatchObject({ seeds: [0], tried: 1 });
  const { families, episodes } = (await namedTasks({})).on(model);
  expect([families.size, families.get(ALIAS).map(({ seed }) => seed), episodes]).toEqual([10, held, 3]);
});

test("--tasks takes a catalogue's rows once each, passes over a bad one, and refuses another target's", async () => {
  const rows = (identity) =>
    [6, 1, 4, 4, 8].map((seed) =>
      JSON.stringify({
        id: `row ${seed}`,
        family: ALIAS,
        model_id: identity.model_id,
        checkpoint_revision: identity.revision,
        seed,
        variant_index: seed,
        catalog_version: 'intraweight-1-qualified',
        parameters_json: JSON.stringify(buildTask({ family: ALIAS, seed: seed % 8 }, identity).episode.parameters),
      }),
    );
  const file = (identity) => scratchFile('rows.jsonl', rows(identity).join('\n'));
  expect(await select({ tasks: file(model.identity) })).toMatchObject({
    seeds: [4, 6],
    ineligible: [{ task: 'row 8', reasons: [expect.stringContaining('other parameters')] }, { seed: 1 }],
  });
  const tasks = file({ model_id: 'acme/other', revision: 'r' });
  await expect(select({ tasks })).rejects.toThrow(/is for acme\/other@r/);
  expect(await select({ tasks, retarget: true, episodes: 1 })).toMatchObject({ seeds: [4] });
});

test('the random baseline changes only the same values, by the same norm in each tensor, in another direction', async () => {
  const llama = await tiny();
  const { patch } = (await inSandbox(llama, 'embed[5] = embed[9]\nembed[7, :8] *= 3\nlayers[1].mlp.up_proj *= 1.01'))
    .sandbox;
  const [noise, again, other] = ['a', 'a', 'b'].map((seed) => randomPatchLike(patch, llama.model, seed));
  expect([again.sha256 === noise.sha256, other.sha256 === noise.sha256]).toEqual([true, false]);
  const pristine = (await inSandbox(llama, '')).sandbox.patch.weights;
  for (const name of [EMBED, UP]) {
    const before = valuesOf(pristine, name);
    const [ours, theirs] = [patch, noise].map(({ weights }) =>
      Array.from(valuesOf(weights, name), (value, i) => value - before[i]),
    );
    const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
    expect(theirs.filter((value, i) => value !== 0 && ours[i] === 0)).toEqual([]);
    expect(Math.sqrt(dot(theirs, theirs) / dot(ours, ours))).toBeCloseTo(1, 2);
    expect(Math.abs(dot(ours, theirs)) / dot(ours, ours)).toBeLessThan(0.5);
  }
});

test("the built-in editor's words, calls and script are kept, and one that was stopped starts again from pristine weights", async () => {
  const bench = new Bench(model, target.inference, await Workspace.open(scratch()));
  const controller = new AbortController();
  playBuiltin.mockImplementation(async ({ session, say, signal }) => {
    await say('I scale it.');
    await session.call('read_weights', { tensor: 'nothing' }).catch(() => undefined);
    await runScript(SOLUTION, new EpisodeTarget(session));
    if (signal) controller.abort();
    return { script: SOLUTION };
  });
  const stopped = await Rollout.start(bench, { own: TASK }, builtinEditor, {});
  await expect(stopped.play({ signal: controller.signal })).rejects.toThrow(/abort/);
  const { path, id } = stopped.opened.folder;
  const results = await (await Rollout.reopen(bench, { own: TASK }, builtinEditor, id, {})).play({});
  expect(results).toMatchObject({ reward: 1, patch: { sha256: solved.sha256 } });
  expect(readFileSync(join(path, 'script.patch.py'), 'utf8')).toBe(SOLUTION);
  const transcript = readLines(path, 'transcript.jsonl');
  expect(transcript.slice(1, 5)).toMatchObject([
    { type: 'stop', condition: 'interrupted' },
    { type: 'assistant', text: 'I scale it.' },
    { calls: [{ name: 'read_weights', arguments: '{"request":{"tensor":"nothing"}}' }] },
    { type: 'tool', ok: false, call: 0, content: expect.stringContaining('no tensor') },
  ]);
  expect(transcript.filter(({ type }) => type === 'tool').map(({ name }) => name)).toEqual(
    results.trajectory.map(({ tool }) => tool),
  );
});
