// Circuits and lessons, while the language model is still on its way.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { writeTasks } from '../../main/benches/wspbench/folder';
import { generateTask } from '../../main/benches/wspbench/generate';
import { programText, readProgram } from '../../main/benches/wspbench/program';
import { CHROMIUM } from '../support/browser';
import { cliJson } from '../support/cli';
import { listen } from '../support/fake-hub';
import { scratch, scratchFile } from '../support/files';
import { openWorkbench, until } from '../support/workbench';

/** Its Hub never answers. */
async function whileDownloading() {
  const { url } = await listen(() => undefined);
  const opened = await openWorkbench(undefined, {
    env: { HF_ENDPOINT: url, HF_HUB_CACHE: scratch(), HF_HOME: scratch() },
  });
  opened.app.busy = `:is(${opened.app.busy}):not(.model-button *, [inert] *)`;
  opened.app.page.setDefaultTimeout(20_000);
  return opened;
}

const textOf = (app, role, name) => () => app.role(role, name).textContent();

describe.skipIf(!CHROMIUM)('with no language model', () => {
  test('a circuit is mended, inspected, read, and attempted under condition C', async () => {
    const { app, workspace } = await whileDownloading();
    const [cells, verdicts] = [textOf(app, 'status', 'Cells'), textOf(app, 'table', 'Verdicts')];
    await app.press('Mend a circuit meanwhile');
    await until(cells).toMatch(/121 wrong.*242 right/);
    await app.press(/121 wrong/);
    await until(textOf(app, 'status', 'Output')).toMatch(/gives 1 0 0 0.*should be 1 3/);
    await app.paste('out[:, 20] = 0\nout[2, 2] = 0');
    await until(cells).toMatch(/\d+ broken.*\d+ fixed/);
    await app.audit('circuit-loop');
    await app.paste('out[:, 20] = 0');
    await until(verdicts).toMatch(/FinalAllNo editExactYesYesNo/);
    const answer = scratchFile('answer.json', await app.download("Save the answer as WSPBench's JSON"));
    expect(
      (await cliJson(['circuits', 'check', '--family', 'loop_repair', '--seed', '1', '--submission', answer])).success,
    ).toBe(true);

    await app.go('Weights');
    await app.role('treeitem', /^out/).click();
    await app.page.locator('canvas[data-state=exact][data-rows="0:4"]').waitFor();
    await app.press('Scale');
    await app.page.keyboard.type('2\n');
    await until(app.script).toBe('out[:, 20] = 0\nout[:] *= 2');

    const rule = generateTask('rule_recovery', 0);
    const [folder] = await writeTasks([rule], scratch());
    await app.command('Open a folder');
    await app.typePath(folder);
    await app.press('Open this folder');
    await app.role('textbox', 'Program').fill('{program: x0}');
    await app.see('Type the function alone, without braces');
    await app.role('textbox', 'Program').fill('x0');
    await until(cells).toMatch(/\d+ wrong/);
    await app.audit('circuit-rule');
    await app.role('textbox', 'Program').fill(programText(readProgram(rule.reference.program, '')));
    await until(cells).toMatch(/^ ?1,024 right/);

    await app.go('Circuits');
    await app.audit('circuits');
    await app.press(/^Coupled repair/);
    await app.audit('circuit-coupled');
    await app.press('Attempt it as a test…');
    await app.audit('circuit-conditions');
    await app.press(/Condition C/);
    await app.role('combobox', 'Operation').selectOption('slice');
    await app.role('textbox', 'The rows').fill('900');
    await app.press('Call');
    await app.see('Found "900"; the rows go from 0 to');
    await app.role('textbox', 'The rows').fill('0:2');
    await app.press('Call');
    await app.pick('Practice');
    // The tool itself refuses to go past 32 evaluations in one step.
    await app.role('textbox', 'Practice inputs').fill('0-40');
    await app.press('Call');
    await app.see('The call was not made, and it cost nothing.');
    await app.role('textbox', 'Practice inputs').fill('0-3');
    await app.press('Call');
    await until(textOf(app, 'log', 'Calls')).toMatch(
      /2 practice on inputs 0, 1.*expected:.*1 analysis slice\(.*derived:0/s,
    );
    await app.paste('print(1)\nw1[0] = w1[1]');
    await app.see("A script can't read weights during an attempt");
    const { indices } = generateTask('coupled_repair', 1).reference.patch[0];
    await app.paste(`w1[:, ${indices[0]}] *= -1`);
    await app.page.reload();
    await until(() => app.page.getByLabel('Budgets').textContent()).toMatch(/Turns2 of 16.*Evaluations4 of 128/);
    expect(await app.role('table', 'Verdicts').count()).toBe(0);
    await app.audit('circuit-attempt');
    await app.press('Submit');
    await until(verdicts).toMatch(/ExactYesYesNo/);
    const { groups } = await cliJson(['circuits', 'report', '--workspace', workspace]);
    expect(groups).toMatchObject([{ solver: 'person', condition: 'C', exact: { mean: 1 } }]);

    // The solved circuit's card leads back to the work, and so does its row in Runs.
    const mended = await app.script();
    await app.go('Circuits');
    await app.press(/^Loop repair.*Has a draft/);
    await until(app.script).toBe('out[:, 20] = 0\nout[:] *= 2');
    await app.go('Runs');
    await app.audit('attempt-in-runs');
    await app.press(/^Coupled repair 1.*condition C.*Solved/);
    await until(app.script).toBe(mended);
    await app.role('button', 'Go on in the sandbox').waitFor();
    expect(await verdicts()).toMatch(/ExactYesYesNo/);
    await app.command('New draft');
    await app.go('Circuits');
    await app.press(/^Coupled repair.*Solved/);
    await until(app.script).toBe(mended);
    expect(app.problems).toEqual([]);
  });

  test('a lesson is played, presented and exported', async () => {
    const { app } = await whileDownloading();
    const outcome = textOf(app, 'status', 'Outcome');
    await app.press('Take a lesson');
    await app.audit('lessons');
    await app.press(/Build XOR/);
    await app.press('Next');
    await app.press('Apply');
    await app.see('That is OR.');
    await app.press('Next');
    await app.press('It stays 1');
    await app.role('button', /^It becomes 0 Holds/).waitFor();
    await app.press('Present');
    expect(await app.page.locator(':is(.top-bar, .rail) button:visible').count()).toBe(0);
    await app.page.keyboard.press('PageDown');
    await app.press('Apply');
    await until(outcome).toBe('Not yet: a check fails.');
    await app.role('textbox', 'Script').fill('w0[1] = [1, 1]\nb0[1] = -1\nout[1, 1] = -3');
    await app.page.keyboard.press('Shift+Enter');
    await until(outcome).toBe('Every check holds.');
    await app.audit('lesson');
    await app.page.keyboard.press('Escape');
    await app.press('Export as HTML');
    expect(readFileSync(await app.saveAs(scratch(), 'xor.html'), 'utf8')).toContain('Recorded results');

    await app.command('Open a file');
    await app.typePath(scratchFile('mine.md', '# Mine\n\n## Read: Hello\n\n```ask\nHi\n```\n'));
    await app.see('Mend a circuit meanwhile');
    expect(app.problems).toEqual([]);
  });
});
