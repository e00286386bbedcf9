import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { manifestOf } from '../../main/episode/tools/manifest';
import { LocalInference } from '../../main/infer/inference';
import { withGrader } from '../../main/infer/processes/grader';
import { Target } from '../../main/infer/processes/target';
import { locationOf, openFolder, parseHubReference } from '../../main/model/open';
import { buildPatch, parsePatch } from '../../main/patch/patch-file';
import { bytesOf } from '../../main/tensor/dtype';
import { serializeSafetensors } from '../../main/tensor/safetensors';
import { Weights } from '../../main/tensor/weights';
import { copyOfTiny, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny, valuesOf } from '../support/models';

const request = { prompts: [[10, 11]], maxNewTokens: 2 };

test("IWIBench's targets mean the commits that it pins", () => {
  expect(['google/gemma-3-1b-it', 'Google/Gemma-3-4B-it'].map((id) => parseHubReference(id))).toEqual([
    { id: 'google/gemma-3-1b-it', revision: 'dcc83ea841ab6100d6b47a070329e1ba4cf78752' },
    { id: 'google/gemma-3-4b-it', revision: '093f9f388b31de276ce2de164bdc2081324b9767' },
  ]);
});

test("Gemma 3's patches may use either spelling, and its vision tower is frozen", async () => {
  const gemma = await tiny('gemma3');
  const { checkpoint, identity } = gemma.model;
  const applied = (name, length) => {
    const bytes = serializeSafetensors([{ name, dtype: 'BF16', shape: [length], bytes: new Uint8Array(2 * length) }], {
      format: 'iwibench.replacements.v1',
      ...identity,
    });
    return buildPatch(parsePatch(bytes, 'p', { source: checkpoint, identity }).weights, identity).sha256;
  };
  const { sha256 } = (await inSandbox(gemma, 'final_norm[:] = 0')).sandbox.patch;
  expect([applied('language_model.model.norm.weight', 32), applied('model.language_model.norm.weight', 32)]).toEqual([
    sha256,
    sha256,
  ]);
  for (const name of ['vision_tower.vision_model.post_layernorm.bias', 'model.vision_tower.post_layernorm.bias']) {
    expect(() => applied(name, 8)).toThrow(/frozen/);
    await expect(inSandbox(gemma, `W["${name}"][:] = 1`)).rejects.toThrow(/frozen/);
  }
  expect(manifestOf(gemma.model).tensors.find(({ aliases }) => aliases.length > 1)).toEqual({
    name: 'model.language_model.embed_tokens.weight',
    aliases: ['model.language_model.embed_tokens.weight', 'lm_head.weight'],
    shape: [384, 32],
    dtype: 'bfloat16',
    writable: true,
  });
});

test("GPT-2's patches keep F32, and a head's slices are where its fused matrices have them", async () => {
  const gpt2 = await tiny('gpt2');
  const { patch } = (await inSandbox(gpt2, 'embed[3, 0] = 1.0001')).sandbox;
  expect([patch.metadata.format, valuesOf(patch.weights, 'wte.weight')[96]]).toEqual([
    'intraweight.replacements.v1',
    Math.fround(1.0001),
  ]);
  const logitsAfter = async (script) =>
    (
      await gpt2.inference.read('capture', (await inSandbox(gpt2, script)).sandbox.patch, {
        sequences: [{ tokens: [10, 11, 12], positions: [2] }],
        layers: [],
        kinds: [],
        logits: true,
      })
    )[0].logits.data;
  const silenced = 'h = layers[1].heads[2]\nh.o_proj[:] = 0\n';
  expect(await logitsAfter(`${silenced}h.q_proj[:] = 1\nh.k_proj[:] = 2\nh.v_proj[:] = 3`)).toEqual(
    await logitsAfter(silenced),
  );
  expect(await logitsAfter(silenced)).not.toEqual(await logitsAfter(''));
});

