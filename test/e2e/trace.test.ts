// From a prompt to a picture, and from a cell to an edit.
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { fixture, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

const [CLEAN, CORRUPT] = ['a silver square is a', 'a saffron square is a'];

describe.skipIf(!CHROMIUM)('the Trace view', () => {
  test('traces, exports, and goes from a cell to its weights and to the script', async () => {
    const model = await tiny('qwen2');
    const { app } = await openWorkbench(fixture('tiny', 'qwen2'), { viewport: { width: 1024, height: 700 } });
    const { page } = app;
    const fill = (name, text) => app.role('textbox', name).fill(text);
    const trace = async (title) => {
      await app.role('button', 'Trace', app.role('region', 'Trace')).click();
      return table(title);
    };
    const table = async (title) => {
      await app.role('figure', title).waitFor();
      await app.settle();
      return parse(await app.download(`Save ${title} as CSV`), { bom: true, columns: true });
    };
    const printed = async (script) => Number((await inSandbox(model, script)).printed[0]);

    await app.go('Trace');
    await app.see('Find where a behaviour lives');
    await app.audit('trace-empty');
    await app.pick('Plain');
    await fill('Prompt', CLEAN);
    await fill('Contrasting prompt', 'a saffron square is the same');
    await app.see(/their positions can't be matched/);
    await fill('Answer', ' cube');
    await app.role('button', 'Trace', app.role('region', 'Trace')).click();
    await app.see("This can't be traced");
    expect(await app.role('grid').count()).toBe(0);

    // The last layer's residual at the last token is all that the answer depends on.
    await fill('Contrasting prompt', CORRUPT);
    const residual = await trace('Patching the residual');
    const gap = await printed(`print(logprob("${CLEAN}", " cube") - logprob("${CORRUPT}", " cube"))`);
    expect(Number(residual.at(-1).effect)).toBeCloseTo(gap, 3);
    expect(new Set(residual.map(({ kind }) => kind))).toEqual(new Set(['measured']));
    expect(String(await app.download('Save Patching the residual as SVG'))).toContain(CLEAN);
    expect(String((await app.download('Save Patching the residual as PNG')).subarray(1, 4))).toBe('PNG');
    await app.audit('trace-residual');

    // A knock-out predicts what silencing that head does.
    await app.role('combobox', 'Method').selectOption({ label: 'Knock out by zero' });
    const knocked = (await table('Zeroing each head and MLP')).find(({ layer, head }) => layer === '1' && head === '3');
    await app.role('gridcell', /^head 0\.2:/).click();
    for (const key of ['ArrowRight', 'ArrowDown']) await page.keyboard.press(key);
    await app.role('figure', 'Attention of head 1.3').waitFor();
    expect(await app.role('group', 'Promotes').locator('code').count()).toBe(6);
    await app.audit('trace-head');
    await app.press('Silence');
    await until(app.script).toBe('layers[1].heads[3].out = 0');
    const changes = () => app.role('status', 'Changes since the trace').textContent();
    await until(changes).toMatch(/script has changed.*With it/);
    const [now, before] = /is (\S+), from (\S+),/
      .exec((await changes()).replaceAll('−', '-'))
      .slice(1)
      .map(Number);
    expect(Math.abs(now - before - knocked.effect)).toBeLessThan(0.02);
    await app.audit('trace-edited');

    await app.press('Open its weights');
    const { headDim } = model.model.checkpoint.architecture.dimensions.byLayer[0];
    await until(() => app.role('textbox', 'Selected columns').inputValue()).toBe(`${3 * headDim}:${4 * headDim}`);
    await app.go('Trace');
    await app.role('figure', 'Attention of head 1.3').waitFor();

    // Between the two models, only the silenced head differs.
    await app.pick('Between');
    await app.pick('Heads');
    const between = await table('Patching each head');
    expect(between.filter(({ layer, effect }) => layer === '0' && Number(effect) !== 0)).toEqual([]);

    await page.reload();
    await until(() => app.role('textbox', 'Prompt').inputValue()).toBe(CLEAN);
    await app.paste('# Nothing yet');
    await app.pick('Patched');
    await app.pick('MLP');
    await trace('Patching the MLP');
    await app.role('gridcell').last().click();
    await fill('New answer', ' doctor');
    await app.press('Edit the fact');
    await until(app.script).toContain(`edit_fact("${CLEAN}", subject="a", to=" doctor", layer=2)`);
    await until(changes).toMatch(/the model goes on doctor/);

    await app.press('Open a file of pairs');
    await app.typePath(
      scratchFile(
        'odd.csv',
        `clean,corrupt,answer\n${CLEAN},${CORRUPT},cube\n${CLEAN},a saffron square is the same,cube\n`,
      ),
    );
    await app.press('Trace again');
    await app.see(/^line 3 of odd\.csv: .* can't be matched/i);
    await app.press('Open a file of pairs');
    await app.typePath(
      scratchFile('pairs.csv', `clean;corrupt;answer\r\n${CLEAN};${CORRUPT};cube\r\n${CORRUPT};${CLEAN};cube\r\n`),
    );
    await app.see('Pair 1 of 2');
    await app.pick('Neurons');
    await app.see('Mean log-probability of 2 pairs');
    await app.role('group', 'Largest effects').getByRole('button').first().click();
    await app.see(/It is most active there/);
    await app.audit('trace-neurons');
    expect(app.problems).toEqual([]);
  });

  test('shows a recurrent head without a pattern, as Probe does, which also holds a conversation', async () => {
    const { app } = await openWorkbench(fixture('tiny', 'qwen3-5'));
    await app.go('Trace');
    await app.pick('Plain');
    await app.role('textbox', 'Prompt').fill(CLEAN);
    await app.role('textbox', 'Answer').fill(' cube');
    await app.role('combobox', 'Method').selectOption({ label: 'Knock out by zero' });
    await app.role('button', 'Trace', app.role('region', 'Trace')).click();
    await app.see('Some layers have fewer than 6 heads');
    await app.role('gridcell', /^head 2\.5:/).click();
    await until(() => app.role('group', 'Promotes').locator('code').count()).toBe(6);
    await app.audit('trace-recurrent');
    await app.press('Silence');
    await until(app.script).toBe('layers[2].heads[5].out = 0');

    await app.go('Probe');
    await app.role('textbox', 'Prompt').fill(CLEAN);
    await app.page.keyboard.press('Enter');
    await app.pick('Attention');
    await app.see('Layer 2 is recurrent');

    const ask = async (text) => {
      await app.role('textbox', 'Prompt').fill(text);
      await app.page.keyboard.press('Enter');
      await app.settle();
    };
    await app.press('Use a system prompt');
    await app.role('textbox', 'System prompt').fill('the old doctor');
    await ask(CLEAN);
    await app.press('Use in script');
    await until(app.script).toContain(`chat("${CLEAN}", system="the old doctor")`);
    await app.press('Reply to the base answer');
    await ask('a cube');
    const {
      model: { tokenizer },
      inference,
    } = await tiny('qwen3-5');
    const messages = [
      { role: 'system', content: 'the old doctor' },
      { role: 'user', content: CLEAN },
    ];
    const [answer] = await inference.generate(null, {
      prompts: [tokenizer.encodeMessages(messages)],
      maxNewTokens: 48,
    });
    const read = tokenizer.encodeMessages([
      ...messages,
      { role: 'assistant', content: tokenizer.decode(answer) },
      { role: 'user', content: 'a cube' },
    ]);
    const shown = () =>
      app.page
        .locator('.tokens span:not(.reply)')
        .evaluateAll((all) => all.map(({ title }) => Number(title.split(' ').at(-1))));
    await until(shown).toEqual(read);
    await app.press('Reply to the patched answer');
    await app.audit('probe-recurrent');
    await app.page.reload();
    await app.go('Probe');
    await until(shown).toEqual(read);
    expect(app.problems).toEqual([]);
  });
});
