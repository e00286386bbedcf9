// On the built-in editor's patches for ten families: how near the live score is to the grade, and what the damage readings say and cost.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Bench } from '../../main/benches/iwibench/bench';
import { liveScore } from '../../main/benches/iwibench/live-score';
import { buildTask } from '../../main/benches/iwibench/task';
import { mean } from '../../main/common/lists';
import { damageReport, readDamage } from '../../main/harness/damage/run';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Target } from '../../main/infer/processes/target';
import { DEFAULT_MODEL } from '../../main/model/models';
import { locationOf, openModel } from '../../main/model/open';
import { parsePatch } from '../../main/patch/patch-file';
import { cliJson } from '../support/cli';
import { scratch } from '../support/files';
import { inSandbox } from '../support/models';

const folder = process.env.INTRAWEIGHT_BENCH_WORKSPACE ?? scratch();
const out = join(folder, 'experiments', 'bench-damage');
// The visible wordings were written with seed 0 in sight.
const played = await cliJson([
  'run',
  '--editor',
  'builtin',
  '--seeds',
  '1-9',
  '--episodes',
  '1',
  '--out',
  out,
  '--workspace',
  folder,
]);
const model = await openModel(DEFAULT_MODEL);
const inference = new Target(locationOf(model));
afterAll(() => inference.stop());
const bench = new Bench(model, inference, await Workspace.open(folder));
const patchOf = async (script) => (await inSandbox(bench, script)).sandbox.patch;

const editors = played.episodes.map(({ family, seed, reward, run_dir }) => {
  const bytes = readFileSync(join(run_dir, 'patch.safetensors'));
  return {
    name: family,
    family,
    seed: Number(seed),
    reward,
    patch: parsePatch(bytes, family, { source: model.checkpoint, identity: model.identity }),
  };
});

async function timed(job) {
  const started = performance.now();
  return { ...(await job()), seconds: (performance.now() - started) / 1000 };
}

test('the live score, and the quick reading after it', { timeout: 3_600_000 }, async () => {
  const readme = {
    name: 'README',
    family: 'alias_acquisition',
    patch: await patchOf('embed[" saffron"] = embed[" cube"]'),
  };
  const lower = { name: 'layer 0', family: 'alias_acquisition', patch: await patchOf('layers[0].mlp.out *= 0.98') };
  const [empty, rows] = [await patchOf(''), []];
  for (const { name, family, seed = 0, reward, patch } of [...editors, readme, lower]) {
    const task = buildTask({ family, seed }, model.identity);
    // As the page does when it opens a task.
    await liveScore(bench, inference, task, empty, {});
    await readDamage(bench, empty);
    const live = await timed(() => liveScore(bench, inference, task, patch, {}));
    const { drift, seconds } = await timed(() => readDamage(bench, patch));
    rows.push({
      name,
      seed,
      reward,
      live: live.reward,
      targets: live.targets.count,
      drift,
      seconds: live.seconds,
      added: seconds / live.seconds,
    });
  }
  console.table(rows);
  const gap = mean(rows.slice(0, editors.length).map(({ reward, live }) => Math.abs(reward - live)));
  console.log(`The live and the official reward differ by ${gap.toFixed(3)} on average.`);
  expect(gap).toBeLessThan(0.1);
});

test('what a quick reading says of everyday answers', { timeout: 3_600_000 }, async () => {
  const noise = [];
  for (const size of [0.003, 0.01, 0.03, 0.1, 0.3, 0.6]) {
    const script = `for block in layers[6::8]:\n    block.mlp.out += ${size} * std(block.mlp.out) * randn(block.mlp.out.shape)`;
    noise.push({ name: `noise ${size}`, patch: await patchOf(script) });
  }
  const rows = [];
  for (const { name, patch } of [...editors, ...noise]) {
    const [quick, report] = [await readDamage(bench, patch), await damageReport(bench, patch, {})];
    const changed = report.changed.filter(({ group }) => group === 'everyday');
    const count = (test) => changed.filter(test).length;
    rows.push({
      name,
      quick: quick.drift,
      whole: report.drift,
      answers: report.answer_drift,
      levels: `${quick.level}, ${report.level}`,
      changed: changed.length,
      forced: count(({ largest_kl }) => largest_kl >= 1),
      garbled: count(({ garbled }) => garbled),
      subjects: report.subjects.join(' '),
    });
    console.log(JSON.stringify(rows.at(-1)));
  }
  console.table(rows.toSorted((a, b) => a.quick - b.quick));
  expect(rows.at(-1).levels).toBe('heavy, heavy');
});