test('a model that we cannot run is refused by commands, and can be browsed and patched', async () => {
  const folder = copyOfTiny('llama', { model_type: 'mamba' });
  await expect(openFolder(folder)).rejects.toThrow(/"mamba"/);
  const model = await openFolder(folder, { browse: true });
  expect(model.checkpoint.architecture.dimensions).toMatchObject({ layers: 3, vocab: 384 });
  const inference = new Target(locationOf(model));
  const { patch } = (await inSandbox({ model, inference }, 'embed[" cube"] *= 2\nlayers[2].mlp.up_proj[0] = 1'))
    .sandbox;
  expect(patch.changes.map(({ tensor }) => tensor.name)).toEqual([EMBED, 'model.layers.2.mlp.up_proj.weight']);
  await expect(inference.generate(patch, request)).rejects.toThrow(/browsed, but not run.*"mamba"/);
  expect(inference.pid).toBeUndefined();
});

test('any safetensors file can be browsed, whatever its dtypes and shapes', async () => {
  const stored = [
    ['count', 'I64', [], BigInt64Array.of(-7n)],
    ['empty', 'F32', [0, 4], new Float32Array()],
    ['e4', 'F8_E4M3', [4], Uint8Array.of(0x38, 0xc4, 0x7e, 0x01)],
    ['e5', 'F8_E5M2', [3], Uint8Array.of(0x3c, 0x7b, 0xfc)],
    ['kernel', 'I8', [1, 2, 2], Int8Array.of(1, -2, 3, -4)],
    ['wide', 'F64', [2], Float64Array.of(0.5, -3)],
    ['z', 'C64', [1], Float32Array.of(3, 4)],
  ].map(([name, dtype, shape, data]) => ({ name, dtype, shape, bytes: bytesOf(data) }));
  const path = scratchFile('unet.safetensors', serializeSafetensors(stored, {}));
  for (const source of [path, join(path, '..')]) {
    const { checkpoint, obstacle } = await openFolder(source, { browse: true });
    const values = checkpoint.tensors.map(({ name }) => [name, ...valuesOf(new Weights(checkpoint), name)]);
    expect(values).toEqual([
      ['count', -7],
      ['e4', 1, -3, 448, 2 ** -9],
      ['e5', 1, 57_344, -Infinity],
      ['kernel', 1, -2, 3, -4],
      ['wide', 0.5, -3],
      ['z', 5],
    ]);
    expect([checkpoint.tensors.some(({ writable }) => writable), obstacle]).toEqual([
      false,
      expect.stringContaining('config.json'),
    ]);
  }
});

test.each([
  [
    'weights rewritten with their old time',
    'model.safetensors',
    (path) => {
      const { atime, mtime } = statSync(path);
      writeFileSync(path, readFileSync(path).fill(1, 9000, 9002));
      utimesSync(path, atime, mtime);
    },
  ],
  ['weights deleted', 'model.safetensors', (path) => rmSync(path)],
  [
    'a config edited',
    'config.json',
    (path) => writeFileSync(path, readFileSync(path, 'utf8').replace('500000', '400000')),
  ],
])('%s are noticed by every process', async (_, name, change) => {
  const model = await openFolder(copyOfTiny());
  const [local, target] = [new LocalInference(model.checkpoint, model.identity), new Target(locationOf(model))];
  onTestFinished(() => target.stop());
  expect(await target.generate(null, request)).toEqual(await local.generate(null, request));
  change(join(model.checkpoint.folder, name));
  const message = new RegExp(`${name} has changed on disk`);
  await expect(local.generate(null, request)).rejects.toThrow(message);
  await expect(target.generate(null, request)).rejects.toThrow(message);
  await expect(withGrader(locationOf(model), (grader) => grader.generate(null, request, {}))).rejects.toThrow(message);
});

test('weights that changed are not read', async () => {
  const { checkpoint } = await openFolder(copyOfTiny());
  const path = join(checkpoint.folder, 'model.safetensors');
  writeFileSync(path, readFileSync(path).fill(1, 9000, 9002));
  expect(() => valuesOf(new Weights(checkpoint), EMBED)).toThrow(/has changed on disk/);
});
