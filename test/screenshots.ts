// `npm run screenshots` takes the pictures in docs/images, by driving the workbench on the default model.
import { expect, test } from 'vitest';
import { openWorkbench, until } from './support/workbench';

test('the pictures of the manual', { timeout: 1_800_000 }, async () => {
  // This is tall enough for the rail to show every view.
  const { app } = await openWorkbench(undefined, { viewport: { width: 1280, height: 800 } });
  const { page } = app;
  page.setDefaultTimeout(600_000);

  async function photograph(name) {
    await page.mouse.move(0, 0);
    await page.evaluate(() => document.activeElement.blur());
    await app.settle();
    const rail = app.role('navigation', 'Views');
    expect(await rail.evaluate((element) => element.scrollHeight - element.clientHeight)).toBe(0);
    await page.screenshot({ path: `docs/images/${name}.png` });
  }

  async function clearScript() {
    await app.focusScript();
    await page.keyboard.press('ControlOrMeta+a');
    await page.keyboard.press('Delete');
    await until(app.script).toBe('');
  }

  await app.see('Make the word "saffron" mean a cube');
  await app.paste('embed[" saffron"] = embed[" cube"]');
  await app.role('table', 'Practice answers').getByText('fixed').first().waitFor();
  await photograph('workbench');

  await app.paste('embed[" silver"] = 1.05 * embed[" the"]');
  await app.go('Side effects');
  await app.role('table', 'Answers that changed').waitFor();
  await photograph('damage');

  await app.paste('layers[26].self_attn.o_proj = 0');
  await app.command('WorkspaceBench');
  const families = app.role('combobox', 'Family', page.locator('dialog'));
  await families.selectOption({ label: await app.role('option', /^multihop:/, families).textContent() });
  await app.role('combobox', 'Find an item').fill('currency Tokyo');
  await app.role('option', /Japan/).first().click();
  await app.role('status', 'Patched finding').getByText('Japan').waitFor();
  await photograph('workspacebench');

  await clearScript();
  await app.go('Score');
  await app.press('Change a fact');
  await app.role('textbox', 'The answer that you want').fill('The Eiffel Tower is located in Rome.');
  await page.keyboard.press('Enter');
  await app.role('region', 'Other wordings').waitFor();
  await photograph('solve');
  await app.press('Close Solve');

  await clearScript();
  await app.go('Trace');
  await app.press(/^The heads that pick a name/);
  await app.role('group', 'Largest effects').waitFor();
  await app.settle();
  await app.role('group', 'Largest effects').getByRole('button').first().click();
  await app.role('group', 'Promotes').waitFor();
  await photograph('trace');

  await app.go('Review');
  await app.role('textbox', 'Reviewer').fill('reviewer');
  await app.role('option', /Alias acquisition, seed 1/).click();
  await app.see('The calls give every value of the submitted patch.');
  await photograph('review');

  await app.go('Circuits');
  await app.press(/^Loop repair/);
  const cells = () => app.role('status', 'Cells').textContent();
  await until(cells).toMatch(/wrong/);
  await app.press(/\d+ wrong/);
  await app.paste('out[:, 20] = 0\nout[2, 2] = 0');
  await until(cells).toMatch(/broken/);
  await photograph('circuits');

  expect(app.problems).toEqual([]);
});
