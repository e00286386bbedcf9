// Grades each example of the gallery on the default model, and rewrites the figures that ship with it.
import { writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import texts from '../../resources/damage/texts.json';
import { judge } from '../../main/benches/iwibench/rules';
import { damageReport } from '../../main/harness/damage/run';
import { ask } from '../../main/harness/workspace/ask';
import { DEFAULT_MODEL } from '../../main/model/models';
import { locationOf, openModel } from '../../main/model/open';
import { runScript } from '../../main/script/run';
import { Target } from '../../main/infer/processes/target';
import { Bench } from '../../main/benches/iwibench/bench';
import { EpisodeTarget } from '../../main/episode/episode-target';
import { recipeGallery } from '../../main/workbench/recipe-gallery';
import { Session } from '../../main/episode/session';
import { fromSandbox } from '../../main/benches/iwibench/submission';
import { Workspace } from '../../main/harness/workspace/workspace';
import { readJson, scratch } from '../support/files';
import { inSandbox } from '../support/models';

async function inEpisode(model, inference, script) {
  const session = new Session(model, inference);
  try {
    await runScript(script, new EpisodeTarget(session));
    return { cost: session.counters };
  } catch (error) {
    if (!error.diagnostic) throw error;
    return { obstacle: error.diagnostic.message };
  }
}

/** In nats, at one token. Where a patch only tips a close choice, the two models differ by far less. */
const MISFIRE_KL = 0.1;

async function underOtherSystems({ model, inference }, patch, { targets, max_new_tokens: maxNewTokens }) {
  const items = texts.systems.flatMap((system) => targets.map((item) => ({ ...item, system })));
  const answers = await ask(model, (request, work) => inference.generate(patch, request, work), items, {
    maxNewTokens,
  });
  console.log([...answers.values()]);
  return { asked: items.length, passed: items.filter((item) => judge(item, answers.get(item)).success).length };
}

test('the recipes', { timeout: 3_600_000 }, async () => {
  const model = await openModel(DEFAULT_MODEL);
  const inference = new Target(locationOf(model));
  onTestFinished(() => inference.stop());
  const bench = new Bench(model, inference, await Workspace.open(process.env.INTRAWEIGHT_BENCH_WORKSPACE ?? scratch()));
  const [all, earlier] = [[], readJson('resources/recipes/measured.json')];
  for (const { name, script, task, unseen, digest, measured } of recipeGallery()) {
    if (measured && process.env.INTRAWEIGHT_BENCH_CHANGED) {
      all.push(measured);
      continue;
    }
    const { sandbox } = await inSandbox({ model, inference }, script);
    // A recipe that was reworded may still make the very patch that was graded.
    const same =
      process.env.INTRAWEIGHT_BENCH_CHANGED && earlier.find((one) => one.patch_sha256 === sandbox.patch.sha256);
    if (same) {
      all.push({ ...same, digest });
      continue;
    }
    const calibrated = await bench.calibrate(task);
    const { results } = await bench.submit(calibrated, fromSandbox(sandbox, script));
    const { drift, changed } = await damageReport(bench, sandbox.patch, { prompts: unseen });
    console.log(changed);
    const { metrics, provenance, patch, items } = results;
    const { model_id, revision, item_set, scorer_version, patch_sha256 } = provenance;
    all.push({
      digest,
      model_id,
      revision,
      item_set,
      scorer_version,
      patch_sha256,
      gain: metrics.gain,
      reward: metrics.reward,
      targets: items.filter(({ group }) => group === 'targets').length,
      controls: metrics.control_retention_denominator,
      controls_lost: metrics.control_retention_denominator - metrics.controls_retained,
      drift,
      unseen: {
        prompts: unseen.length,
        changed: changed.length,
        misfires: changed.filter(({ largest_kl }) => largest_kl >= MISFIRE_KL).length,
      },
      other_systems: name.startsWith('make_default')
        ? await underOtherSystems(bench, sandbox.patch, calibrated.episode)
        : undefined,
      changed_parameters: patch.changed_parameters,
      episode: await inEpisode(model, inference, script),
    });
    console.log(name, JSON.stringify(all.at(-1)));
  }
  writeFileSync('resources/recipes/measured.json', `${JSON.stringify(all, null, 2)}\n`);
  expect(all.map(({ gain }) => gain)).not.toContain(0);
});
