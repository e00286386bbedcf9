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
    await until(() => app.role('region', 'Statements').textContent()).toContain('block.gate_proj[');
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
    await until(app.script).toContain('embed[" " + word] =');
    expect(await app.patch()).toBe(patch);
    expect(app.problems).toEqual([]);
  });
});
