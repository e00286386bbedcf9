import { describe, expect, onTestFinished, test } from 'vitest';
import { logitLens, proseLens } from '../../main/benches/workspacebench/lenses';
import { UserError } from '../../main/common/errors';
import { Target } from '../../main/infer/processes/target';
import { locationOf } from '../../main/model/open';
import { fixture, readJson } from '../support/files';
import { inSandbox, tiny } from '../support/models';

const { layers, positions, k, maxNewTokens, models } = readJson(fixture('lenses.json'));

describe.each(Object.keys(models))('tiny %s against transformers', async (name) => {
  const { model, inference } = await tiny(name);
  const { tokens, cells, inner } = models[name];
  const expected = (readoutOf) => [cells.map((row) => row.map(readoutOf))];

  test('the logit lens gives the same tokens and logits', async () => {
    const lens = logitLens(model, inference, null, { k, reader: 'own' });
    expect(await lens.read([{ tokens, positions }], layers)).toEqual(
      expected(({ ids, logits }) => ({
        tokens: ids.map((id) => model.tokenizer.piece(id)),
        scores: logits.map((logit) => expect.closeTo(logit, 3)),
      })),
    );
  });

  test("the prose lens's first two samples are the greedy answers to its two prompts", async () => {
    const lens = proseLens(model, inference, null, { samples: 2, maxNewTokens, reader: 'own' });
    expect(await lens.read([{ tokens, positions }], layers)).toEqual(expected(({ samples }) => ({ samples })));
  });

  test('a scaled vector at an inner layer gives the same tokens, up to a stop token', async () => {
    const [{ activations }] = await inference.read('capture', null, {
      sequences: [{ tokens, positions: [positions[0]] }],
      layers: [0],
      kinds: ['residual'],
    });
    const { prompt, place, answer } = inner;
    const request = { vectors: activations[0].residual.data, prompt, place, maxNewTokens };
    expect(await inference.read('describe', null, { ...request, stopIds: [] })).toEqual([answer]);
    expect(await inference.read('describe', null, { ...request, stopIds: [answer[0]] })).toEqual([[answer[0]]]);
  });
});

const llama = await tiny();
const sequence = { tokens: models.llama.tokens, positions };
const patchOf = async (script) => (await inSandbox(llama, script)).sandbox.patch;
const middle = await patchOf('layers[1].mlp.down_proj *= -3');
const finalNorm = await patchOf('final_norm[:] *= -1');

describe.each([
  ['logit', logitLens, { k }],
  ['prose', proseLens, { samples: 4, maxNewTokens }],
])('the %s lens', (_, make, options) => {
  const lensOf = (patch = null, reader = 'own', engine = llama.inference) =>
    make(llama.model, engine, patch, { ...options, reader });
  const read = async (...settings) => (await lensOf(...settings).read([sequence], layers))[0];

  test('a patch changes what the base weights read from its layer on', async () => {
    const [before, after] = [await read(), await read(middle, 'base')];
    expect(after[0]).toEqual(before[0]);
    expect(after[1]).not.toEqual(before[1]);
    expect(after[2]).not.toEqual(before[2]);
  });

  test('a patch after the last layer shows only where its own weights read', async () => {
    const before = await read();
    expect(await read(finalNorm, 'base')).toEqual(before);
    expect(await read(finalNorm, 'own')).not.toEqual(before);
  });

  test('a readout does not depend on the cells read with it', async () => {
    const lens = lensOf();
    const sequences = [
      { tokens: [...sequence.tokens.slice(0, 4), 40, 41], positions: [5, 2] },
      { tokens: [0, 9], positions: [] },
      sequence,
      sequence,
    ];
    const order = [2, 0];
    const together = await lens.read(sequences, order);
    expect(together.map((rows) => rows.map((row) => row.length))).toEqual([2, 0, 2, 2].map((count) => [count, count]));
    const alone = async (tokens, layer, position) =>
      (await lens.read([{ tokens, positions: [position] }], [layer]))[0][0][0];
    expect(together[0][0][0]).toEqual(await alone(sequences[0].tokens, 2, 5));
    expect(together[2][1][1]).toEqual(await alone(sequence.tokens, 0, positions[1]));
    expect(together[0][1][1]).toEqual(together[2][1][0]);
    expect(together[3]).toEqual(together[2]);
  });

  test.each([
    [3, 0, 'Found layer 3; expected one from 0 to 2.'],
    [-1, 0, 'Found layer -1; expected one from 0 to 2.'],
    [0.5, 0, 'Found layer 0.5; expected one from 0 to 2.'],
    [0, 2, 'Found position 2; expected one from 0 to 1.'],
    [0, -1, 'Found position -1; expected one from 0 to 1.'],
  ])('layer %d at position %d is refused', async (layer, position, message) => {
    const reading = lensOf().read([{ tokens: [0, 9], positions: [position] }], [layer]);
    await expect(reading).rejects.toEqual(new UserError(message));
  });

  test.each(Object.keys(options))('a %s of 0 is refused', (key) => {
    expect(() => make(llama.model, llama.inference, null, { ...options, [key]: 0, reader: 'own' })).toThrow(UserError);
  });

  test('the target process reads the same', async () => {
    const target = new Target(locationOf(llama.model));
    onTestFinished(() => target.stop());
    expect(await read(middle, 'own', target)).toEqual(await read(middle));
  });
});

test('more samples leave the first ones as they are, and add new draws', async () => {
  const read = async (samples) => {
    const lens = proseLens(llama.model, llama.inference, null, { samples, maxNewTokens, reader: 'own' });
    return (await lens.read([sequence], [1]))[0][0][0].samples;
  };
  const six = await read(6);
  expect([six.slice(0, 3), new Set(six).size]).toEqual([await read(3), 6]);
});
