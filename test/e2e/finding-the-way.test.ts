import { expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { fixture, scratch } from '../support/files';
import { openWorkbench, until } from '../support/workbench';

test.skipIf(!CHROMIUM)('views have groups and addresses, and the rail says where you are', async () => {
  const { app, host, openTab } = await openWorkbench(fixture('tiny', 'llama'), {
    viewport: { width: 1024, height: 700 },
  });
  const rail = app.role('navigation', 'Views');
  const current = (tab = app) => tab.page.locator('.rail [aria-current]').textContent();
  expect(await app.role('group', 'Look', rail).getByRole('button').allTextContents()).toEqual([
    'Probe',
    'Trace',
    'Weights',
  ]);
  expect(await rail.evaluate((one) => one.scrollHeight - one.clientHeight + one.scrollWidth - one.clientWidth)).toBe(0);

  // A tied tensor is no mistake.
  await app.paste('embed[3] = embed[4]');
  await app.role('img', 'Note', app.role('log', 'Problems and output')).waitFor();
  expect(await app.role('img', 'Warning').count()).toBe(0);
  await app.audit('rail');

  await app.go('Weights');
  await app.go('Side effects');
  expect(app.page.url()).toBe(`${host.url}/#/side-effects`);
  await app.page.goBack();
  await until(current).toBe('Weights');
  await app.page.reload();
  await until(current).toBe('Weights');
  await app.page.goForward();
  await until(current).toBe('Side effects');
  expect(await current(await openTab(`${host.url}/#/probe`))).toBe('Probe');

  await app.go('Lessons');
  await app.press(/Build XOR/);
  await app.press('Save a copy');
  const copy = await app.saveAs(scratch(), 'mine.md');
  await app.see('This is now your copy');
  await app.press('All lessons');
  await until(() =>
    app
      .role('button', /Build XOR/)
      .last()
      .getAttribute('title'),
  ).toBe(copy);

  await app.go('Circuits');
  await app.page.locator('.card').first().click();
  await until(current).toBe('This circuit');
  await app.audit('rail-circuit');
  expect(app.problems).toEqual([]);
});

test.skipIf(!CHROMIUM)('the heatmap gets the room, and drafts and sweeps say what they are', async () => {
  const { app } = await openWorkbench(fixture('tiny', 'qwen2'), { viewport: { width: 1024, height: 700 } });
  const { page } = app;
  const share = async () => {
    const { width, height } = await page.locator('.heatmap').boundingBox();
    return (width * height) / (1024 * 700);
  };
  await app.go('Weights');
  await app.audit('weights-folded');
  await until(share).toBeGreaterThan(0.4);

  await app.paste('embed[:, 9] += 1\nembed[:, 20] += 1');
  await app.role('textbox', 'Name of the draft').fill('Two columns');
  const columns = () => app.role('textbox', 'Selected columns').inputValue();
  for (const column of ['9', '20', '9']) {
    await app.press('Next edit');
    await until(columns).toBe(column);
  }
  await app.pick('Difference');
  await app.audit('weights-column');
  await page.keyboard.press('ControlOrMeta+j');
  await until(share).toBeGreaterThan(0.4);

  await app.see('Draft saved');
  await app.command('New draft');
  await app.go('Score');
  await app.paste('alias("silver", "cube")');
  await app.pick('Sweep');
  await app.see('none of its statements has a factor');
  await app.press('Write out the recipes');
  await app.role('combobox', 'Statement to sweep').waitFor();

  await app.go('Start');
  await app.role('searchbox', 'Search your work').fill('two col');
  await app.audit('start-search');
  await app.press(/^Two columns.*embed\[:, 9\] \+= 1 +\(2 lines\).*today, \d/);
  await until(app.script).toMatch(/^embed\[:, 9\]/);
  expect(app.problems).toEqual([]);
});
