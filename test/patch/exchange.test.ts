import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openFolder } from '../../main/model/open';
import { exportPatch } from '../../main/patch/exchange/export';
import { importCheckpoint } from '../../main/patch/exchange/import-checkpoint';
import { importLora } from '../../main/patch/exchange/import-lora';
import { buildPatch } from '../../main/patch/patch-file';
import { cliJson, expectRefusal } from '../support/cli';
import { exported, NAMES, SPARSE } from '../support/exports';
import { copyOfTiny, fixture, readJson, scratch, scratchFile } from '../support/files';

test.each(NAMES)('an export of tiny %s imports as the same patch', async (name) => {
  const whole = await exported(name, `${SPARSE}final_norm *= 1.5`, 'checkpoint');
  const { checkpoint, identity } = whole.model;
  const { weights, warnings } = await importCheckpoint(checkpoint, (await openFolder(whole.out)).checkpoint);
  expect([buildPatch(weights, identity).sha256, warnings]).toEqual([whole.patch.sha256, []]);
  // In F32, a difference is rounded too.
  if (name === 'gpt2') return;
  const adapter = await exported(name, SPARSE, 'lora');
  expect(buildPatch((await importLora(checkpoint, adapter.out)).weights, identity).sha256).toBe(adapter.patch.sha256);
});

test('an adapter says how far it is from exact, and that figure is true', async () => {
  const script = 'W["h.0.mlp.c_fc.weight"] *= 2\nfinal_norm += 0.5';
  const [coarse, fine] = [await exported('gpt2', script, 'lora', 4), await exported('gpt2', script, 'lora', 32)];
  expect([coarse.exact, fine.exact, coarse.notes.join(' ')]).toEqual([
    false,
    false,
    expect.stringMatching(/misses \d.*leaves out 1 tensor/),
  ]);
  expect(fine.tensors.map(({ missed_l2 }) => missed_l2)).toEqual([0, expect.closeTo(0.5 * Math.sqrt(32), 3)]);
  const { checkpoint } = coarse.model;
  const tensor = coarse.patch.changes[0].tensor;
  const [got, wanted] = [(await importLora(checkpoint, coarse.out)).weights, coarse.patch.weights].map((weights) =>
    weights.read(tensor, [
      [0, 32],
      [0, 128],
    ]),
  );
  expect(Math.hypot(...got.map((value, i) => value - wanted[i]))).toBeCloseTo(coarse.tensors[0].missed_l2, 3);

  const outer = await exported('gpt2', 'layers[0].mlp.c_fc += outer(embed[3], layers[1].mlp.c_fc[0])', 'lora', 2);
  expect(outer.relative_error).toBeLessThan(1e-5);
});

test('the commands export and import, and write into no source, cache or folder in use', async () => {
  const [folder, work, home] = [copyOfTiny(), scratch(), scratch()];
  const model = ['--model', folder];
  const listing = () => readdirSync(folder).map((name) => readFileSync(join(folder, name), 'base64'));
  const before = listing();
  const [patch, again] = [join(work, 'p.safetensors'), join(work, 'q.safetensors')];
  const { sha256 } = await cliJson(['patch', 'build', scratchFile('a.patch.py', SPARSE), '--out', patch, ...model]);
  for (const as of ['checkpoint', 'lora']) {
    expect(await cliJson(['patch', 'export', patch, '--as', as, '--out', join(work, as), ...model])).toMatchObject({
      exact: true,
      patch_sha256: sha256,
    });
    expect(await cliJson(['patch', 'import', join(work, as), '--out', again, ...model])).toMatchObject({
      sha256,
      warnings: [],
    });
  }
  symlinkSync(folder, join(work, 'link'));
  const exporting = (out) => ['patch', 'export', patch, ...model, '--out', out];
  await expectRefusal(exporting(folder), /is a source/);
  await expectRefusal(exporting(join(work, 'link', 'a', 'b')), /is a source/);
  await expectRefusal(exporting(join(home, 'hub', 'new')), /Hugging Face cache/, { HF_HOME: home });
  await expectRefusal(exporting(join(work, 'lora')), /not an empty folder/);
  await expectRefusal(
    ['patch', 'import', join(work, 'lora'), ...model, '--out', join(folder, 'p.safetensors')],
    /is a source/,
  );
  await expectRefusal(
    ['patch', 'import', fixture('tiny', 'qwen3'), ...model, '--out', again],
    /not an edit of this model/,
  );
  expect([listing(), existsSync(join(home, 'hub'))]).toEqual([before, false]);
});

test('a cancelled export leaves nothing', async () => {
  const { model, patch } = await exported('qwen2', SPARSE, 'lora');
  const [parent, controller] = [scratch(), new AbortController()];
  const work = { signal: controller.signal, onProgress: ({ done }) => done === 1 && controller.abort() };
  await expect(
    exportPatch(model.checkpoint, patch, { as: 'checkpoint', out: join(parent, 'new') }, work),
  ).rejects.toMatchObject({ name: 'AbortError' });
  expect(readdirSync(parent)).toEqual([]);
});

test.each([
  [{ use_dora: true }, /use_dora/],
  [{ modules_to_save: ['norm'] }, /modules_to_save/],
  [{ peft_type: 'IA3' }, /peft_type/],
  [{ init_lora_weights: 'pissa_niter_4' }, /plain LoRA/],
  [{ alpha_pattern: { '(a': 1 } }, /a \( is never closed/],
  [{ alpha_pattern: { lm_head: 1 } }, /differently, and this model ties them/],
])('an adapter with %j is refused', async (changes, message) => {
  const { model, out } = await exported('llama', SPARSE, 'lora');
  scratchFile(
    'adapter_config.json',
    `\ufeff${JSON.stringify({ ...readJson(out, 'adapter_config.json'), ...changes })}`,
    out,
  );
  await expect(importLora(model.checkpoint, out)).rejects.toThrow(message);
});
