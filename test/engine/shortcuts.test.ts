import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { Random } from '../../main/common/random';
import { OnnxSession } from '../../main/compute/runtime';
import { NonFiniteError } from '../../main/compute/unit';
import { LocalInference } from '../../main/infer/inference';
import { HostKvCache } from '../../main/infer/kv-cache';
import { Activations } from '../../main/infer/pristine/activations';
import { Traces } from '../../main/infer/pristine/traces';
import { Variant } from '../../main/infer/variant';
import { buildPatch } from '../../main/patch/patch-file';
import { wholeRegion } from '../../main/tensor/array';
import { argmax, softmax } from '../../main/tensor/summary';
import { Weights } from '../../main/tensor/weights';
import { scratch } from '../support/files';
import { casesOf, inSandbox, tiny } from '../support/models';

const maxNewTokens = 14;
// A common start, and few distinct tokens, so that prefixes are shared and answers repeat.
const prompts = fc
  .sample(fc.array(fc.integer({ min: 10, max: 22 }), { minLength: 1, maxLength: 12 }), { seed: 1, numRuns: 14 })
  .map((tokens) => [3, 4, 5, ...tokens]);

const edits = fc.array(
  fc.record({
    place: fc.constantFrom(
      'prompt rows',
      'answer rows',
      'other rows',
      'ranked rows',
      'many rows',
      'twin rows',
      'norm',
      'last layer',
      'any tensor',
      'layer embeddings',
    ),
    size: fc.constantFrom(0.01, 0.1, 1),
    seed: fc.nat(),
  }),
  { maxLength: 3 },
);

/** Noise in the places that each shortcut treats in its own way. */
function patchOf({ checkpoint, identity }, answers, chosen) {
  const { embedding, output, finalGain, layerPrefix, dimensions, layerEmbeddings } = checkpoint.architecture;
  const weights = new Weights(checkpoint);
  for (const { place, size, seed } of chosen) {
    const random = new Random(String(seed));
    const tensors = checkpoint.tensors.filter(({ writable }) => writable).map(({ name }) => name);
    const all = Array.from({ length: dimensions.vocab }, (_, id) => id);
    const shake = (name, row) => {
      const tensor = weights.tensor(name);
      const region = row === undefined ? wholeRegion(tensor.shape) : wholeRegion(tensor.shape).with(0, [row, row + 1]);
      weights.write(
        tensor,
        region,
        weights.read(tensor, region).map((value) => value + size * random.normal()),
      );
    };
    const shakeRows = (name, rows, count) =>
      random
        .shuffle(rows)
        .slice(0, count)
        .forEach((row) => shake(name, row));
    ({
      'prompt rows': () => shakeRows(embedding, prompts.flat(), 1),
      'answer rows': () => shakeRows(random.pick([embedding, output]), answers.flat(), 2),
      'other rows': () => shakeRows(output, all, 3),
      'ranked rows': () =>
        shakeRows(
          output,
          all.filter((id) => !prompts.flat().includes(id)),
          350,
        ),
      'many rows': () => shakeRows(output, all, 40),
      // An exact tie, which the lower id must win.
      'twin rows': () => {
        const tensor = weights.tensor(output);
        weights.setRows(
          tensor,
          new Map([[random.pick(all), weights.readRows(tensor, random.pick(answers.flat()), 1)]]),
        );
      },
      norm: () => shake(finalGain),
      'last layer': () =>
        shake(random.pick(tensors.filter((name) => name.startsWith(layerPrefix(dimensions.layers - 1))))),
      'layer embeddings': () => shakeRows(layerEmbeddings?.table ?? embedding, prompts.flat(), 1),
      'any tensor': () => shake(random.pick(tensors)),
    })[place]();
  }
  return buildPatch(weights, identity);
}

