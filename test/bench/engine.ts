// The engine beside its peers, on an alias episode's private prompts. docs/measurements.md has the method.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { DEFAULT_MODEL } from '../../main/model/models';
import { locationOf, openModel } from '../../main/model/open';
import { Target } from '../../main/infer/processes/target';
import { LoadedModel } from '../../main/harness/host/loaded-model';
import { Bench } from '../../main/benches/iwibench/bench';
import { MAX_NEW_TOKENS, privateItems } from '../../main/benches/iwibench/episode';
import { liveScore } from '../../main/benches/iwibench/live-score';
import { fromPatchFile } from '../../main/benches/iwibench/submission';
import { buildTask } from '../../main/benches/iwibench/task';
import { Workspace } from '../../main/harness/workspace/workspace';
import { fixture, scratch, scratchFile } from '../support/files';
import { inSandbox } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const ROW_COPY = 'embed[" saffron"] = embed[" cube"]';
/** Nothing of the pristine run survives it but the drafts. */
const ANY_PATCH = 'for layer in [0, 8, 16, 24]:\n    layers[layer].mlp.down_proj *= 0.8';
/** Short runs are repeated, with another edit each time, and the median counts. */
const REPEATS = 3;

const NOT_RUN = { seconds: NaN, whole: NaN, gflops: NaN, answers: [] };

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const differing = (a, b) => a.filter((tokens, i) => String(tokens) !== String(b[i])).length;
const peakOf = (pid) =>
  process.platform === 'linux'
    ? 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1])
    : NaN;

async function timed(job) {
  const started = performance.now();
  const result = await job();
  return { result, seconds: (performance.now() - started) / 1000 };
}

/** `whole` includes the start of its process. A peer that isn't installed gives NaN. */
async function peer(modules, job) {
  if (lacksPython(...modules)) return NOT_RUN;
  const args = [fixture('..', 'oracle', 'peers.py'), scratchFile('job.json', JSON.stringify(job))];
  const { result, seconds } = await timed(() => promisify(execFile)(PYTHON, args, { maxBuffer: 1e8 }));
  return { ...JSON.parse(result.stdout), whole: seconds };
}

