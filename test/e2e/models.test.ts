// Other models than the default, and other ways of running them.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bytesOf } from '../../main/tensor/dtype';
import { serializeSafetensors } from '../../main/tensor/safetensors';
import { CHROMIUM } from '../support/browser';
import { copyOfTiny, fixture, scratch, scratchFile } from '../support/files';
import { openWorkbench, until } from '../support/workbench';

const task = {
  format: 'intraweight.task.v1',
  max_new_tokens: 4,
  targets: [{ prompt: 'a cube', check: 'equals', value: 'x' }],
  controls: [{ prompt: 'silver', check: 'unchanged' }],
};

async function openOn(model) {
  const { app } = await openWorkbench(model);
  await app.openFile(scratchFile('t.task.json', JSON.stringify(task)));
  return app;
}

describe.skipIf(!CHROMIUM)('the workbench', () => {
  test("marks Gemma's frozen tower, exports, and says which device is in use", async () => {
    const app = await openOn(fixture('tiny', 'gemma3'));
    await app.paste('embed[" cube"] *= 2');
    await app.go('Weights');
    await app.role('searchbox', 'Find a tensor').fill('patch_embedding');
    await app.page
      .locator('[data-tensor]', { has: app.role('img', 'frozen') })
      .first()
      .click();
    await app.audit('frozen');

    await app.command('export as a lora');
    const out = await app.saveAs(scratch(), 'adapter');
    await app.see('It is exact.');
    expect(readdirSync(out)).toEqual(['adapter_config.json', 'adapter_model.safetensors']);

    await app.paste('embed[" cube"] *= 2\nfinal_norm += 0.5');
    await app.command('export as a lora');
    const lossy = await app.saveAs(scratch(), 'adapter');
    await app.see(/would miss 100% of the change.*Nothing was written/);
    expect(readdirSync(dirname(lossy))).toEqual([]);
    await app.role('button', 'Write it anyway').click();
    await app.see(/leaves out 1 tensor/);
    expect(readdirSync(lossy)).toEqual(readdirSync(out));

    await app.command('settings');
    const device = app.role('combobox', 'Device');
    await device.selectOption({ label: process.platform === 'darwin' ? 'DirectML' : 'Core ML' });
    await app.see(/exists only on/);
    await app.page.getByRole('switch', { name: /half the memory/ }).click();
    await app.see('CPU, low memory');
    expect(await device.locator('option:checked').textContent()).toBe('Automatic');
    await app.audit('device');
    await app.go('Score');
    expect(await app.liveReward()).toBe(0);
  });

  test("says once why a model can't run, and offers only what works", async () => {
    const { app } = await openWorkbench(copyOfTiny('llama', { model_type: 'mamba' }));
    await app.role('region', 'Weights').waitFor();
    await app.paste('embed[20] *= 2');
    await app.role('searchbox', 'Find a tensor').fill('model.norm');
    await app.page.locator('[data-tensor="model.norm.weight"]').click();
    await app.page.keyboard.press('Alt+3');
    await app.settle();
    const text = await app.page.locator('.app').innerText();
    expect(text.match(/mamba|Try again|Live score|Episode|Task/g)).toEqual(['mamba']);
    const views = await app.role('navigation', 'Views').getByRole('button').allTextContents();
    expect(views).toEqual(['Start', 'Weights', 'Runs', 'Review', 'Lessons', 'Circuits', 'Settings']);
    await app.role('menuitem', 'File').click();
    expect(await app.role('menuitem', /patch|Export/).allTextContents()).toEqual(['Save the patch file…']);
    await app.role('menuitem', 'Save the patch file…').click();
    expect(readFileSync(await app.saveAs(scratch(), 'p.safetensors'), 'latin1')).toContain('embed_tokens');
  });

  test('browses weights that it cannot run, and then probes GPT-2', async () => {
    const app = await openOn(fixture('tiny', 'llama'));
    const noise = Float32Array.from({ length: 4096 }, (_, i) => Math.sin(i / 9));
    const tensors = [
      { name: 'blocks.0.conv.weight', dtype: 'F32', shape: [16, 4, 8, 8], bytes: bytesOf(noise) },
      {
        name: 'blocks.1.codes',
        dtype: 'I8',
        shape: [64, 64],
        bytes: bytesOf(Int8Array.from(noise, (value) => 100 * value)),
      },
      { name: 'step', dtype: 'I64', shape: [], bytes: bytesOf(BigInt64Array.of(7n)) },
    ];
    await app.openFile(scratchFile('unet.safetensors', serializeSafetensors(tensors, {})));
    await app.see('browse only');
    for (const { name } of tensors.toReversed()) {
      await app.role('searchbox', 'Find a tensor').fill(name);
      await app.page.locator(`[data-tensor="${name}"]`).click();
      await app.settle();
      expect(await app.page.locator('.workbench [role=alert]').filter({ hasText: /\w/ }).allTextContents()).toEqual([]);
    }
    await app.role('textbox', 'Selected rows').fill('41:50');
    await app.page.keyboard.press('Enter');
    await app.see('The smallest slice that holds them is 40:56.');
    await app.role('textbox', 'Selected rows').fill('40:56');
    await app.press('Copy');
    await app.see('layers[0].conv[1, 1:3]');
    expect(await app.role('textbox', 'Selected rows').inputValue()).toBe('40:56');
    await app.audit('browse-only');

    await app.command('open a folder');
    await app.typePath(fixture('tiny', 'gpt2'));
    await app.role('button', /^Open/, app.page.locator('dialog')).last().click();
    await app.see(/^CPU$/);
    await app.go('Score');
    await app.press('a cube');
    await app.pick('Neurons');
    await app
      .role('button', /^c_fc of neuron/)
      .first()
      .click();
    expect([
      await app.role('textbox', 'Selected rows').inputValue(),
      await app.role('textbox', 'Selected columns').inputValue(),
    ]).toEqual(['', expect.stringMatching(/^\d+$/)]);
  });

  test('opens a WorkspaceBench item from a chosen folder, and marks its hidden word', async () => {
    const items = [
      { id: 'short', prompt: '<b>a</b> cube', intermediates: ['cube'], target: 'six' },
      { id: 'phrase', prompt: 'silver', intermediates: ['Burkina Faso'] },
      { id: 'long', prompt: 'a cube '.repeat(1100), intermediates: ['cube'] },
    ];
    const app = await openOn(fixture('tiny', 'gemma3'));
    await app.paste('embed[" cube"] *= 100');
    await app.command('WorkspaceBench');
    await app.press('Choose a folder…');
    const folder = dirname(scratchFile('multihop.json', JSON.stringify(items)));
    // Enter looks the path up and then lists it. The button works although that listing never comes.
    let asked = 0;
    await app.page.route('**/browse', (route) =>
      route.request().postDataJSON().path === folder && ++asked === 2 ? undefined : route.continue(),
    );
    await app.typePath(folder);
    await until(() => asked).toBe(2);
    await app.press('Open this folder');
    await app.role('option', /Burkina Faso/).waitFor();
    await app.role('combobox', 'Find an item').fill('short');
    await app.page.keyboard.press('Enter');
    await until(() => app.role('status', 'Patched finding').textContent()).toMatch(
      /cube: top 10 at (\d) of \1 read cells, first at layer \d/,
    );
    expect(await app.role('group', 'Bank item').textContent()).toMatch(/1 of 3<b>a<\/b> cubeHiddencube .*Expectedsix/);
    await app.role('figure', 'Logit lens').getByText('#1', { exact: true }).first().waitFor();
    await app.audit('bank-item');

    await app.press('Previous item');
    await app.see(/This item has [\d,]+ tokens; the probe takes up to/);
    await app.press('Previous item');
    await app.see('“Burkina Faso” takes several tokens');
    await app.press('Edit as a prompt of your own');
    await app.press('Ask');
    await app.role('group', 'Bank item').waitFor({ state: 'detached' });
    await app.role('button', 'silver').waitFor();
    expect(app.problems).toEqual([]);
  });

  test('leads back to a grade, splits a word into tokens, saves to a pasted path, and lets a class stray', async () => {
    const [app, folder] = [await openOn(fixture('tiny', 'llama')), scratch()];
    await app.paste('embed[" cube"] *= 2');
    await app.submit();
    await app.go('Score');
    await app.press('See its official grade');
    await app.role('status', 'Reward').waitFor();
    await app.paste('embed[" cube"] *= 3');
    await app.role('button', 'See its official grade').waitFor({ state: 'detached' });

    await app.go('Weights');
    await app.role('combobox', 'Find a token').fill('cube silver');
    await app.see(/read as ␣cube ␣s/);
    await app.command('Save the script');
    await app.role('textbox', 'File name').fill(join(folder, 'mine'));
    await app.role('button', 'Save', app.page.locator('dialog')).click();
    await until(() => readdirSync(folder)).toEqual(['mine.patch.py']);

    const lesson = '# Mine\n\n## Apply: Edit\n\n```python\nembed[3] *= 1\n```\n\n```ask\na cube | unchanged\n```\n';
    await app.openFile(scratchFile('mine.md', lesson));
    await app.role('textbox', 'Script').fill('embed[:] *= -3');
    await app.press('Apply');
    await app.role('textbox', 'Your own prompt').fill('silver');
    await app.press('Ask');
    await app.role('cell', 'silver', app.role('table', 'Answers')).waitFor();
    await app.audit('lesson-strayed');
    await app.press("Go back to the lesson's edits");
    await app.press('Apply');
    await app.see('Every check holds.');
    expect(app.problems).toEqual([]);
  });

  test('stops a model whose file has changed, and opens it again with the script', async () => {
    const folder = copyOfTiny();
    const app = await openOn(folder);
    await app.paste('embed[" cube"] *= 2');
    await app.see(/32 values/);
    const before = await app.patch();
    const path = join(folder, 'model.safetensors');
    writeFileSync(path, readFileSync(path).fill(1, 9000, 9002));
    await app.see(/has changed on disk, so the model is stopped/);
    await app.audit('changed');
    await app.press('Open it again');
    await app.press('Keep this one');
    await until(() => app.patch()).not.toBe(before);
    expect([await app.script(), await app.liveReward()]).toEqual(['embed[" cube"] *= 2', 0]);
  });
});
