// Adapters that PEFT wrote, recorded by test/oracle/adapters.py, and exports that would lose much.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openFolder } from '../../main/model/open';
import { exportPatch } from '../../main/patch/exchange/export';
import { importLora } from '../../main/patch/exchange/import-lora';
import { buildPatch } from '../../main/patch/patch-file';
import { serializeSafetensors } from '../../main/tensor/safetensors';
import { expectRefusal } from '../support/cli';
import { fixture, scratch, scratchFile } from '../support/files';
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
  ['dora', {}, /sets use_dora/],
  ['bdlora', {}, /sets use_bdlora/],
  ['true', { init_lora_weights: 'loftq' }, /init_lora_weights "loftq"/],
  ['true', { init_lora_weights: 'next_year' }, /init_lora_weights "next_year"/],
  ['true', { kasa_config: {} }, /sets kasa_config/],
  ['true', { arrow_config: { top_k: 3 } }, /sets arrow_config/],
  ['true', { alora_invocation_tokens: [0] }, /sets alora_invocation_tokens/],
  ['true', { use_next_year: true }, /sets "use_next_year", which PEFT 0.22 doesn't have/],
  ['true', { bias: 'all' }, /bias: expected "none"/],
  ['true', { r: 4 }, /has rank 2, and its r and rank_pattern say 4/],
  ['true', { target_modules: ['q_proj'] }, /its target_modules leaves out/],
  ['true', { target_modules: 'o_proj' }, /its target_modules leaves out/],
  ['true', { exclude_modules: ['o_proj'] }, /its exclude_modules leaves out/],
  ['layers', { layers_to_transform: 1 }, /its layers_to_transform leaves out/],
  ['true', { alpha_pattern: { '(.*)*(.*)*x': 1 } }, /simple pattern/],
])('the adapter %s with %j is refused', (name, changes, message) =>
  expect(imported(name, changes)).rejects.toThrow(message),
);

test('fields that are not set change nothing, and an adapter with no tensor is no patch', async () => {
  const unset = { use_next_year: false, next_config: {}, enable_lora: null, merge_weights: true, lora_dropout: 0.1 };
  expect((await imported('true', unset)).sha256).toBe((await imported('true')).sha256);
  await expect(imported('true', {}, Buffer.from(serializeSafetensors([], {})))).rejects.toThrow(/holds no tensor/);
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
