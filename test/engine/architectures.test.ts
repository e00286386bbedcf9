import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CAPTURE_KINDS } from '../../main/model/architectures/types';
import { decode } from '../../main/tensor/dtype';
import { parseSafetensors } from '../../main/tensor/safetensors';
import { Weights } from '../../main/tensor/weights';
import { fixture, readJson } from '../support/files';
import { inSandbox, largestGap, tiny, TINY_MODELS } from '../support/models';

const everyPosition = (tokens) => ({ tokens, positions: tokens.map((_, i) => i) });

describe.each(TINY_MODELS)('tiny %s against transformers', async (name) => {
  const { model, inference } = await tiny(name);
  const expected = readJson(fixture('tiny', `${name}.expected.json`));

  test('names its tensors as named_parameters does', () => {
    const { tensors } = model.checkpoint;
    const weights = new Weights(model.checkpoint);
    const isVision = (key) => /vision|visual|projector/.test(key);
    // Gemma 4's factor for each layer is stored, though it is no parameter.
    expect(
      tensors.filter((one) => one.writable && !one.name.endsWith('layer_scalar')).map((tensor) => tensor.name),
    ).toEqual(expected.parameters.filter((key) => !isVision(key)));
    // transformers has changed the tower's names, so those need only be found.
    expect(new Set(expected.parameters.filter(isVision).map((key) => weights.tensor(key)))).toEqual(
      new Set(tensors.filter(({ writable }) => !writable)),
    );
  });

  test('tokenises literal text and chat prompts', () => {
    const { tokenizer } = model;
    expect(tokenizer.encodeLiteral(expected.text)).toEqual(expected.ids);
    for (const { prompt, input_ids } of expected.generations) {
      expect(tokenizer.encodeChat(prompt)).toEqual(input_ids);
      expect(tokenizer.encodeFramed(tokenizer.chat(prompt))).toEqual(input_ids);
    }
  });

  test('logits and every capture match within 1e-4', async () => {
    const bytes = readFileSync(fixture('tiny', `${name}.expected.safetensors`));
    const { tensors } = parseSafetensors(bytes, name);
    const reference = (key) =>
      decode(bytes.subarray(tensors.get(key).offset).subarray(0, tensors.get(key).length), 'F32');
    const layers = Array.from({ length: model.checkpoint.architecture.dimensions.layers }, (_, layer) => layer);
    const [{ activations, logits }] = await inference.read('capture', null, {
      sequences: [everyPosition(expected.ids)],
      layers,
      kinds: CAPTURE_KINDS,
      logits: true,
    });
    expect(largestGap(logits.data, reference('logits'))).toBeLessThan(1e-4);
    for (const layer of layers) {
      for (const kind of CAPTURE_KINDS)
        expect(
          largestGap(activations[layer][kind].data, reference(`${layer}.${kind}`)),
          `${layer}.${kind}`,
        ).toBeLessThan(1e-4);
    }
  });

  test('a batch gives the greedy tokens', async () => {
    const outputs = await inference.generate(null, {
      prompts: expected.generations.map(({ input_ids }) => input_ids),
      maxNewTokens: 20,
    });
    expect(outputs).toEqual(expected.generations.map(({ token_ids }) => token_ids));
  });
});

describe.each(['llama', 'qwen2', 'gemma4-text', 'qwen3-5-text'])('batching on tiny %s', async (name) => {
  const subject = await tiny(name);
  const { inference } = subject;
  // Few distinct tokens, so that prefixes are shared by chance.
  const tokens = (maxLength) => fc.array(fc.integer({ min: 10, max: 12 }), { minLength: 1, maxLength, size: 'max' });
  const lastLogits = async (sequences) =>
    (
      await inference.read('capture', null, {
        sequences: sequences.map((ids) => ({ tokens: ids, positions: [ids.length - 1] })),
        layers: [],
        kinds: [],
        logits: true,
      })
    ).map(({ logits }) => logits.data);

  test('logits are bit-identical alone and in any batch, past one step of prefill', async () => {
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.oneof(tokens(8), tokens(700)), { minLength: 2, maxLength: 6 }),
        async (sequences) => {
          const together = await lastLogits(sequences);
          for (const [i, sequence] of sequences.entries())
            expect(together[i]).toEqual((await lastLogits([sequence]))[0]);
        },
      ),
      { seed: 3, numRuns: 8 },
    );
  });

  test('300 prompts, more than one batch holds, answer as they do alone', async () => {
    const prompts = fc.sample(tokens(40), { seed: 4, numRuns: 300 });
    const together = await inference.generate(null, { prompts, maxNewTokens: 12 });
    for (let i = 0; i < prompts.length; i += 7)
      expect(together[i]).toEqual((await inference.generate(null, { prompts: [prompts[i]], maxNewTokens: 12 }))[0]);
  });

  test('base and patched runs interleave without mixing', async () => {
    const request = { prompts: [[10, 11, 12]], maxNewTokens: 16 };
    const patches = [null];
    for (const script of ['layers[0].mlp.down_proj *= -2', 'layers[0].mlp.down_proj *= 3\nunembed[20:90] *= 2'])
      patches.push((await inSandbox(subject, script)).sandbox.patch);
    const oneByOne = [];
    for (const patch of patches) oneByOne.push(await inference.generate(patch, request));
    expect(new Set(oneByOne.map(String)).size).toBe(3);
    expect(
      await Promise.all(patches.map((patch, i) => inference.generate(patch, request, { background: i === 1 }))),
    ).toEqual(oneByOne);
  });

  test('non-finite activations name their layer', async () => {
    const { patch } = (await inSandbox(subject, 'layers[1].mlp.up_proj[:] = 1e38\nlayers[1].mlp.down_proj[:] = 1e38'))
      .sandbox;
    await expect(inference.generate(patch, { prompts: [[10, 11]], maxNewTokens: 2 })).rejects.toThrow(
      /non-finite in layer 1/,
    );
  });

  test('a prompt past the context is refused', async () => {
    await expect(inference.generate(null, { prompts: [Array(4090).fill(5)], maxNewTokens: 7 })).rejects.toThrow(
      /context is 4096/,
    );
  });
});
