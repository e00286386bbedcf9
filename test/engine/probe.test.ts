import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { RememberingInference } from '../../main/infer/remembering';
import { nearestRows } from '../../main/patch/readout';
import { decode } from '../../main/tensor/dtype';
import { parseSafetensors } from '../../main/tensor/safetensors';
import { argmax, softmax } from '../../main/tensor/summary';
import { fixture, readJson } from '../support/files';
import { EMBED, inSandbox, largestGap, tiny } from '../support/models';

describe.each(['llama', 'qwen2', 'qwen3'])('tiny %s against transformers', async (name) => {
  const llama = await tiny(name);
  const { ids: tokens, text } = readJson(fixture('tiny', `${name}.expected.json`));
  const bytes = readFileSync(fixture('tiny', `${name}.expected.safetensors`));
  const { tensors } = parseSafetensors(bytes, name);
  const reference = (key) =>
    decode(bytes.subarray(tensors.get(key).offset).subarray(0, tensors.get(key).length), 'F32');

  test("a layer's attention pattern matches within 1e-5", async () => {
    expect(
      largestGap((await llama.inference.read('attention', null, { tokens, layer: 1 })).data, reference('1.pattern')),
    ).toBeLessThan(1e-5);
  });

  test("the lens of the last layer is the model's output, and that of an earlier one is its residual read as words", async () => {
    const lens = await llama.inference.read('lens', null, { tokens, positions: tokens.map((_, i) => i) });
    const vocab = reference('logits').length / tokens.length;
    lens.at(-1).forEach(([top], position) => {
      const probabilities = softmax(reference('logits').subarray(position * vocab, (position + 1) * vocab));
      expect([top.id, top.probability]).toEqual([argmax(probabilities), expect.closeTo(Math.max(...probabilities), 4)]);
    });
    const { printed } = await inSandbox(
      llama,
      `for w in words(residual(${JSON.stringify(text)}, layer=0, position=3), 3): print(w)`,
    );
    expect(printed).toEqual(lens[0][3].map(({ id }) => llama.model.tokenizer.piece(id)));
  });
});

test("a copied row's nearest neighbour is its source", async () => {
  const { weights } = (await inSandbox(await tiny(), 'embed[300] = embed[20]')).sandbox;
  const [first, second] = await nearestRows(weights, weights.tensor(EMBED), 300, 2);
  expect([first.id, first.value, second.value < 0.9]).toEqual([20, expect.closeTo(1, 5), true]);
});

test('a remembered answer is heard again in full, is not computed again, and never serves another patch', async () => {
  const llama = await tiny();
  const asked = [];
  const inference = new RememberingInference({
    generate: (patch, request, work) => asked.push(request.prompts) && llama.inference.generate(patch, request, work),
  });
  const { patch } = (await inSandbox(llama, 'embed[5] *= -3')).sandbox;
  const [one, two] = [
    [4, 5],
    [5, 6, 7],
  ];
  await inference.generate(patch, { prompts: [one], maxNewTokens: 6 });
  const heard = [[], []];
  const request = { prompts: [two, one], maxNewTokens: 6 };
  const answers = await inference.generate(patch, request, { onToken: ({ index, token }) => heard[index].push(token) });
  expect([answers, heard]).toEqual([await llama.inference.generate(patch, request), answers]);
  await inference.generate(null, request);
  expect(asked).toEqual([[one], [two], [two, one]]);
});
