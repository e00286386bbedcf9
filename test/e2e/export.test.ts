import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { parseAnyPatch } from '../../main/patch/compact/read';
import { parseSafetensors } from '../../main/tensor/safetensors';
import { CHROMIUM } from '../support/browser';
import { fixture, scratch } from '../support/files';
import { tiny } from '../support/models';
import { openWorkbench } from '../support/workbench';

test.skipIf(!CHROMIUM)('the export dialog says what survives in GGUF, and writes that or a compact patch', async () => {
  const { app } = await openWorkbench(fixture('tiny', 'llama-f16'));
  await app.paste('embed[40] += 0.0002');
  const sha256 = await app.patch();
  await app.command('export as gguf');
  await app.see('100% of the change survives');
  await app.pick('q8_0');
  await app.see('Rounding erases or drowns');
  await app.audit('export-gguf');
  await app.press('Choose where…');
  expect(await app.role('textbox', 'File name').inputValue()).toBe('llama-f16-patched-gguf-q8_0');
  await app.audit('export-name');
  expect(readdirSync(await app.saveAs(scratch(), 'small')).toSorted()).toEqual(['Modelfile', 'model.gguf']);
  await app.see(/model.gguf \(q8_0.* of the change survives/);

  await app.command('export…');
  await app.pick('Compact patch');
  await app.audit('export-compact');
  await app.press('Choose where…');
  const path = await app.saveAs(scratch(), 'shared.safetensors');
  const [bytes, { checkpoint, identity }] = [readFileSync(path), (await tiny('llama-f16')).model];
  expect(parseSafetensors(bytes, path).metadata.format).toMatch(/compact/);
  expect(parseAnyPatch(bytes, basename(path), { source: checkpoint, identity }).sha256).toBe(sha256);
  expect(app.problems).toEqual([]);
});
