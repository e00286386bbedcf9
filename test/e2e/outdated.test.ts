// A result says so when it is not of the script, the patch or the task on screen.
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { serializeNpy } from '../../main/tensor/npy';
import { CHROMIUM } from '../support/browser';
import { SOLUTION, TASK } from '../support/fake-llm';
import { fixture, scratchFile } from '../support/files';
import { openWorkbench, until } from '../support/workbench';

async function open() {
  const { app } = await openWorkbench(fixture('tiny', 'qwen2'));
  app.page.setDefaultTimeout(30_000);
  await app.openFile(scratchFile('t.task.json', JSON.stringify(TASK)));
  return app;
}

const CHANGED = 'The script has changed since.';

describe.skipIf(!CHROMIUM)('a result', () => {
  test('is outdated when a file that the script loads has changed', async () => {
    const app = await open();
    const path = scratchFile('a.patch.py', 'embed[5] *= load("f.npy")[0]');
    const store = (factor) =>
      writeFileSync(join(dirname(path), 'f.npy'), serializeNpy({ shape: [1], data: Float32Array.of(factor) }));
    const marks = async () => [
      await app.role('button', 'See its official grade').count(),
      await app.page.getByText(CHANGED).count(),
    ];
    store(2);
    await app.openFile(path);
    await app.submit();
    await app.go('Score');
    await app.pick('Blame');
    await app.press('Run blame');
    await app.role('table', 'Blame').waitFor();
    await app.settle();
    expect(await marks()).toEqual([1, 0]);
    store(3);
    await app.page.reload();
    await app.pick('Blame');
    await app.see(CHANGED);
    await app.settle();
    expect(await marks()).toEqual([0, 1]);
  });

  test("of a sweep stays with its line, and is marked while it runs on a script that's gone", async () => {
    const app = await open();
    const sweep = async (line, last) => {
      await app.role('combobox', 'Statement to sweep').selectOption({ index: line - 1 });
      await app.role('textbox', 'Last factor').fill(last);
      await app.press('Run the sweep');
      await app.role('button', `Use the factor ${last}`).waitFor();
    };
    await app.paste('embed[5] *= 2\nembed[6] *= 3');
    await app.pick('Sweep');
    await sweep(1, '7');
    await sweep(2, '9');
    await app.press(/^Jobs/);
    await app.role('button', 'Show', app.role('listitem', /^Sweep of line 1/)).click();
    await app.role('button', 'Use the factor 7').waitFor();

    await app.paste('k = 1\nembed[5] *= k\nx = randn(400, 400)\nfor i in range(0 if k < 1.5 else 800): y = x @ x');
    await app.settle();
    await app.role('textbox', 'First factor').fill('1');
    await app.role('textbox', 'Last factor').fill('6');
    await app.press('Run the sweep');
    await app.role('button', 'Use the factor 7').waitFor({ state: 'detached' });
    await app.role('button', 'Use the factor 1').waitFor();
    await app.paste(SOLUTION);
    await app.role('button', 'Use the factor 1').and(app.page.locator(':disabled')).waitFor();
    expect([await app.role('button', 'Stop').count(), await app.page.getByText(CHANGED).count()]).toEqual([1, 1]);
  });

  test('of an episode whose grade failed is of what was submitted, and a rollout names its task', async () => {
    const app = await open();
    await app.paste('layers[1].mlp.up_proj *= 1e30\nlayers[1].mlp.down_proj *= 1e30');
    await app.pick('Episode');
    await app.press('Run and submit');
    await app.see('No grade');
    await app.paste('\nembed[5] *= 2', { replace: false });
    await app.see('later changes to the script are not part of its grade');
    await app.role('button', 'Grade what was submitted').waitFor();
    await app.audit('submitted-episode');
    await app.pick('Sandbox');

    const notice = app.page.getByText(`The rollout below is on another task: ${TASK.title}.`);
    await app.go('Agent');
    await app.role('button', 'Start', app.role('region', 'Agent')).click();
    await until(() => app.role('status', 'State').textContent()).toBe('Graded');
    expect(await notice.count()).toBe(0);
    await app.openFile(scratchFile('u.task.json', JSON.stringify({ ...TASK, title: 'Another' })));
    await app.go('Agent');
    await notice.waitFor();
    await app.audit('rollout-of-another-task');
  });
});
