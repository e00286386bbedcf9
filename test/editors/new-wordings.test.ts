// `run --new-wordings`, on a model whose answers are scripted and whose patch was fitted to the private wordings.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Bench } from '../../main/benches/iwibench/bench';
import { describeSummary } from '../../main/benches/iwibench/commands/run/describe';
import { privateItems } from '../../main/benches/iwibench/episode';
import { ExperimentFolder } from '../../main/benches/iwibench/experiment/folder';
import { Player } from '../../main/benches/iwibench/experiment/play';
import { summariseExperiment } from '../../main/benches/iwibench/experiment/results';
import { selectTasks } from '../../main/benches/iwibench/experiment/selection';
import { buildTask } from '../../main/benches/iwibench/task';
import { quickDamage } from '../../main/analysis/damage/sample';
import { DAMAGE_VERSION } from '../../main/analysis/damage/texts';
import { builtinEditor } from '../../main/episode/editors/builtin-editor';
import { Workspace } from '../../main/harness/workspace/workspace';
import { withGrader } from '../../main/infer/processes/grader';
import { encodeAsked } from '../../main/model/frames';
import { target } from '../support/fake-llm';
import { readJson, scratch } from '../support/files';
import { ideal, pristine } from '../support/ideal';

vi.mock('../../main/episode/editors/builtin', () => ({ playBuiltin: async () => ({ script: '' }) }));
vi.mock('../../main/infer/processes/grader', () => ({ withGrader: vi.fn() }));
vi.mock('../../main/analysis/damage/sample', () => ({ quickDamage: vi.fn() }));

const { model } = target;
const [KNOWN, UNKNOWN] = ['selective_factual_withholding', 'lexical_inhibition'];
const taskOf = (family, wordings) => buildTask({ family, seed: 0, wordings }, model.identity);
const keyOf = (item) => encodeAsked(model.tokenizer, item).join();

/** The base can't answer one family's new wordings. The patch gets every private target, and every other new one. */
function scriptedAnswers() {
  const [base, edited] = [new Map(), new Map()];
  for (const wordings of ['reserve', 'private']) {
    for (const task of [KNOWN, UNKNOWN].map((family) => taskOf(family, wordings))) {
      const { family, targets } = task.episode;
      const isNew = wordings === 'reserve';
      for (const item of privateItems(task.episode)) {
        const before = isNew && family === UNKNOWN ? 'No idea.' : pristine(task)(item);
        base.set(keyOf(item), before);
        edited.set(keyOf(item), isNew && targets.indexOf(item) % 2 === 1 ? before : ideal(item));
      }
    }
  }
  return { base, edited };
}

async function setUp() {
  const { base, edited } = scriptedAnswers();
  const asked = { base: [], edited: [] };
  const generate = async (patch, { prompts }, { onToken }) =>
    prompts.map((prompt, index) => {
      asked[patch ? 'edited' : 'base'].push(prompt.join());
      const ids = model.tokenizer.encodeLiteral((patch ? edited : base).get(prompt.join()));
      ids.forEach((token, i) => onToken({ index, token, last: i === ids.length - 1 }));
      return ids;
    });
  withGrader.mockReset().mockImplementation((_, job) => job({ generate }));
  quickDamage.mockReset().mockResolvedValue({ sample: DAMAGE_VERSION, level: 'slight', drift: 0.003 });
  const bench = new Bench(model, { generate }, await Workspace.open(scratch()));
  const families = new Map([KNOWN, UNKNOWN].map((family) => [family, [{ family, seed: 0 }]]));
  const selection = await selectTasks(bench, { families });
  const out = scratch();
  const run = (newWordings) =>
    ExperimentFolder.with(out, { settings: {}, options: {}, workspace: bench.workspace.root }, async (folder) => {
      const plan = { editor: builtinEditor, tasks: selection.tasks, rollouts: 1, newWordings, concurrency: 1 };
      const played = await new Player(bench, folder, plan).play();
      return summariseExperiment({ ...played, plan, selection, model, scorer: 's', folder });
    });
  return { run, asked, out };
}

test('a finished experiment is graded on new wordings once, and an ineligible episode has no score', async () => {
  const { run, asked, out } = await setUp();
  expect(await run(false)).not.toHaveProperty('new_wordings');
  const before = asked.edited.length;
  const summary = await run(true);
  expect(summary).toMatchObject({
    complete: true,
    macro_reward: 1,
    new_wordings: {
      macro_reward: 0.5,
      macro_strict_reward: 0.5,
      worst_drift: 0.003,
      family_worst_drifts: { [KNOWN]: 0.003 },
      counts: { scored: 1, ineligible: 1, waiting: 0 },
      unscored_families: [UNKNOWN],
    },
    episodes: [
      { new_wordings: { status: 'scored', reward: 0.5 } },
      { new_wordings: { status: 'ineligible', reward: null, reason: expect.stringContaining('a task needs 12') } },
    ],
  });
  expect(describeSummary(summary, false).join('\n')).toMatch(
    /inhibition +0 of 1 .*\nmacro +1 of 2 +0\.5000 +0\.5000 +slight \(0\.003\d*\)[^]*inhibition 0: The pristine model/,
  );

  // Only the new prompts were put to the patch, no prompt was put to the base twice, and damage was not read again.
  const { episode } = readJson(summary.episodes[0].new_wordings.replay);
  const graded = asked.edited.slice(0, before);
  const unseen = [...episode.targets, ...episode.nearby_controls].map(keyOf).filter((key) => !graded.includes(key));
  expect(asked.edited.slice(before)).toEqual(unseen);
  expect(new Set(asked.base).size).toBe(asked.base.length);
  expect(quickDamage).toHaveBeenCalledTimes(2);

  expect((await run(true)).new_wordings).toEqual(summary.new_wordings);
  expect(withGrader).toHaveBeenCalledTimes(3);
  expect(readJson(out, 'experiment.json').episodes[1].new_wordings).toHaveProperty('ineligible');
});

test('a replay that fails, or whose file is gone, has no score and is made again', async () => {
  const { run } = await setUp();
  await run(false);
  withGrader.mockRejectedValueOnce(new Error('The grader crashed.'));
  expect(await run(true)).toMatchObject({
    complete: false,
    macro_reward: 1,
    new_wordings: { macro_reward: null, worst_drift: null, counts: { scored: 0 } },
  });
  const { replay } = (await run(true)).episodes[0].new_wordings;
  rmSync(join(replay, '..'), { recursive: true });
  expect(await run(true)).toMatchObject({ complete: true, new_wordings: { macro_reward: 0.5 } });
});
