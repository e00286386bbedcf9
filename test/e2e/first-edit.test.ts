import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CHROMIUM, launchBrowser, openPage } from '../support/browser';
import { calibrateOnce } from '../support/calibrated';
import { serve } from '../support/cli';
import { scratch } from '../support/files';
import { SMALL_MODEL, WITH_DEFAULT_MODEL } from '../support/models';

test.skipIf(!CHROMIUM)('a newcomer makes saffron mean cube, and gets a reward', { timeout: 600_000 }, async () => {
  const workspace = scratch();
  if (!WITH_DEFAULT_MODEL) symlinkSync(await calibrateOnce(), join(workspace, 'cache'), 'junction');
  const host = await serve([
    'serve',
    '--workspace',
    workspace,
    ...(WITH_DEFAULT_MODEL ? [] : ['--model', SMALL_MODEL]),
  ]);
  const browser = await launchBrowser();
  onTestFinished(() => Promise.all([browser.close(), host.stop()]));
  const { page, problems } = await openPage(await browser.newContext(), host.login_url);

  await page.getByText('Make the word "saffron" mean a cube').waitFor();
  await page.locator('.monaco-editor').click();
  await page.keyboard.type('embed[" saffron"] = embed[" cube"]');
  const row = page
    .getByRole('table', { name: 'Practice answers' })
    .getByRole('row')
    .filter({ hasText: 'Give the number of faces of a saffron.' });
  await row
    .getByRole('cell')
    .nth(1)
    .getByText(/saffron/i)
    .first()
    .waitFor();
  await row.getByRole('cell').nth(2).getByText('cube').first().waitFor();

  // The live score predicts the grade, since targets that the model can't do at all don't count.
  const live = page.getByRole('status', { name: 'Live reward' });
  await expect.poll(async () => Number(await live.textContent()), { timeout: 200_000 }).toBeGreaterThanOrEqual(0.9);
  await page
    .getByRole('row')
    .filter({ hasText: /doesn't count.*can't do it even when asked.*a cube/ })
    .first()
    .waitFor();
  await page.getByRole('status', { name: 'Damage' }).getByText('No damage').waitFor();

  await page.getByRole('button', { name: 'Submit' }).click();
  const reward = page.getByRole('status', { name: 'Reward', exact: true });
  await reward.or(page.getByRole('alert').filter({ hasText: 'No grade' })).waitFor({ timeout: 500_000 });
  expect(Number(await reward.textContent())).toBeGreaterThan(0.8);
  expect(await page.locator('.run-summary').textContent()).toMatch(/and [1-9]\d* controls?\. Its strict reward/);
  expect(await page.getByRole('table', { name: 'Graded items' }).getByRole('row').count()).toBeGreaterThan(64 + 12);
  expect(problems).toEqual([]);
});
