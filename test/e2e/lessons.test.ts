// A lesson says only what its results show.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { shippedLessons } from '../../main/lessons/shipped';
import { CHROMIUM } from '../support/browser';
import { scratchFile } from '../support/files';
import { SMALL_MODEL } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

const BACK = "Go back to the lesson's edits";

describe.skipIf(!CHROMIUM)('a lesson', () => {
  test('claims nothing of other edits, leads back from a mistake, and follows its file', async () => {
    const { app } = await openWorkbench(SMALL_MODEL);
    const [box, outcome] = [app.role('textbox', 'Script'), () => app.role('status', 'Outcome').textContent()];
    const marks = () => app.role('img', undefined, app.role('group', 'Your prediction')).count();
    const shown = () => app.role('region', 'Step').innerText();

    await app.go('Lessons');
    await app.role('button', /Find where a fact lives\s*Needs gpt2/).waitFor();
    await app.press(/Make one word mean another\s*Default model/);
    await app.press(/apply$/);
    await box.fill('embed[" banana"] = embed[" dog"]');
    await app.press('Apply');
    await until(outcome).toMatch(/^Your edit is applied/);
    await app.press('All lessons');

    await app.press(/Suppress a word/);
    await app.press('Next');
    await box.fill('embed[" cat"] *= 0.2');
    await app.press('Apply');
    await until(outcome).toBe('Every check holds.');
    expect(await shown()).not.toContain('The word is gone');
    await app.press('Next');
    await app.press('It still says dog');
    await until(outcome).toMatch(/^Your edits are not the lesson's/);
    expect([await marks(), (await shown()).includes('A capital letter')]).toEqual([0, false]);
    await app.audit('lesson-other-edit');
    await app.press(BACK);
    await until(marks).toBe(2);
    expect(await shown()).not.toContain('A capital letter');

    await app.press('Back');
    await box.fill('embed[" dog" *= 0.2');
    await app.press('Apply');
    await until(outcome).toMatch(/^Line 1: /);
    await app.role('button', BACK).waitFor();
    await app.press('Next');
    await until(outcome).toMatch(/^In the step "Shrink one row", line 1/);
    expect(await marks()).toBe(0);
    await app.press(BACK);
    await until(marks).toBe(2);

    const source = readFileSync(shippedLessons().get('build-xor'), 'utf8');
    const file = scratchFile('mine.md', source);
    await app.openFile(file);
    await app.press('Next');
    await app.press('Apply');
    await app.see('That is OR.');
    await box.fill('w0[0] = [2, 2]\nout[1, 0] = 1');
    await until(outcome).toBe('The results are of the script as it was last applied.');
    await app.press('Apply');
    await app.see('What the lesson says of its own edits');
    expect(await shown()).not.toContain('That is OR.');
    await app.audit('lesson-folded');

    // A step is added above the learner's, whose work moves with it.
    const longer = source.replace('## Apply: Count', '## Read: A pause\n\n## Apply: Count');
    writeFileSync(file, longer.replace('needs both inputs', 'wants both'));
    await app.press('Next');
    await app.see('wants both');
    await app.press('Back');
    expect(await box.inputValue()).toContain('[2, 2]');
    await until(outcome).toBe('Every check holds.');
    // The step itself gets another script, and other checks.
    writeFileSync(
      file,
      longer
        .replace('w0[0] = [1, 1]', 'w0[0] = [1, 0]')
        .replace('01 | equals | 1', '01 | equals | 0')
        .replace('That is OR.', 'That is x0.'),
    );
    await app.press('Back');
    await app.see('A pause');
    await app.press('Next');
    await until(() => box.inputValue()).toContain('[1, 0]');
    await app.press('Apply');
    await app.see('That is x0.');
    expect(app.problems).toEqual([]);
  });

  test('draws a trace, and opens it in the Trace view', async () => {
    const { app } = await openWorkbench('openai-community/gpt2');
    await app.go('Lessons');
    await app.press(/Find the heads that pick a name/);
    await app.press('Next');
    await app.see(/called name movers/);
    expect(await app.role('region', 'Results').locator('svg').first().textContent()).toContain('Direct contribution');
    await app.audit('lesson-trace');
    await app.press('Explore this in Trace');
    await app.page.locator('title', { hasText: /^head 9\.9: \+1\.7/ }).waitFor({ state: 'attached' });
    expect(app.problems).toEqual([]);
  });
});
