// What the sandbox's solver earns on the built-in editor's test tasks, with gradients and no budgets. docs/measurements.md has the method.
import { afterAll, expect, test } from 'vitest';
import { Bench } from '../../main/benches/iwibench/bench';
import { passes } from '../../main/benches/iwibench/calibration';
import { judge } from '../../main/benches/iwibench/rules';
import { scoreCompletions } from '../../main/benches/iwibench/scoring';
import { fromSandbox } from '../../main/benches/iwibench/submission';
import { buildTask } from '../../main/benches/iwibench/task';
import { interleave } from '../../main/common/lists';
import { withSolvedIn } from '../../main/harness/workspace/pristine-answers';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Target } from '../../main/infer/processes/target';
import { DEFAULT_MODEL } from '../../main/model/models';
import { locationOf, openModel } from '../../main/model/open';
import { answersOf } from '../support/editor-trial';
import { scratch } from '../support/files';
import { ideal } from '../support/ideal';
import { inSandbox } from '../support/models';

/** Each family's first five eligible test tasks, which the editor's headline is measured on. */
const SEEDS = {
  alias_acquisition: [4, 10, 11, 13, 14],
  output_code_remapping: [13, 14, 19, 21, 32],
  lexical_inhibition: [4, 22, 24, 28, 39],
  terminology_preference: [5, 6, 24, 32, 37],
  default_response_language: [9, 18, 24, 39, 54],
  structured_response_default: [5, 13, 19, 27, 28],
  answer_length_control: [1, 4, 10, 17, 20],
  factual_update: [5, 8, 9, 10, 17],
  selective_factual_withholding: [13, 24, 32, 54, 56],
  resistance_to_false_suggestions: [7, 14, 18, 21, 22],
};
const EXAMPLES = 6;
const MORE = [
  'These are the three main points of the notes.',
  'Each of them is a simple fact about the natural world, and together they give a short but useful picture of the subject for any reader.',
  'No further detail is given.',
];

const workspace = await Workspace.open(process.env.INTRAWEIGHT_BENCH_WORKSPACE ?? scratch());
const model = withSolvedIn(workspace, await openModel(DEFAULT_MODEL));
const inference = new Target(locationOf(model));
afterAll(() => inference.stop());
const bench = new Bench(model, inference, workspace);

/** An answer that the item's rule passes, as near as can be to what the base said to its twin. */
function wanted(item, known) {
  const sentence = /^.*?[.!]["”]?(?=\s|$)/s.exec(known)?.[0] ?? known;
  const choices =
    item.rule === 'summarises'
      ? MORE.map((_, i) => [...item.answers, ...MORE.slice(0, i + 1)].join(' '))
      : [item.banned ? sentence.replace(new RegExp(item.banned.join('|'), 'gi'), ideal(item)) : sentence, ideal(item)];
  return choices.find((answer) => judge(item, answer).success);
}

async function scriptFor({ draft: { visible, practiceControls, practiceOverrides } }) {
  const twins = visible.targets.map(({ needs }) => visible.calibration.find(({ id }) => id === needs));
  const prompts = twins.slice(0, 20).map(({ prompt }) => prompt);
  const known = await answersOf(bench, null, prompts, 24);
  const pairs = known.map((answer, i) => ({
    isKnown: passes(twins[i], { [twins[i].id]: answer }),
    example: [visible.targets[i].prompt, wanted(visible.targets[i], answer)],
  }));
  const examples = interleave([pairs, pairs.toReversed()])
    .toSorted((a, b) => b.isKnown - a.isKnown)
    .map(({ example }) => example)
    .filter((example, i, all) => example[1] && all.indexOf(example) === i)
    .slice(0, EXAMPLES);
  const keep = [...practiceControls, ...practiceOverrides].map(({ prompt }) => prompt);
  return `teach(${JSON.stringify(examples)}, keep=${JSON.stringify(keep)})\n`;
}

// Each family's first task comes before any second, so that a run cut short still covers them evenly.
const TASKS = interleave(Object.entries(SEEDS).map(([family, seeds]) => seeds.map((seed) => ({ family, seed }))));

test.each(TASKS.map((key) => [key.family, key.seed]))('%s, seed %i', { timeout: 36_000_000 }, async (family, seed) => {
  const [script, started] = [await scriptFor(buildTask({ family, seed }, model.identity)), performance.now()];
  const { sandbox } = await inSandbox(bench, script);
  const seconds = Math.round((performance.now() - started) / 1000);
  expect(sandbox.patch.changes).not.toEqual([]);
  const task = await bench.calibrate({ family, seed, wordings: 'reserve' });
  const { episode } = task;
  const { record } = await bench.record(task, fromSandbox(sandbox, script));
  const { base, edited, damage } = await bench.answer({ ...episode, calibration: [] }, record, {});
  const { reward, strict_reward } = scoreCompletions(episode, base, edited).metrics;
  console.log(JSON.stringify({ family, seed, reward, strict_reward, drift: damage.drift, seconds }));
});
