// An episode played through its forms alone.
import { expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { TASK } from '../support/fake-llm';
import { fixture, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

test.skipIf(!CHROMIUM)('the four tools need no JSON, and write what the script would', async () => {
  const { app } = await openWorkbench(fixture('tiny', 'qwen2'));
  const model = await tiny('qwen2');
  const hashOf = async (script) => (await inSandbox(model, script)).sandbox.patch.sha256;
  const patch = () => app.page.locator('.script-bar [data-patch]').getAttribute('data-patch');
  const cost = () => app.role('status', 'Cost of the call').textContent();
  const last = app.role('list', 'Calls').getByRole('listitem').first();
  const field = (picker, role, name) => app.role(role, name, app.role('group', picker));
  const choose = async (picker, text) => {
    const select = field(picker, 'combobox', 'Tensor or array');
    await select.selectOption(await select.locator('option', { hasText: text }).first().getAttribute('value'));
  };
  const call = async (number) => {
    await app.settle();
    await app.press('Call');
    await until(() => app.role('meter', 'tool calls').getAttribute('aria-valuenow')).toBe(String(number));
  };
  await app.openFile(scratchFile('t.task.json', JSON.stringify(TASK)));
  await app.pick('Episode');

  await app.pick('Read weights');
  await field('Slice to read', 'combobox', 'Find a token').fill(' cube');
  await app.role('option', /cube/).first().click();
  await until(cost).toBe('Costs 1 tool call, 32 weights read.');
  await call(1);
  await until(() => last.textContent()).toMatch(/embed\[" cube"\].*32 values from -?\d/);
  await last.locator('svg').waitFor();
  await app.audit('episode-read');

  await app.pick('Write weights');
  await field('Slice to change', 'textbox', 'The rows').fill('5:7');
  await choose('Values to write', 'Call 1');
  await until(cost).toBe('Found values of [32] for a slice of [2, 32]; expected the same shape.');
  await field('Slice to change', 'textbox', 'The rows').fill('5');
  await app.role('textbox', 'Factor').fill('2');
  await call(2);
  const copied = 'embed[5] = 2 * embed[" cube"]';
  await until(patch).toBe(await hashOf(copied));
  await until(cost).toMatch(/^A write drops the arrays/);

  await app.role('combobox', 'Operation').selectOption({ label: 'Add the outer product of two vectors' });
  await choose('Slice to change', 'layers[0].self_attn.o_proj');
  for (const [picker, row] of [
    ['Values to write', '3'],
    ['Second vector', '4'],
  ]) {
    await choose(picker, 'embed');
    await field(picker, 'textbox', 'The rows').fill(row);
  }
  await call(3);
  await until(patch).toBe(await hashOf(`${copied}\nlayers[0].self_attn.o_proj += 2 * outer(embed[3], embed[4])`));
  expect(await last.textContent()).toContain('+= 2 * outer(embed[');
  await app.audit('episode-write');

  await app.pick('Look inside');
  await app.role('textbox', 'Texts, one a line').fill('a cube');
  await app.press(/^Position 0/);
  await app.role('checkbox', 'Next-token probabilities').check();
  await app.role('combobox', 'Find a token').fill('#7');
  await app.page.keyboard.press('Enter');
  await until(cost).toBe('Costs 1 tool call, 1 inspection, 1 inspected text, 2 tokens, 66 activations.');
  await call(4);
  await until(() => app.role('table', 'probabilities', last).getByRole('row').count()).toBe(3);
  await app.audit('episode-inspect');
  await app.press(/as JSON$/);
  expect(JSON.parse(await app.role('textbox', 'Request as JSON').inputValue())).toMatchObject({
    positions: [0, 1],
    token_ids: [7],
  });

  await app.paste('x = 1\nfor i in range(200): embed[i] *= 2');
  await app.see('They run out on line 2.');
  expect(app.problems).toEqual([]);
});
