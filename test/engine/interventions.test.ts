// What interventions and gradients cost, and that no cache or batch changes them. autograd.test.ts checks their values.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { OnnxSession } from '../../main/compute/runtime';
import { generate } from '../../main/infer/generate';
import { MAX_GRADIENT_TOKENS } from '../../main/infer/gradient';
import { LocalInference } from '../../main/infer/inference';
import { continuationTerms } from '../../main/infer/loss';
import { Activations } from '../../main/infer/pristine/activations';
import { RememberingInference } from '../../main/infer/remembering';
import { scratch } from '../support/files';
import {
  everyIntervention,
  everyTerm,
  everythingOf,
  matricesOf,
  noise,
  number,
  relativeGap,
} from '../support/interventions';
import { inSandbox, tiny } from '../support/models';

const text = (length, seed = 0) =>
  Array.from({ length }, (_, i) => (i < 5 ? 10 + i : 10 + ((i * 37 + seed * 11) % 300)));
const steer = (seed, rest = {}) => ({
  site: 'mlp',
  layer: 1,
  action: 'add',
  values: noise([32], seed, { size: 5 }),
  ...rest,
});
const scored = (tokens, rest = {}) => ({ tokens, terms: continuationTerms(tokens, tokens.length - 2), ...rest });

function spy(owner, method) {
  const spied = vi.spyOn(owner, method);
  onTestFinished(() => spied.mockRestore());
  return spied;
}

const logitsOf = async (inference, texts, interventions?) => {
  const sequences = texts.map((tokens) => ({ tokens, positions: [tokens.length - 1] }));
  const read = await inference.read('capture', null, { sequences, layers: [], kinds: [], logits: true, interventions });
  return read.map(({ logits }) => logits.data);
};

describe.each(['qwen3', 'gpt2', 'gemma4-text', 'qwen3-5-text'])('interventions on tiny %s', (name) => {
  test('give the same bits alone and in a batch, and leave later plain runs as they were', async () => {
    const { inference, model } = await tiny(name);
    const texts = [text(14, 1), text(14, 2), text(14, 1).with(13, 99)];
    const [before, interventions] = [await logitsOf(inference, texts), everyIntervention(model.checkpoint, 14)];
    const together = await logitsOf(inference, texts, interventions);
    for (const [i, one] of texts.entries()) {
      expect(await logitsOf(inference, [one], interventions)).toEqual([together[i]]);
      expect(together[i]).not.toEqual(before[i]);
    }
    expect(await logitsOf(inference, texts)).toEqual(before);
  });

  test('hold through guessed tokens, stored traces and remembered answers', async () => {
    const { inference } = await tiny(name);
    const remembering = new RememberingInference(inference);
    const request = { prompts: [text(9, 1), text(12, 2), text(9, 1).slice(0, 7)], maxNewTokens: 12 };
    const pristine = { folder: scratch(), answers: await inference.generate(null, request) };
    await remembering.generate(null, { ...request, pristine });
    const [[tensor, [rows, columns]]] = matricesOf(inference.model.checkpoint, 2).slice(-1);
    const lowRank = (seed) => ({ tensor, left: noise([1, rows], seed, { size: 2 }), right: noise([1, columns], 0) });
    const seen = [String(pristine.answers)];
    for (const one of [steer(1), steer(2), steer(1, { positions: [-1] }), lowRank(1), lowRank(2)]) {
      const expected = await inference.generate(null, { ...request, interventions: [one], plain: true });
      expect(await remembering.generate(null, { ...request, pristine, interventions: [one] })).toEqual(expected);
      seen.push(String(expected));
    }
    expect(new Set(seen).size).toBe(seen.length);
    expect(await inference.generate(null, { ...request, pristine })).toEqual(pristine.answers);
  });
});

test('a run that records activations makes its changes, and records nothing that they touched', async () => {
  const { base } = (await tiny()).inference.model;
  const activations = new Activations(base.dimensions, 1e7);
  const [plain, changed] = [
    { index: 0, prompt: text(9) },
    { index: 0, prompt: text(9), changes: [steer(1, { layer: 0, positions: [4, 8] })] },
  ];
  const run = (job, options = {}) => generate(base, [job], { maxNewTokens: 10, ...options });
  const expected = [await run(changed), await run(plain)];
  expect(expected[0]).not.toEqual(expected[1]);
  for (let i = 0; i < 2; i++)
    expect([await run(changed, { activations }), await run(plain, { activations })]).toEqual(expected);
});

