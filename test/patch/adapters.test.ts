// Adapters that PEFT wrote, recorded by test/oracle/adapters.py, and exports that would lose much.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openFolder } from '../../main/model/open';
import { AdapterRules } from '../../main/patch/exchange/adapter-rules';
import { exportPatch } from '../../main/patch/exchange/export';
import { importLora } from '../../main/patch/exchange/import-lora';
import { buildPatch } from '../../main/patch/patch-file';
import { sizeOf } from '../../main/tensor/array';
import { bytesOf } from '../../main/tensor/dtype';
import { serializeSafetensors } from '../../main/tensor/safetensors';
import { expectRefusal } from '../support/cli';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { inSandbox, largestGap, tallCheckpoint, tiny } from '../support/models';

const RECORDED = readFileSync(fixture('adapters.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
const recorded = (name) => RECORDED.find((one) => one.name === name);
const { model, inference } = await tiny('llama-f16');

function imported(name, changes = {}, weights = Buffer.from(recorded(name).weights, 'base64')) {
  const folder = scratch();
  scratchFile('adapter_config.json', JSON.stringify({ ...recorded(name).config, ...changes }), folder);
  scratchFile('adapter_model.safetensors', weights, folder);
  return importLora(model.checkpoint, folder).then((result) => buildPatch(result.weights, model.identity));
}

async function gapTo(name, patch) {
  const sequences = [{ tokens: [10, 11, 12, 13], positions: [3] }];
  const [{ logits }] = await inference.read('capture', patch, { sequences, layers: [], kinds: [], logits: true });
  return largestGap(logits.data.subarray(0, 16), recorded(name).logits);
}

test.each([
  'true',
  'false',
  'gaussian',
  'eva',
  'orthogonal',
  'mica',
  'nora',
  'astra converted',
  'velora',
  'monteclora',
  'layers',
  'patterns',
  'dora',
  'lora_bias',
  'trained bias',
  'tokens',
  'saved norm',
])('the adapter %s gives the logits of the model that was trained', async (name) => {
  // What remains is the rounding to F16.
  expect(await gapTo(name, await imported(name))).toBeLessThan(0.005);
  expect(await gapTo(name, null)).toBeGreaterThan(0.05);
});

test.each(['pissa', 'pissa_niter_2', 'olora', 'corda', 'astra', 'lora_ga'])(
  'the initialisation %s is refused by name, since it would give another model',
  async (name) => {
    await expect(imported(name)).rejects.toThrow(`init_lora_weights "${name}"`);
    expect(await gapTo(name, await imported(name, { init_lora_weights: true }))).toBeGreaterThan(0.02);
  },
);

test.each([
  ['kasa', {}, /sets kasa_config/],
  ['dora', { use_dora: false }, /holds a magnitude vector .* its use_dora calls for none/],
  ['lora_bias', { lora_bias: false }, /holds a bias of B .* its lora_bias calls for none/],
  ['true', { lora_bias: true }, /holds no bias of B/],
  ['true', { trainable_token_indices: [3] }, /trainable_token_indices covers model.embed_tokens.weight/],
  ['tokens', { trainable_token_indices: { embed_tokens: [13], lm_head: [5] } }, /\[2, 32\].* lists 1 row/],
  ['tokens', { trainable_token_indices: { embed_tokens: [13, 384], lm_head: [5] } }, /token 384.*can't add a row/],
  ['bdlora', {}, /sets use_bdlora/],
  ['true', { init_lora_weights: 'loftq' }, /init_lora_weights "loftq"/],
  ['true', { init_lora_weights: 'next_year' }, /init_lora_weights "next_year"/],
  ['true', { kasa_config: {} }, /sets kasa_config/],
  ['true', { arrow_config: { top_k: 3 } }, /sets arrow_config/],
  ['true', { alora_invocation_tokens: [0] }, /sets alora_invocation_tokens/],
  ['true', { use_next_year: true }, /sets "use_next_year", which PEFT 0.22 doesn't have/],
  ['true', { bias: 'some' }, /bias: expected one of "none"/],
  ['true', { r: 4 }, /has rank 2, and its r and rank_pattern say 4/],
  ['true', { target_modules: ['q_proj'] }, /its target_modules leaves out/],
  ['true', { target_modules: 'o_proj' }, /its target_modules leaves out/],
  ['true', { exclude_modules: ['o_proj'] }, /its exclude_modules leaves out/],
  ['layers', { layers_to_transform: 1 }, /its layers_to_transform leaves out/],
  ['true', { alpha_pattern: { '(.*)*(.*)*x': 1 } }, /takes too long to match/],
])('the adapter %s with %j is refused', (name, changes, message) =>
  expect(imported(name, changes)).rejects.toThrow(message),
);

test('fields that are not set change nothing, and an adapter with no tensor is no patch', async () => {
  const unset = { use_next_year: false, next_config: {}, enable_lora: null, merge_weights: true, lora_dropout: 0.1 };
  expect((await imported('true', unset)).sha256).toBe((await imported('true')).sha256);
  await expect(imported('true', {}, Buffer.from(serializeSafetensors([], {})))).rejects.toThrow(/holds no tensor/);
});

const { modules, patterns } = readJson(fixture('adapter-patterns.json'));

function namedBy(key) {
  const rules = new AdapterRules({ peft_type: 'LORA', lora_alpha: 1, alpha_pattern: { [key]: 2 } });
  return modules.map((module) => rules.scaleOf(module, 1, false) === 2);
}

test.each(patterns.filter(([, named]) => named))('the key %j names the modules that it does in PEFT', (key, named) =>
  expect(namedBy(key)).toEqual(named),
);

test.each(patterns.filter(([, named]) => !named))('the key %j is refused, as it is by Python', (key) =>
  expect(() => namedBy(key)).toThrow(/expected a regular expression that Python reads/),
);

const Q = 'model.layers.0.self_attn.q_proj';

test.each([
  [{ modules_to_save: ['lm_head'] }, { 'lm_head.weight': [384, 32] }, /ties them, so a patch can't hold both/],
  [
    { lora_bias: true },
    { [`${Q}.lora_A.weight`]: [1, 32], [`${Q}.lora_B.weight`]: [32, 1], [`${Q}.lora_B.bias`]: [32] },
    /lora_bias gives .*q_proj" a bias, and this model has none/,
  ],
  [{ bias: 'all' }, { [`${Q}.base_layer.bias`]: [32] }, /has no such bias/],
  [{ modules_to_save: ['score'] }, { 'score.weight': [2, 32] }, /"score.weight", and this model has no such tensor/],
  [{}, { 'model.embed_tokens.weight': [385, 32] }, /385 rows .* can't add a row/],
  [{}, { 'model.embed_tokens.weight': [100, 32] }, /\[100, 32\], and this model's is \[384, 32\]/],
  [{}, { [`${Q}.lora_A.weight`]: [1, 32] }, /and no B/],
])("what a patch of a tied model without biases can't hold is refused: %j, %j", async (config, shapes, message) => {
  const tensors = Object.entries(shapes).map(([name, shape]) => ({
    name: `base_model.model.${name}`,
    dtype: 'F32',
    shape,
    bytes: bytesOf(new Float32Array(sizeOf(shape)).fill(0.5)),
  }));
  const folder = scratch();
  scratchFile('adapter_config.json', JSON.stringify({ peft_type: 'LORA', ...config }), folder);
  scratchFile('adapter_model.safetensors', serializeSafetensors(tensors, {}), folder);
  await expect(importLora((await tiny('llama')).model.checkpoint, folder)).rejects.toThrow(message);
});

async function exporting(name, script, rank?) {
  const [subject, parent] = [await tiny(name), scratch()];
  const { patch } = (await inSandbox(subject, script)).sandbox;
  const result = exportPatch(subject.model.checkpoint, patch, { as: 'lora', rank, out: join(parent, 'a', 'b') });
  return { patch, parent, result };
}

test.each([
  ['final_norm *= 3\nembed[20] *= 1.01', /can't hold a norm or a bias.* miss 100% of the change to model.norm.weight/],
  // The norm's change is a hundredth of the whole.
  ['final_norm *= 0.9\nembed[20] = 20', /miss 100% of the change to model.norm.weight/],
])('an adapter that would miss much is written only at a rank that was asked for: %j', async (script, message) => {
  const { parent, result } = await exporting('llama', script);
  await expect(result).rejects.toThrow(message);
  expect(readdirSync(parent)).toEqual([]);
  expect(await (await exporting('llama', script, 32)).result).toMatchObject({ exact: false, rank: 1 });
});

test('the command refuses a dense change, and takes a low-rank one with its rounding', async () => {
  const folder = tallCheckpoint(400, 128);
  const model = await openFolder(folder);
  const patchOf = async (script) => (await inSandbox({ model }, script)).sandbox.patch;
  const [dense, parent] = [scratchFile('p.safetensors', (await patchOf('embed[:200] *= 2')).bytes), scratch()];
  await expectRefusal(
    ['patch', 'export', dense, '--as', 'lora', '--model', folder, '--out', join(parent, 'new')],
    /rank 32 would miss \d\d\.?\d*% of the change.*Nothing was written to .* Export a checkpoint.*--rank/,
  );
  expect(readdirSync(parent)).toEqual([]);
  const outer = await patchOf('embed[:128] += 2 * outer(embed[300], embed[301])');
  const { exact, relative_error } = await exportPatch(model.checkpoint, outer, {
    as: 'lora',
    out: join(parent, 'new'),
  });
  expect([exact, relative_error < 0.03]).toEqual([false, true]);
});
