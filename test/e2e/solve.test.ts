// From a rewritten answer to a statement in the script.
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { TASK } from '../support/fake-llm';
import { fixture, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

/** Keeps the end of the next search from the page, so that it can be stopped however quickly it runs. */
const holdBackResult = (page) =>
  page.evaluate(() => {
    const { fetch } = window;
    window.fetch = async (url, options) => {
      if (url !== '/api/solve') return fetch(url, options);
      window.fetch = fetch;
      const steps = new TransformStream({
        transform: (text, out) => out.enqueue(text.split('{"result"')[0]),
        flush: () => new Promise(() => undefined),
      });
      const { body } = await fetch(url, options);
      return new Response(
        body.pipeThrough(new TextDecoderStream()).pipeThrough(steps).pipeThrough(new TextEncoderStream()),
      );
    };
  });

describe.skipIf(!CHROMIUM)('Solve', () => {
  test('turns rewritten answers into one statement, which is stopped, muted, scaled and swept like any other', async () => {
    const { app } = await openWorkbench(fixture('tiny', 'qwen2'), { viewport: { width: 1024, height: 700 } });
    const [{ page }, model] = [app, await tiny('qwen2')];
    const box = app.role('textbox', 'The answer that you want');
    const panel = app.role('complementary', 'Solve');
    const pair = { prompt: 'some silver is a', raw: true, check: 'prefers', group_name: 'Facts' };
    const controls = [
      ...TASK.controls,
      { ...pair, value: 'cube', over: 'doctor' },
      { ...pair, value: 'doctor', over: 'cube' },
    ];
    await app.openFile(scratchFile('t.task.json', JSON.stringify({ ...TASK, controls })));
    await app.pick('Answers');
    await app.see(/Controls: Facts\s*1 → 1 right of 2/);
    const empty = await app.patch();

    // In Score, with another answer kept. What was marked outlasts a reload.
    await app.press('Rewrite this answer');
    await box.fill('the <b>old</b> "doctor" is a cube');
    await box.press('Escape');
    await app.press('Keep this answer');
    await page.reload();
    await until(() => panel.textContent()).toMatch(
      /teach\(\s*\[\(chat\("a cube"\), "the <b>old<\/b> \\"doctor\\" is a cube"\)\],\s*keep=\[chat\("silver"\)\]/,
    );
    await app.audit('solve-marked');
    await holdBackResult(page);
    await app.role('button', 'Solve', panel).click();
    await page.getByLabel('The best edit so far').waitFor();
    await app.press('Stop at the best so far');
    await app.role('region', 'Other wordings').waitFor();
    await app.audit('solve-trial');
    const script = await app.script();
    expect(script).toMatch(/^teach\([^]*steps=\d+,\n\)$/);
    const stopped = await app.patch();
    expect([stopped, stopped === empty]).toEqual([(await inSandbox(model, script)).sandbox.patch.sha256, false]);

    await page.getByRole('switch').click();
    await until(() => app.patch()).toBe(empty);
    await app.see('The script has changed since');
    await page.getByRole('switch').click();
    await until(() => app.patch()).toBe(stopped);

    // From the first screen's button, as a fact.
    await app.paste('# Nothing yet');
    await app.press('Close Solve');
    await app.press('Change a fact');
    await box.fill('doctor');
    await app.pick('A fact');
    await app.role('textbox', 'About').fill('Big Ben');
    await app.see(/doesn't have the subject "Big Ben"/);
    await app.role('textbox', 'About').fill('Eiffel Tower');
    await app.role('button', 'Solve', panel).click();
    await app.see('The edit is now a statement');
    expect(await app.script()).toMatch(/^# Nothing yet\nedit_fact\([^]*subject="Eiffel Tower",\s*to="doctor",?\s*\)$/);
    const whole = await app.patch();
    await page.getByRole('slider').press('ArrowLeft');
    await until(app.script).toContain('strength=0.');
    await until(() => app.patch()).not.toBe(whole);

    // Another prompt gets its analysis, in place of the results.
    await app.role('textbox', 'Prompt').fill('a cube');
    await page.keyboard.press('Enter');
    await panel.waitFor({ state: 'detached' });
    await app.command('blame');
    await app.press('Run blame');
    await until(() => app.role('table', 'Blame').textContent()).toContain('edit_fact');
    await app.pick('Sweep');
    await app.role('textbox', 'First factor').fill('0');
    await app.role('textbox', 'Last factor').fill('2');
    await app.role('textbox', 'Steps').fill('3');
    await app.press('Run the sweep');
    await app.press('Use the factor 1');
    await until(() => app.patch()).toBe(whole);
    expect(app.problems).toEqual([]);
  });
});
