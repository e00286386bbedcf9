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
