import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { fixture, scratchFile } from '../support/files';
import { openWorkbench, until } from '../support/workbench';

const TASK = {
  format: 'intraweight.task.v1',
  max_new_tokens: 2,
  targets: [{ prompt: 'a cube', check: 'equals', value: 'x' }],
  controls: [{ prompt: 'silver', check: 'unchanged' }],
};

/** Two presses at one place, which the browser counts as one gesture. `between` waits for what the first one does. */
async function doubleClick(target, between = () => undefined) {
  const { mouse } = target.page();
  await target.hover();
  for (const clickCount of [1, 2]) {
    await mouse.down({ clickCount });
    await mouse.up({ clickCount });
    if (clickCount === 1) await between();
  }
}

describe.skipIf(!CHROMIUM)('a double click', () => {
  test('acts once, except on what is meant to be pressed twice', async () => {
    const { app } = await openWorkbench(fixture('tiny', 'llama'));
    const { page } = app;
    const button = (name) => app.role('button', name).first();

    await app.go('Review');
    await app.see(/now equals/);
    await doubleClick(button('Accept'), () => app.see('1 labelled'));
    await app.settle();
    expect(await app.role('status', 'Queue').textContent()).toMatch(/\D1 labelled/);

    await app.go('Weights');
    await app.role('textbox', 'Selected rows').fill('300:302');
    await app.press('Copy');
    await app.press('Dismiss');
    await app.role('textbox', 'Selected rows').fill('310:312');
    const PASTED = 'embed[310:312] = embed[300:302]';
    await doubleClick(button('Paste'), () => until(app.script).toBe(PASTED));
    await app.settle();
    expect(await app.script()).toBe(PASTED);
    // The second and third are those of a key that is held down.
    await button('Paste').focus();
    for (let i = 0; i < 3; i++) await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    await until(app.script).toBe(`${PASTED}\n${PASTED}`);
    await app.settle();
    await button('Undo in the script').dblclick();
    await until(app.script).toBe('');
    await button('Redo in the script').dblclick();
    await until(app.script).toBe(`${PASTED}\n${PASTED}`);

    const rowsInView = async () => {
      await app.settle();
      const [from, to] = (await page.locator('canvas[data-rows]').getAttribute('data-rows')).split(':');
      return to - from;
    };
    await app.press('Show the whole tensor');
    await button('Zoom in').dblclick();
    await until(rowsInView).toBeLessThan(384 / 3);
    await app.press('Show the whole tensor');
    await until(rowsInView).toBe(384);
    await page.locator('canvas[data-rows]').dblclick();
    await until(rowsInView).toBeLessThan(384 / 3);

    // The second click lands on the heatmap, which the menu had covered.
    await app.role('combobox', 'Find a token').fill('e');
    const option = app.role('option', undefined, app.role('listbox', 'Tokens found')).nth(6);
    const id = await option.locator('.figure').textContent();
    await doubleClick(option, () => app.settle());
    expect(await page.locator('.range').evaluateAll((all) => all.map(({ value }) => value))).toEqual([id, '']);

    // And here on the backdrop of the dialog that the first one opened.
    await doubleClick(button('Recipes'), () => page.locator('dialog[open]').waitFor());
    await app.settle();
    expect(await page.locator('dialog[open]').count()).toBe(1);
    await page.keyboard.press('Escape');

    await app.role('heading', /^Statistics/).dblclick({ position: { x: 12, y: 8 } });
    expect(await page.evaluate(() => String(getSelection()).trim())).toBe('Statistics');
    await page
      .locator('.view-line')
      .first()
      .dblclick({ position: { x: 12, y: 8 } });
    await page.keyboard.type('unembed');
    await until(app.script).toBe(`un${PASTED}\n${PASTED}`);

    await app.openFile(scratchFile('t.task.json', JSON.stringify(TASK)));
    await app.paste('embed[5] *= 2');
    await app.settle();
    await app.command('sweep a factor');
    // The start is held back, so that the second click finds Stop where the first found Run.
    let release;
    const held = new Promise((resolve) => (release = resolve));
    await page.route('**/api/trials', (route) => held.then(() => route.continue()));
    await doubleClick(button('Run the sweep'), () => button('Stop').waitFor());
    release();
    await until(() => app.role('button', /^Use the factor/).count()).toBe(6);

    await app.go('Circuits');
    await app.press(/^Coupled repair/);
    await app.press('Attempt it as a test…');
    await doubleClick(button(/Condition C/), () => button('Leave').waitFor());
    await app.settle();
    await button('Submit').dblclick();
    await app.role('table', 'Verdicts').waitFor();
    await app.settle();
    expect([
      await button('Go on in the sandbox').count(),
      (await app.role('alert').allTextContents()).join(''),
    ]).toEqual([1, '']);
    expect(app.problems).toEqual([]);
  });
});
