// The same weights under other names, or in PyTorch's files, are the same model.
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LocalInference } from '../../main/infer/inference';
import { openFolder } from '../../main/model/open';
import { exportPatch } from '../../main/patch/exchange/export';
import { importCheckpoint } from '../../main/patch/exchange/import-checkpoint';
import { buildPatch } from '../../main/patch/patch-file';
import { NAMINGS, pickledLlama, renamed, storedAnew } from '../support/checkpoints';
import { SPARSE } from '../support/exports';
import { fixture, readJson, scratch } from '../support/files';
import { EMBED, inSandbox, tiny, valuesOf } from '../support/models';

const withBuffers = () =>
  storedAnew('llama', (tensor) =>
    tensor.name.endsWith('q_proj.weight')
      ? [tensor, { ...tensor, name: tensor.name.replace('q_proj.weight', 'rotary_emb.inv_freq') }]
      : tensor,
  );

test.each([
  ...NAMINGS.map(([label, name, from, to]) => [label, name, () => renamed(name, from, to)]),
  ['old buffers', 'llama', withBuffers],
  ['pytorch_model.bin', 'llama', () => pickledLlama()],
  ['an index of .bin shards', 'llama', () => pickledLlama(true)],
])('%s: generates, takes a patch, exports, and imports as a fine-tune', async (_, name, make) => {
  const model = await openFolder(make());
  const inference = new LocalInference(model.checkpoint, model.identity);
  const [{ input_ids, token_ids }] = readJson(fixture('tiny', `${name}.expected.json`)).generations;
  expect(await inference.generate(null, { prompts: [input_ids], maxNewTokens: 6 })).toEqual([token_ids.slice(0, 6)]);

  const { patch } = (await inSandbox({ model, inference }, SPARSE)).sandbox;
  const { out } = await exportPatch(model.checkpoint, patch, { as: 'checkpoint', out: join(scratch(), 'new') });
  const usual = await tiny(name);
  const { weights, warnings } = await importCheckpoint(usual.model.checkpoint, (await openFolder(out)).checkpoint);
  const wanted = (await inSandbox(usual, SPARSE)).sandbox.patch;
  expect([buildPatch(weights, usual.model.identity).sha256, warnings]).toEqual([wanted.sha256, []]);
});

test('a tensor answers to its name on disk too', async () => {
  const model = await openFolder(renamed('llama', /^model\./, ''));
  const { weights } = (await inSandbox({ model }, 'W["embed_tokens.weight"][0, 0] = 4')).sandbox;
  expect(valuesOf(weights, EMBED)[0]).toBe(4);
});

test('a base model that does not tie its head is refused for that', async () => {
  const folder = storedAnew('llama-f16', (tensor) => (tensor.name === 'lm_head.weight' ? [] : tensor));
  await expect(openFolder(folder)).rejects.toThrow(/lacks lm_head.weight.*AutoModelForCausalLM/);
});

test('beside safetensors, a .bin is not read, exported or part of the name', async () => {
  const folder = pickledLlama();
  cpSync(fixture('tiny', 'llama', 'model.safetensors'), join(folder, 'model.safetensors'));
  const model = await openFolder(folder);
  expect(model.identity).toEqual((await tiny()).model.identity);
  const { patch } = (await inSandbox({ model }, SPARSE)).sandbox;
  const { out } = await exportPatch(model.checkpoint, patch, { as: 'checkpoint', out: join(scratch(), 'new') });
  expect(readdirSync(out)).not.toContain('pytorch_model.bin');
});

test('a .bin of any tensors can be browsed, however they are laid out', async () => {
  const model = await openFolder(fixture('torch', 'zip.bin'), { browse: true });
  const { printed } = await inSandbox({ model }, 'print(W["transposed"][1].tolist())');
  expect(printed.join('').trim()).toBe('[1, 7, 13, 19]');
});