test('the engine', { timeout: 7_200_000 }, async () => {
  const [rows, facts] = [[], []];
  const note = (work, ours, against, theirs, ratio, goal) => {
    const bound = Number(goal.slice(2));
    const met = Number.isNaN(ratio)
      ? 'not run'
      : (goal.startsWith('≥') ? ratio >= bound : ratio <= bound)
        ? 'yes'
        : 'NO';
    rows.push({
      work,
      ours: Number(ours.toPrecision(3)),
      against,
      theirs: Number(theirs.toPrecision(3)),
      ratio: Number(ratio.toPrecision(3)),
      goal,
      met,
    });
  };
  const model = await openModel(DEFAULT_MODEL);
  const { checkpoint, tokenizer } = model;
  const loaded = new LoadedModel(model);
  const { target } = loaded;
  const bench = new Bench(model, target, await Workspace.open(scratch()));
  onTestFinished(() => target.stop());
  const patchOf = async (script) => (await inSandbox({ model, inference: target }, script)).sandbox.patch;
  const promptsOf = (episode) =>
    [...new Set(privateItems(episode).map(({ prompt }) => prompt))].map((prompt) => tokenizer.encodeChat(prompt));
  const task = await bench.calibrate({ family: 'alias_acquisition', seed: 0 });
  const { episode } = task;
  const request = { prompts: promptsOf(episode), maxNewTokens: MAX_NEW_TOKENS };
  const { prompts } = request;

  // A shared machine's speed drifts, so the floor is measured beside each pass.
  const [passes, floors] = [[], []];
  for (let i = 0; i < REPEATS; i++) {
    passes.push(await timed(() => target.generate(null, request)));
    floors.push((await peer(['torch'], { peer: 'floor' })).gflops);
  }
  const gflops = median(floors);
  const [pass, answers] = [median(passes.map(({ seconds }) => seconds)), passes[0].result];
  const read = new Set(
    prompts.flatMap((prompt, i) =>
      [...prompt, ...answers[i].slice(0, -1)].map((_, end, tokens) => String(tokens.slice(0, end + 1))),
    ),
  ).size;
  const { vocab, hidden } = checkpoint.architecture.dimensions;
  const flops = 2 * (read * (checkpoint.parameters - vocab * hidden) + answers.flat().length * vocab * hidden);
  facts.push(
    `${prompts.length} prompts of ${prompts.flat().length} tokens; ${answers.flat().length} generated, ${Math.max(...answers.map(({ length }) => length))} in the longest; ${read} distinct rows`,
  );

  // The live score, on the private items in place of the visible ones.
  const controls = [
    ...episode.calibration,
    ...episode.nearby_controls,
    ...episode.general_controls,
    ...episode.override_controls,
  ];
  const live = {
    ...task,
    draft: { ...task.draft, practice: episode.targets, liveNewTokens: MAX_NEW_TOKENS },
    visibleControls: controls,
  };
  async function scoreAfter(script) {
    const [started, base, changed] = [performance.now(), new Map(), new Map()];
    const onAnswer = ({ id, side, answer }) => {
      if (answer.reason === undefined) return;
      if (side === 'base') base.set(id, answer.text);
      else if (answer.text !== base.get(id)) changed.set(id, (performance.now() - started) / 1000);
    };
    const patch = await patchOf(script);
    await liveScore(bench, loaded.inference, live, patch, { onAnswer });
    return {
      seconds: (performance.now() - started) / 1000,
      first: Math.min(...changed.values()),
      changed: [...changed.keys()],
      patch,
    };
  }
  const repeated = async (scripts) => {
    const results = [];
    for (const script of scripts) results.push(await scoreAfter(script));
    return results;
  };
  await scoreAfter('');
  const quiet = await repeated([0.5, 0.6, 0.7].map((factor) => `unembed[" walnut"] *= ${factor}`));
  expect(quiet.flatMap(({ changed }) => changed)).toEqual([]);
  const copies = await repeated(['1.01', '0.99', '1'].map((factor) => `${ROW_COPY} * ${factor}`));
  const late = await repeated(
    [0.9, 0.85, 0.8].map((factor) => `for layer in layers[-4:]:\n    layer.mlp.down_proj[:, :256] *= ${factor}`),
  );
  for (const result of late) {
    const changed = privateItems(episode).filter(({ id }) => result.changed.includes(id));
    const alone = {
      ...request,
      prompts: [...new Set(changed.map(({ prompt }) => prompt))].map((prompt) => tokenizer.encodeChat(prompt)),
    };
    result.allowed = pass / 4 + (await timed(() => target.generate(result.patch, alone))).seconds;
  }
  const middle = late.toSorted((a, b) => a.seconds / a.allowed - b.seconds / b.allowed)[late.length >> 1];
  facts.push(
    `answers changed: ${copies.at(-1).changed.length} by the row copy, ${middle.changed.length} by the edit to the last layers`,
  );
  const peak = peakOf(target.pid);
  await target.stop();

  const gradeOf = async (script, repeats) => {
    const patch = await patchOf(script);
    const runs = [];
    for (let i = 0; i < repeats; i++) runs.push(await timed(() => bench.submit(task, fromPatchFile(patch))));
    const { items, reward, patch: record } = runs[0].result.results;
    facts.push(
      `${script.replace(/\s+/g, ' ')}: reward ${reward.toFixed(3)}, ${items.filter(({ base, edited }) => base.text !== edited.text).length} of ${items.length} scored answers changed`,
    );
    return { seconds: median(runs.map(({ seconds }) => seconds)), path: record.path };
  };
  // The first grade also fills the cache for drift.
  await bench.submit(task, fromPatchFile(await patchOf('')));
  const [copy, any] = [await gradeOf(ROW_COPY, REPEATS), await gradeOf(ANY_PATCH, 1)];

  const many = new Set();
  for (let seed = 0; many.size < 10 * prompts.length; seed++)
    for (const tokens of promptsOf(buildTask({ family: episode.family, seed }, model.identity).episode))
      many.add(String(tokens));
  const crowded = new Target(locationOf(model));
  onTestFinished(() => crowded.stop());
  const tenfold = {
    ...request,
    prompts: [...many].slice(0, 10 * prompts.length).map((text) => text.split(',').map(Number)),
    pristine: { folder: scratch() },
  };
  await crowded.generate(null, tenfold);
  await crowded.generate(late[0].patch, { ...tenfold, prompts: tenfold.prompts.slice(-prompts.length) });
  const crowdedPeak = peakOf(crowded.pid);
  await crowded.stop();

  const frugal = new Target({ ...locationOf(model), execution: { provider: 'cpu', lowMemory: true } });
  onTestFinished(() => frugal.stop());
  await frugal.load();
  const low = await timed(() => frugal.generate(null, request));
  facts.push(
    `low-memory mode: ${(low.seconds / pass).toFixed(2)} × the pass, peak ${(peakOf(frugal.pid) / 4 / checkpoint.parameters).toFixed(2)} × the fp32 weights, ${differing(low.result, answers)} answers differ`,
  );
  await frugal.stop();

  const job = {
    prompts,
    max_new_tokens: MAX_NEW_TOKENS,
    stop_ids: checkpoint.generation.stopIds,
    folder: checkpoint.folder,
  };
  const torch = (dtype, patch?) => peer(['torch', 'transformers'], { ...job, peer: 'transformers', dtype, patch });
  const llama = await peer(['llama_cpp', 'gguf', 'torch'], {
    ...job,
    peer: 'llama_cpp',
    gguf: join(scratch(), 'model.gguf'),
  });
  const [fp32, fp32Copy, fp32Any] = [
    await torch('float32'),
    await torch('float32', copy.path),
    await torch('float32', any.path),
  ];
  // One run stands for both processes, since it is by far the slowest.
  const bf16 = process.env.INTRAWEIGHT_BENCH_NO_BF16 ? NOT_RUN : await torch('bfloat16');
  for (const [name, { answers: theirs, version }] of Object.entries({
    'transformers fp32': fp32,
    'transformers bf16': bf16,
    'llama.cpp f16': llama,
  }))
    facts.push(
      `${name} ${version ?? '(not run)'}: ${theirs.length - differing(theirs, answers)} of ${answers.length} answers equal ours`,
    );
  facts.push(`${gflops.toFixed(0)} GFLOP/s; llama.cpp has ${llama.features ?? 'not been run'}`);

  const faster = (work, ours, against, theirs, goal) => note(work, ours, against, theirs, theirs / ours, goal);
  const within = (work, ours, against, theirs, goal) => note(work, ours, against, theirs, ours / theirs, goal);
  faster('plain pass, s', pass, 'transformers fp32', fp32.seconds, '≥ 4');
  faster('plain pass, s', pass, 'llama.cpp f16', llama.seconds, '≥ 2');
  within('plain pass, s', pass, 'matmul floor', flops / gflops / 1e9, '≤ 1.5');
  faster('grade of any patch, s', any.seconds, 'two processes, fp32', fp32.whole + fp32Any.whole, '≥ 8');
  faster('grade of any patch, s', any.seconds, 'two processes, bf16', 2 * bf16.whole, '≥ 8');
  faster('grade of a row copy, s', copy.seconds, 'two processes, fp32', fp32.whole + fp32Copy.whole, '≥ 20');
  faster('grade of a row copy, s', copy.seconds, 'two processes, bf16', 2 * bf16.whole, '≥ 20');
  within('live, output row, s', median(quiet.map(({ seconds }) => seconds)), 'plain pass', pass, '≤ 0.01');
  within('live, row copy, first change, s', median(copies.map(({ first }) => first)), 'plain pass', pass, '≤ 0.05');
  within('live, row copy, all, s', median(copies.map(({ seconds }) => seconds)), 'plain pass', pass, '≤ 0.25');
  within('live, last four layers, s', middle.seconds, '1/4 pass + changed answers', middle.allowed, '≤ 1');
  within('peak memory, GB', peak / 1e9, 'fp32 weights', (4 * checkpoint.parameters) / 1e9, '≤ 1.75');
  within('the same, 10 × the prompts', crowdedPeak / 1e9, 'fp32 weights', (4 * checkpoint.parameters) / 1e9, '≤ 1.75');
  console.log([`${DEFAULT_MODEL} on ${cpus().length} × ${cpus()[0].model}`, ...facts].join('\n'));
  console.table(rows);
});
