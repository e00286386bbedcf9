// The Review view with 300 and 3,000 rollouts in IWIBench's formats.
import { expect, test } from 'vitest';
import { fixture, scratch } from '../support/files';
import { originalRollout, writeDataset } from '../support/original-rollouts';
import { openWorkbench } from '../support/workbench';

/** From a change of a list in the filter bar to the next painted frame. */
const timeChoice = (app, name, index) =>
  app.role('combobox', name).evaluate(async (select, at) => {
    const start = performance.now();
    select.selectedIndex = at;
    select.dispatchEvent(new Event('change', { bubbles: true }));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return Math.round(performance.now() - start);
  }, index);

test.each([300, 3000])('%i rollouts', { timeout: 1_800_000 }, async (count) => {
  const root = scratch();
  writeDataset(
    root,
    Array.from({ length: count }, (_, n) => originalRollout(n)),
  );
  const { app } = await openWorkbench(fixture('tiny', 'llama'));
  const seconds = async (job) => {
    const start = performance.now();
    await job();
    return Math.round(performance.now() - start) / 1000;
  };
  const listed = () =>
    app
      .role('status', 'Queue')
      .getByText(`${(count + 6).toLocaleString('en-US')} rollouts`)
      .waitFor({ timeout: 600_000 });
  await app.go('Review');
  await app.press('Import a folder');
  await app.typePath(root);
  const imported = await seconds(() => app.press('Open this folder').then(listed));
  const audited = await seconds(() =>
    app.role('button', 'Stop auditing').waitFor({ state: 'detached', timeout: 1_200_000 }),
  );
  const reloaded = await seconds(() => app.page.reload().then(listed));
  await app.settle();
  const choices = [];
  for (let index = 1; index < 7; index++) choices.push(await timeChoice(app, 'Sort by', index));
  for (const name of ['editor', 'family', 'reward', 'finding', 'label'])
    for (const index of [1, 0]) choices.push(await timeChoice(app, `Filter by ${name}`, index));
  console.log({ count, imported, audited, reloaded, slowestChoiceMs: Math.max(...choices) });
  expect(await app.role('option', /./, app.role('listbox', 'Rollouts')).count()).toBeLessThan(40);
});
