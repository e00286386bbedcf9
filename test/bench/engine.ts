// The engine beside its peers, on an alias episode's private prompts. docs/measurements.md has the method.
import { cpus } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sum } from '../../main/common/lists';
import { dropSpareGrader } from '../../main/infer/processes/grader';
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
import { scratch } from '../support/files';
import { inSandbox } from '../support/models';
import { median, NOT_RUN, peakOf, peer, ratios, timed } from '../support/peers';

const ROW_COPY = 'embed[" saffron"] = embed[" cube"]';
/** Nothing of the pristine run survives it but the drafts. */
const ANY_PATCH = 'for layer in [0, 8, 16, 24]:\n    layers[layer].mlp.down_proj *= 0.8';
/** Short runs are repeated, with another edit each time, and the median counts. */
const REPEATS = 3;

const differing = (a, b) => a.filter((tokens, i) => String(tokens) !== String(b[i])).length;

test('the engine', { timeout: 7_200_000 }, async () => {
  const [{ rows, faster, within }, facts] = [ratios(), []];
  const model = await openModel(DEFAULT_MODEL);
  const { checkpoint, tokenizer } = model;
  const loaded = new LoadedModel(model);
  const { target } = loaded;
  const workspace = await Workspace.open(scratch());
  const [bench, ahead] = [{}, { gradesAhead: true }].map((options) => new Bench(model, target, workspace, options));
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
  // A lone token's pass does next to no arithmetic, so it shows how long the weights take to read.
  const lone = await timed(() =>
    target.generate(null, { prompts: [prompts[0].slice(0, 1)], maxNewTokens: 24, plain: true }),
  );
  facts.push(`one read of the weights takes ${(lone.seconds / lone.result[0].length).toFixed(3)} s`);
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
    draft: { ...task.draft, visible: { calibration: [], targets: episode.targets }, liveNewTokens: MAX_NEW_TOKENS },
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
  const copies = await repeated(['1', '0.99', '0.98'].map((factor) => `${ROW_COPY} * ${factor}`));
  const late = await repeated(
    [0.9, 0.85, 0.8].map((factor) => `for layer in layers[-4:]:\n    layer.mlp.down_proj[:, :256] *= ${factor}`),
  );
  const changed = (results) => results.map((result) => result.changed.length).join(', ');
  facts.push(`answers changed: ${changed(copies)} by the row copies, ${changed(late)} by the edits to the last layers`);
  const peak = peakOf(target.pid);
  await target.stop();

  const gradeOf = async (script, repeats, grading = ahead) => {
    const patch = await patchOf(script);
    const runs = [];
    for (let i = 0; i < repeats; i++) {
      await grading.prepareGrader();
      runs.push(await timed(() => grading.submit(task, fromPatchFile(patch))));
    }
    await dropSpareGrader();
    const { items, reward, patch: record } = runs[0].result.results;
    facts.push(
      `${script.replace(/\s+/g, ' ')}: reward ${reward.toFixed(3)}, ${items.filter(({ base, edited }) => base.text !== edited.text).length} of ${items.length} scored answers changed`,
    );
    return { seconds: median(runs.map(({ seconds }) => seconds)), path: record.path };
  };
  // The first grade also fills the cache for drift.
  await bench.submit(task, fromPatchFile(await patchOf('')));
  const [copy, any] = [await gradeOf(ROW_COPY, REPEATS), await gradeOf(ANY_PATCH, 1)];
  const coldCopy = await gradeOf(ROW_COPY, REPEATS, bench);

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

  faster('plain pass, s', pass, 'transformers fp32', fp32.seconds, '≥ 4');
  faster('plain pass, s', pass, 'llama.cpp f16', llama.seconds, '≥ 2');
  within('plain pass, s', pass, 'matmul floor', flops / gflops / 1e9, '≤ 1.5');
  faster('grade of any patch, s', any.seconds, 'two processes, fp32', fp32.whole + fp32Any.whole, '≥ 8');
  faster('grade of any patch, s', any.seconds, 'two processes, bf16', 2 * bf16.whole, '≥ 8');
  faster('grade of a row copy, s', copy.seconds, 'two processes, fp32', fp32.whole + fp32Copy.whole, '≥ 35');
  faster('the same, not loaded ahead, s', coldCopy.seconds, 'two processes, fp32', fp32.whole + fp32Copy.whole);
  faster('grade of a row copy, s', copy.seconds, 'two processes, bf16', 2 * bf16.whole, '≥ 20');
  within('live, output row, s', median(quiet.map(({ seconds }) => seconds)), 'plain pass', pass, '≤ 0.01');
  within('live, row copy, first change, s', median(copies.map(({ first }) => first)), 'plain pass', pass, '≤ 0.05');
  // The first edit of a kind is guessed at from the pristine answers, and the later ones from the edit before.
  const later = (results) => sum(results.slice(1).map(({ seconds }) => seconds)) / (results.length - 1);
  within('live, row copy, all, s', copies[0].seconds, 'plain pass', pass, '≤ 0.125');
  within('the same, tuned, s', later(copies), 'plain pass', pass, '≤ 0.125');
  within('live, last four layers, s', late[0].seconds, 'plain pass', pass, '≤ 0.5');
  within('the same, tuned, s', later(late), 'plain pass', pass, '≤ 0.5');
  within('peak memory, GB', peak / 1e9, 'fp32 weights', (4 * checkpoint.parameters) / 1e9, '≤ 1.75');
  within('the same, 10 × the prompts', crowdedPeak / 1e9, 'fp32 weights', (4 * checkpoint.parameters) / 1e9, '≤ 1.75');
  console.log([`${DEFAULT_MODEL} on ${cpus().length} × ${cpus()[0].model}`, ...facts].join('\n'));
  console.table(rows);
});