test('another vector or factor builds no session', async () => {
  const { inference, model } = await tiny();
  const [tensor, [rows, columns]] = matricesOf(model.checkpoint, 1)[0];
  const step = (seed, rank) =>
    inference.read('gradient', null, {
      sequences: [scored(text(12))],
      interventions: [steer(seed), { tensor, left: noise([rank, rows], seed), right: noise([rank, columns], seed) }],
      sites: [{ site: 'mlp', layer: 1 }],
      factors: true,
    });
  const first = await step(1, 1);
  const built = spy(OnnxSession, 'create');
  expect((await step(2, 3)).values).not.toEqual(first.values);
  await logitsOf(inference, [text(8)], [steer(3, { site: 'attention_heads' })]);
  await logitsOf(inference, [text(8)]);
  expect(built).not.toHaveBeenCalled();
});

test('a step of a search runs no lower layer and no earlier token, and gives what a whole pass does', async () => {
  const { inference } = await tiny('gemma3');
  const request = (seed, positions) => ({
    sequences: [text(15, 1), text(20, 2)].map((tokens) =>
      scored(tokens, { positions, changes: [steer(seed, { layer: 4, positions: [11] })] }),
    ),
    sites: [{ site: 'mlp', layer: 4 }],
  });
  await inference.read('gradient', null, request(1, [11]));
  const run = spy(OnnxSession.prototype, 'run');
  const { values, sites } = await inference.read('gradient', null, request(2, [11]));
  // Layers 4 to 6 in each direction, on positions 11 to 13 and 11 to 18.
  expect(run.mock.calls.flatMap(([feeds]) => (feeds.mask ? [feeds.x.shape[0]] : []))).toEqual(Array(6).fill(11));
  const whole = await inference.read('gradient', null, {
    ...request(2, [0, 11]),
    weights: [{ tensor: 'lm_head.weight' }],
  });
  expect(values).toEqual(whole.values);
  for (const i of [0, 1]) expect(relativeGap(sites[i][0].data, whole.sites[i][0].data.subarray(32))).toBeLessThan(1e-5);
});

test('a search gives the memory of the layers that it skips to packed weights, until they are needed again', async () => {
  const { inference } = await tiny('gemma3');
  const step = (isSearch) =>
    inference.read('gradient', null, {
      sequences: [scored(text(15), { positions: [11] })],
      sites: [{ site: 'mlp', layer: 4 }],
      isSearch,
    });
  const loaded = () => inference.model.base.resources.forward.loaded.flatMap(({ layer }) => layer ?? []).toSorted();
  const [before, streamed] = [await logitsOf(inference, [text(15)]), await step(false)];
  const built = spy(OnnxSession, 'create');
  const packed = await step(true);
  expect(relativeGap(packed.sites[0][0].data, streamed.sites[0][0].data)).toBeLessThan(1e-5);
  // The output matrix, the final norm and three layers.
  expect(built.mock.calls.map(([, { lowMemory }]) => lowMemory)).toEqual(Array(5).fill(false));
  expect([await step(true), built.mock.calls.length, loaded()]).toEqual([packed, 5, [4, 5, 6]]);
  const released = spy(OnnxSession.prototype, 'release');
  expect(await logitsOf(inference, [text(15)])).toEqual(before);
  expect([released.mock.calls.length, loaded().length]).toEqual([5, 7]);
});

test('the gradients of many texts, in several steps, are those of each alone', async () => {
  const { inference, model } = await tiny('qwen2');
  const sequences = [400, 12, 30, 700, 13].map((length, seed) => {
    const tokens = text(length, seed);
    return { tokens, terms: everyTerm(tokens), positions: [3, length - 2] };
  });
  const request = { interventions: [steer(1)], ...everythingOf(model.checkpoint) };
  const together = await inference.read('gradient', null, { ...request, sequences });
  const sums = together.weights.map(({ data }) => new Float32Array(data.length));
  for (const [i, sequence] of sequences.entries()) {
    const alone = await inference.read('gradient', null, { ...request, sequences: [sequence] });
    expect(together.values[i]).toEqual(alone.values[0]);
    alone.sites[0].forEach(({ data }, j) => expect(relativeGap(together.sites[i][j].data, data)).toBeLessThan(1e-4));
    alone.weights.forEach(({ data }, j) => data.forEach((value, k) => (sums[j][k] += value)));
  }
  sums.forEach((sum, j) => expect(relativeGap(together.weights[j].data, sum)).toBeLessThan(1e-4));
});

