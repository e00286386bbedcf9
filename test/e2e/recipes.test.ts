import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { fixture } from '../support/files';
import { openWorkbench, until } from '../support/workbench';

describe.skipIf(!CHROMIUM)('the recipe gallery', () => {
  test('shows figures and statements, and a call that is written out keeps its patch', async () => {
    const { app } = await openWorkbench(fixture('tiny', 'qwen2'));
    await app.press('Recipes');
    await app.press(/^Say a phrase/);
    await app.see(/^Fits the budgets/);
    await app.pick('Written out');
    await until(() => app.role('region', 'Statements').textContent()).toContain('block.out[');
    await app.audit('recipes');
    await app.press(/^Write an association/);
    await app.see(/^Does not fit\. associate is sandbox-only/);

    await app.press(/^Alias a token/);
    await app.press('Open with its task');
    await until(app.script).toBe('alias("saffron", "cube")');
    await app.see(/\d+ values in 1 tensor/);
    const patch = await app.patch();
    await app.role('switch', 'Apply line 1').waitFor();
    await app.command('Write out the recipes');
    await until(app.script).toContain('rows = embed[tokens(" " + meaning)]');
    expect(await app.patch()).toBe(patch);
    expect(app.problems).toEqual([]);
  });

  test('the editor completes and explains the names that recipes use, on GPT-2 too', async () => {
    const { app } = await openWorkbench(fixture('tiny', 'gpt2'));
    const { page } = app;
    await app.paste('layers[1].heads[2].out = 0\n');
    await page.keyboard.type('layers[0].mlp.');
    const offered = page.locator('.suggest-widget .label-name');
    await until(() => offered.allTextContents()).toEqual(['norm', 'input', 'out', 'c_fc', 'c_proj']);
    await offered.getByText('out', { exact: true }).click();
    await page.keyboard.type('[:, 3] = 0');
    await app.see(/288 values in 2 tensors/);
    await page.locator('.view-line').getByText('heads').hover();
    await page.locator('.monaco-hover').getByText('[32, 8] from attn.c_proj, transposed').waitFor();
    expect(app.problems).toEqual([]);
  });
});