describe.each(
  casesOf(
    [
      ['llama', {}],
      ['gemma3', {}],
      ['gpt2', {}],
      ['gemma4-text', {}],
      ['qwen3-5-text', {}],
      ['llama-f16', { lowMemory: true }],
    ],
    [
      ['llama-f16', {}],
      ['qwen2', {}],
      ['llama', { lowMemory: true }],
      ['gpt2', { lowMemory: true }],
    ],
  ),
)('on tiny %s %j', async (name, mode) => {
  const { model } = await tiny(name);
  const start = (options?) =>
    new LocalInference(model.checkpoint, { ...model.identity, execution: { provider: 'cpu', ...mode } }, options);
  const reference = start();
  const plain = (patch) => reference.generate(patch, { prompts, maxNewTokens, plain: true });
  const answers = await plain(null);

  test('every shortcut gives the tokens of a plain run, for random patches', async () => {
    const folder = scratch();
    const [warm, cramped] = [start(), start({ activations: 60_000 })];
    expect(await warm.generate(null, { prompts, maxNewTokens, pristine: { folder } })).toEqual(answers);
    let changed = 0;
    const property = fc.asyncProperty(edits, fc.nat(6), async (chosen, urgent) => {
      const patch = patchOf(model, answers, chosen);
      const expected = await plain(patch);
      changed += expected.filter((tokens, i) => String(tokens) !== String(answers[i])).length;
      const ways = {
        'with everything held': [warm, { folder, answers, urgent }],
        'with little held': [cramped, { folder, urgent }],
        'as a grader': [start({ activations: 0 }), { folder, answers }],
        'with drafts alone': [warm, { folder: scratch(), answers }],
        'with guesses alone': [warm, undefined],
      };
      for (const [way, [inference, pristine]] of Object.entries(ways)) {
        const heard = prompts.map(() => []);
        const onToken = ({ index, token, last }) => heard[index].push(token, ...(last ? ['end'] : []));
        expect(await inference.generate(patch, { prompts, maxNewTokens, pristine }, { onToken }), way).toEqual(
          expected,
        );
        expect(heard, way).toEqual(expected.map((tokens) => [...tokens, 'end']));
        if (inference !== warm && inference !== cramped) await inference.model.close();
      }
    });
    await fc.assert(property, { seed: 6, numRuns: 20 });
    // Both outcomes must have been common, or this proved little.
    expect(changed / (20 * prompts.length)).toSatisfy((share) => share > 0.1 && share < 0.9);
  });

  test('a comparison with the base is that of the full logits, with or without what is stored', async () => {
    const folder = scratch();
    const logitsOf = async (patch) =>
      (
        await reference.read('capture', patch, {
          sequences: prompts.map((tokens) => ({ tokens, positions: tokens.map((_, i) => i) })),
          layers: [],
          kinds: [],
          logits: true,
        })
      ).flatMap(
        ({
          logits: {
            shape: [rows, width],
            data,
          },
        }) => Array.from({ length: rows }, (_, row) => softmax(data.subarray(row * width, (row + 1) * width))),
      );
    const [before, nexts] = [await logitsOf(null), prompts.flatMap((tokens) => [...tokens.slice(1), undefined])];
    const texts = prompts.map((tokens) => ({ tokens, from: 0 }));
    const compared = async (on, patch, options) => (await on.read('compare', patch, { texts, ...options })).flat();
    const cached = new LocalInference(model.checkpoint, model.identity, { activations: 5e6 });
    const empty = await compared(cached, patchOf(model, answers, []), { folder, isRepeated: true });
    expect(empty.map(({ kl }) => kl)).toEqual(before.map(() => 0));
    for (const place of ['other rows', 'prompt rows', 'norm', 'last layer']) {
      const patch = patchOf(model, answers, [{ place, size: 0.5, seed: 1 }]);
      const after = await logitsOf(patch);
      const expected = before.map((p, row) => {
        const [q, next] = [after[row], nexts[row]];
        const of = (id) => [p, q].map((side) => expect.closeTo(Math.log(side[id]), 3));
        const kl = expect.closeTo(
          p.reduce((sum, value, i) => sum + value * Math.log(value / q[i]), 0),
          4,
        );
        return { kl, top: [p, q].map(argmax), ofTop: of(argmax(p)), ofNext: next === undefined ? undefined : of(next) };
      });
      const plain = await compared(reference, patch, {});
      expect(plain).toEqual(expected);
      expect(await compared(cached, patch, { folder, isRepeated: true })).toEqual(plain);
    }
  });
});