test('gradients that run at once, or after a cancelled one, are those that run alone', async () => {
  const subject = await tiny();
  const { inference } = subject;
  const { patch } = (await inSandbox(subject, 'layers[1].mlp.down_proj *= 2')).sandbox;
  const request = (seed) => ({
    sequences: [{ tokens: text(12), terms: everyTerm(text(12)), positions: [4] }],
    interventions: [steer(seed, { positions: [4] })],
    sites: [{ site: 'attention', layer: 0 }],
  });
  const jobs = [
    [null, request(1)],
    [patch, request(1)],
    [patch, request(2)],
    [null, request(3)],
  ];
  const alone = [];
  for (const job of jobs)
    alone.push(await new LocalInference(subject.model.checkpoint, subject.model.identity).read('gradient', ...job));
  let calls = 0;
  const signal = { throwIfAborted: () => void expect(++calls).toBeLessThan(4) };
  await expect(inference.read('gradient', ...jobs[0], { signal })).rejects.toThrow(/less than 4/);
  expect(await Promise.all(jobs.map((job) => inference.read('gradient', ...job)))).toEqual(alone);
});

test('a device that keeps no cache is sent only the keys and values that a step reads', async () => {
  const { inference, model } = await tiny('qwen2');
  // CUDA's graphs and feeds, run on the CPU.
  const create = OnnxSession.create.bind(OnnxSession);
  spy(OnnxSession, 'create').mockImplementation((graph, execution) => create(graph, { ...execution, provider: 'cpu' }));
  const cuda = new LocalInference(model.checkpoint, { ...model.identity, execution: { provider: 'cuda' } });
  const request = { prompts: [text(600, 1), text(9, 2)], maxNewTokens: 6, plain: true };
  expect(await cuda.generate(null, request)).toEqual(await inference.generate(null, request));

  const run = spy(OnnxSession.prototype, 'run');
  await cuda.generate(null, { ...request, prompts: [text(600, 1).toReversed(), text(9, 2)], maxNewTokens: 1 });
  const sent = run.mock.calls.flatMap(([feeds]) => (feeds.mask ? [feeds.cached_keys.shape[0] / 2] : []));
  // A row of zeros, and for the long prompt's second step the tokens of its first. Nothing is sent for the short one.
  expect([...new Set(sent)]).toEqual([1, 321]);

  const step = { sequences: [scored(text(20), { positions: [9] })], sites: [{ site: 'pattern', layer: 1 }] };
  const [theirs, ours] = [await cuda.read('gradient', null, step), await inference.read('gradient', null, step)];
  expect(relativeGap(theirs.sites[0][0].data, ours.sites[0][0].data)).toBeLessThan(1e-4);
});

test.each([
  [{ interventions: [steer(1, { layer: 3 })] }, /layer of mlp is 3; expected 0 to 2/],
  [{ interventions: [steer(1, { positions: [12] })] }, /position 12.*expected -12 to 11/],
  [{ interventions: [steer(1, { positions: [11, -1] })] }, /position twice/],
  [{ interventions: [steer(1, { head: 0 })] }, /only attention_heads and pattern/],
  [{ interventions: [steer(1, { values: noise([5, 32], 1) })] }, /shape \[5, 32\]; expected \[12, 32\]/],
  [{ interventions: [steer(1, { site: 'pattern', values: noise([7], 1) })] }, /expected \[4, 12, 12\], by heads/],
  [{ interventions: [steer(1, { values: number(NaN) })] }, /not finite/],
  [{ interventions: [{ tensor: 'model.norm.weight', left: number(1), right: number(1) }] }, /a matrix of a layer/],
  [{ sequences: [scored(text(MAX_GRADIENT_TOKENS + 1))] }, /1025 tokens.*at most 1024/],
  [{ sequences: [{ tokens: text(5), terms: [] }] }, /nothing to score/],
])('a bad request is refused: %#', async (request, message) => {
  const { inference } = await tiny();
  await expect(inference.read('gradient', null, { sequences: [scored(text(12))], ...request })).rejects.toThrow(
    message,
  );
});
