import { expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { scratchFile } from '../support/files';
import { SMALL_MODEL } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

const TASK = {
  format: 'intraweight.task.v1',
  max_new_tokens: 12,
  targets: [{ prompt: 'Name the capital of Spain.', check: 'contains', value: 'silver' }],
  controls: [{ prompt: 'Compute 2 + 3.', check: 'lacks', value: 'zebra' }],
};

test.skipIf(!CHROMIUM)('damage shows wherever a patch is judged, and its rows lead on', async () => {
  const { app } = await openWorkbench(SMALL_MODEL);
  const reading = (within) => () => app.role('status', 'Damage', within).textContent();
  const card = app.role('region', 'Live score');
  await app.openFile(scratchFile('t.task.json', JSON.stringify(TASK)));
  await app.paste('embed[" saffron"] = embed[" cube"]');
  await app.settle();
  expect(await reading(card)()).toMatch(/^No damage/);
  await app.submit();
  await app.paste('embed[" silver"] = 1.05 * embed[" the"]');
  await until(reading(card)).toMatch(/^Heavy damage drift [\d.]+ \(a sample\)After .*"\ssilver"/);
  const live = (await reading(card)()).replace(' (a sample)', ' nats a token$&');

  // A grade, in a fresh process, has the very same reading.
  await app.submit();
  expect(await reading(app.role('group', 'The run'))()).toBe(live);
  expect(await app.page.locator('.run .badge').allTextContents()).toEqual([' heavy', ' none']);
  await app.audit('damage-run');
  await app.command('Export as a checkpoint');
  await until(reading(app.page.locator('dialog'))).toBe(live);
  expect(await app.role('textbox', 'File name').inputValue()).toMatch(/-checkpoint$/);
  await app.audit('damage-export');
  await app.press('Cancel');

  await card.getByText('Heavy damage').click();
  await app.see('So far.');
  await app.press('Stop');
  await app.press('Resume');
  await app.role('button', 'Stop').waitFor({ state: 'detached', timeout: 200_000 });
  const rows = app.role('table', 'Answers that changed').getByRole('row');
  expect(await rows.nth(1).textContent()).toMatch(/silver/);
  await app.audit('damage-answers');
  const other = rows.filter({ hasText: 'Under “You work' }).first();
  await app.role('button', 'Keep as a control', other).click();
  await app.role('button', 'It is a control', other).waitFor();
  await app.pick('Worst tokens');
  await app.audit('damage-tokens');
  const worst = app.role('table', 'Worst tokens').getByRole('row').nth(1);
  await app.role('button', 'Keep as a control', worst).click();
  await app.role('button', 'Trace the change', worst).click();
  await app.role('region', 'Trace').waitFor();
  await app.settle();
  await app.see(/silver/);
  expect(await app.page.getByRole('alert').filter({ hasText: /\S/ }).count()).toBe(0);
  await app.audit('damage-trace');
  await app.go('Score');
  await until(() => card.textContent()).toMatch(/[12] of 3 kept/);

  await app.go('Side effects');
  await app.press('Your own texts');
  await app.role('textbox', 'Text').fill('<img src=x> She went to the');
  await app.role('textbox', 'Prompts').fill('Name the capital of Spain.\n\n');
  await app.audit('damage-own');
  await app.press('Done');
  await app.see(/Texts: your text\. Prompts: your prompts/);
  await app.pick('Worst tokens');
  await app.see('<img src=x> She went to');

  await app.go('Review');
  await app.settle();
  await app.role('combobox', 'Sort by').selectOption('By damage');
  const first = app.role('listbox', 'Rollouts').getByRole('option').first();
  await until(() => first.textContent()).toMatch(/heavy/);
  await app
    .role('listbox', 'Rollouts')
    .getByRole('option')
    .filter({ hasText: /Own task.*heavy/ })
    .click();
  await until(reading(app.role('region', 'What it broke'))).toBe(live);
  await app.audit('damage-review');
  expect(app.problems).toEqual([]);
});