describe('no work is done twice', async () => {
  const subject = await tiny('llama-f16');
  const { model, inference } = subject;
  const folder = scratch();
  const answers = await inference.generate(null, { prompts, maxNewTokens, pristine: { folder } });
  const read = new Set(
    prompts.flatMap((prompt, i) =>
      [...prompt, ...answers[i].slice(0, -1)].map((_, end, tokens) => String(tokens.slice(0, end + 1))),
    ),
  ).size;

  /** The tokens that went through any layer, and the logits that were computed. */
  async function workOf(script, runner = inference, pristine = { folder, answers }) {
    const { patch } = (await inSandbox(subject, script)).sandbox;
    const [layers, widths] = [[], []];
    const { run } = OnnxSession.prototype;
    const spy = vi.spyOn(OnnxSession.prototype, 'run').mockImplementation(async function (feeds, names) {
      const result = await run.call(this, feeds, names);
      if (feeds.mask) layers.push(feeds.x.shape[0]);
      else widths.push(result.y.length / feeds.x.shape[0]);
      return result;
    });
    const outputs = await runner.generate(patch, { prompts, maxNewTokens, pristine }).finally(() => spy.mockRestore());
    return { outputs, passes: layers.length, rows: layers.reduce((sum, count) => sum + count, 0), widths };
  }

  test('an edit to output rows scans only those rows, in a fresh process too', async () => {
    const fresh = new LocalInference(model.checkpoint, model.identity, { activations: 0 });
    expect(await workOf('unembed[[380, 381, 382]] *= 0.5', fresh)).toMatchObject({
      outputs: answers,
      rows: 0,
      widths: [32, 3],
    });
  });

  test('an edit to an embedding row reruns only the sequences that have it', async () => {
    const rare = answers
      .flat()
      .find(
        (id) =>
          answers.flat().filter((other) => other === id).length === 1 &&
          id > 22 &&
          answers.some((one) => one.slice(0, -1).includes(id)),
      );
    const { rows } = await workOf(`embed[${rare}] *= 1.001`);
    expect(rows).toSatisfy((count) => count > 0 && count <= 3 * maxNewTokens);
  });

  test('an edit at a layer starts at that layer', async () => {
    const { outputs, passes, rows } = await workOf('layers[2].mlp.down_proj[0, 0] *= 1.01');
    expect([outputs, passes]).toEqual([answers, 1]);
    expect(rows).toBeLessThan(1.1 * read);
  });

  test('after an edit to a late layer, the prompts of changed answers skip the layers before it', async () => {
    const script = 'layers[2].mlp.down_proj *= -3';
    const spy = vi.spyOn(Activations.prototype, 'keysOf').mockReturnValue([]);
    const whole = await workOf(script).finally(() => spy.mockRestore());
    const { outputs, rows } = await workOf(script);
    expect(outputs).toEqual(whole.outputs);
    expect(rows).toBeLessThan(whole.rows);
  });

  test('drafts that hold are checked in one pass', async () => {
    expect(await workOf('layers[0].mlp.down_proj[0, 0] *= 1.01')).toMatchObject({ outputs: answers, passes: 3 });
  });

  test('an edit that is tuned is checked against the answers of the last one', async () => {
    const runner = new LocalInference(model.checkpoint, model.identity, { activations: 0 });
    const first = await workOf('layers[0].mlp.down_proj *= -3', runner);
    const tuned = await workOf('layers[0].mlp.down_proj *= -3\nlayers[0].mlp.down_proj[0, 0] *= 1.01', runner);
    expect(first.passes).toBeGreaterThan(15);
    expect(tuned).toMatchObject({ outputs: first.outputs, passes: 3 });
  });

  test('a prompt with a copied row is checked against the answer to the prompt that it now reads as', async () => {
    const request = {
      prompts: [
        [3, 200, 12],
        [3, 201, 12],
      ],
      maxNewTokens,
    };
    const pristine = { folder: scratch(), answers: await inference.generate(null, request) };
    await inference.generate(null, { ...request, pristine });
    const { patch } = (await inSandbox(subject, 'embed[200] = embed[201]')).sandbox;
    const forward = vi.spyOn(Variant.prototype, 'forward');
    const outputs = await inference.generate(patch, { ...request, pristine });
    const passes = forward.mock.calls.length;
    forward.mockRestore();
    expect(pristine.answers[0]).not.toEqual(pristine.answers[1]);
    expect([outputs, passes]).toEqual([[pristine.answers[1], pristine.answers[1]], 1]);
  });

  test('a guess that overflows fails no answer', async () => {
    const token = answers.map(([first]) => first).find((id) => !prompts.flat().includes(id));
    // The model no longer says this token, and could not read it.
    const script = `unembed[${token}] = 0\nembed[${token}] = 1`;
    const { patch } = (await inSandbox(subject, script)).sandbox;
    const expected = await inference.generate(patch, { prompts, maxNewTokens, plain: true });
    const { forward } = Variant.prototype;
    const spy = vi.spyOn(Variant.prototype, 'forward').mockImplementation(function (step, ...rest) {
      return step.tokens.includes(token)
        ? Promise.reject(new NonFiniteError('layer 0'))
        : forward.call(this, step, ...rest);
    });
    const heard = prompts.map(() => []);
    const onToken = ({ index, token: next }) => heard[index].push(next);
    const outputs = await inference
      .generate(patch, { prompts, maxNewTokens, pristine: { folder, answers } }, { onToken })
      .finally(() => spy.mockRestore());
    expect([outputs, heard]).toEqual([expected, expected]);
  });

  test('a patched run adds nothing to the stored traces, and a damaged one is computed again', async () => {
    const contents = () => readdirSync(folder).map((name) => readFileSync(join(folder, name), 'base64'));
    const before = contents();
    await workOf('layers[1].mlp.down_proj *= -3\nunembed[20:200] *= 2');
    await workOf('embed[11] *= -3');
    expect(contents()).toEqual(before);
    for (const name of readdirSync(folder))
      writeFileSync(join(folder, name), readFileSync(join(folder, name)).fill(7, 600, 700));
    expect((await workOf('unembed[380] *= 0.5', new LocalInference(model.checkpoint, model.identity))).outputs).toEqual(
      answers,
    );
    expect(contents()).toEqual(before);
  });
});

test('the folder of traces is kept within its size', async () => {
  const traces = new Traces(scratch(), 50_000);
  for (let i = 0; i < 40; i++)
    await traces.set([i], 1, {
      answer: [i],
      states: new Float32Array(1000),
      ids: new Int32Array(8),
      values: new Float32Array(8),
    });
  const sizes = readdirSync(traces.folder).map((name) => statSync(join(traces.folder, name)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toSatisfy((total) => total > 40_000 && total <= 55_000);
});

test('answers that outgrow the cache wait their turn, and come out the same', async () => {
  const { model, inference } = await tiny('llama');
  const request = { prompts, maxNewTokens: 60 };
  const expected = await inference.generate(null, { ...request, plain: true });
  const cramped = new LocalInference(model.checkpoint, model.identity);
  const cache = (cramped.model.spareCache = new HostKvCache(model.checkpoint.architecture.dimensions, 150 * 384));
  let most = 0;
  expect(await cramped.generate(null, request, { onToken: () => (most = Math.max(most, cache.inUse)) })).toEqual(
    expected,
  );
  expect(expected.flat().length).toBeGreaterThan(3 * cache.limit);
  expect(most).toSatisfy((count) => count > cache.limit && count < 2 * cache.limit);
});
