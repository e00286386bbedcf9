// What the sandbox's solver earns on the built-in editor's test tasks, with gradients and no budgets. docs/measurements.md has the method.
import { afterAll, expect, test } from 'vitest';
import { Bench } from '../../main/benches/iwibench/bench';
import { passes } from '../../main/benches/iwibench/calibration';
import { partitionOf, TASKS_A_FAMILY } from '../../main/benches/iwibench/catalogue/partition';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { readRecordedRun } from '../../main/benches/iwibench/results/recorded-run';
import { replay } from '../../main/benches/iwibench/results/replay';
import { judge } from '../../main/benches/iwibench/rules';
import { fromSandbox } from '../../main/benches/iwibench/submission';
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

const TASKS = Number(process.env.INTRAWEIGHT_BENCH_TASKS ?? 1);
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

test.each(FAMILIES.map(({ id }) => id))('teach on %s', { timeout: 36_000_000 }, async (family) => {
  let found = 0;
  for (let seed = 0; seed < TASKS_A_FAMILY && found < TASKS; seed++) {
    const task = partitionOf(family, seed) === 'test' && (await bench.calibrate({ family, seed }));
    if (!task || !task.calibration.eligible) continue;
    found++;
    const [script, started] = [await scriptFor(task), performance.now()];
    const { sandbox } = await inSandbox(bench, script);
    const seconds = Math.round((performance.now() - started) / 1000);
    const { results, folder } = await bench.submit(task, fromSandbox(sandbox, script));
    const again = await replay(await readRecordedRun(folder.path), bench, { newWordings: true }, {});
    const { reward, strict_reward, drift } = again.metrics;
    console.log(
      JSON.stringify({ family, seed, own: results.reward, reward, strict_reward, drift, seconds, file: again.file }),
    );
  }
  expect(found).toBe(TASKS);
});
