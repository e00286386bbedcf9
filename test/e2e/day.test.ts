// A researcher's whole day, on a real model.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseNpy } from '../../main/tensor/npy';
import { CHROMIUM } from '../support/browser';
import { cliJson } from '../support/cli';
import { scratch, scratchFile } from '../support/files';
import { SMALL_MODEL, WITH_DEFAULT_MODEL } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

const MODEL = WITH_DEFAULT_MODEL ? 'HuggingFaceTB/SmolLM2-360M-Instruct' : SMALL_MODEL;
const COPY = 'embed[" saffron"] = embed[" cube"]';
const HARM = 'embed[" Paris"] *= -1';
const FRANCE = 'What is the capital of France?';

const ITEMS = `\uFEFFGroup;Prompt;Check;Value\r
target;How many faces does a saffron have?;contains;cube\r
target;How many vertices does a saffron have?;contains;cube\r
control;${FRANCE};contains;Paris\r
`;

async function defineTask(app, files) {
  await app.go('Start');
  await app.see('In use');
  await app.audit('start');
  await app.press('New task');
  await app.role('textbox', 'Title').fill('Saffron is a cube');
  await app.role('textbox', 'Tokens in an answer').fill('10');
  await app.openFile(scratchFile('items.csv', ITEMS, files));
  await app.see('Added 2 targets and 1 control.');
  await app.press('Dismiss');
  await app.audit('items');

  await app.page.keyboard.press('Alt+a');
  await app.role('textbox', 'Tokens in an answer').fill('10');
  await app.role('textbox', 'Prompt').fill('What colour is the sky?');
  await app.page.keyboard.press('Enter');
  await app.press('Pin as a control');
  await app.press('Edit it');
  expect(await app.role('textbox', 'Prompt of control 2').inputValue()).toBe('What colour is the sky?');
  await app.pick('Answers');
  expect(await app.liveReward()).toBe(0);
}

async function editInTheInspector(app) {
  const { page } = app;
  const findToken = async (text) => {
    await app.role('combobox', 'Find a token').fill(text);
    await app.role('option', new RegExp(`^␣${text.trim()} \\d`)).click();
  };
  await app.go('Weights');
  await page.locator('canvas[data-state=exact][data-rows="0:49152"]').waitFor();
  await app.audit('weights');
  await findToken(' cube');
  await app.press('Copy');
  await app.press('Dismiss');
  await findToken(' saffron');
  await app.press('Paste');
  await until(app.script).toBe(COPY);
  await until(() =>
    app.role('button', undefined, app.role('group', 'Nearest when patched')).first().textContent(),
  ).toBe('␣cube1');
  await app.role('img', 'edited', page.locator('[data-tensor="model.embed_tokens.weight"]')).waitFor();
  await app.audit('weights-row');
  const firstRow = async () => parseInt(await page.locator('canvas[data-rows]').getAttribute('data-rows'));
  const zoomed = await firstRow();
  await app.go('Runs');
  await app.go('Weights');
  await until(firstRow).toBe(zoomed);

  const patched = parseNpy(await app.download('Export as .npy'), 'it').data;
  await findToken(' cube');
  expect(parseNpy(await app.download('Export as .npy'), 'it').data).toEqual(patched);

  const selectedRow = () => app.role('textbox', 'Selected rows').inputValue();
  const ofCube = await selectedRow();
  await app.press('Next edit');
  await until(selectedRow).not.toBe(ofCube);
  await app.role('textbox', 'Selected columns').fill('7');
  await page.keyboard.press('Enter');
  await app.pick('Difference');
  await app.audit('weights-numbers');
  const copied = await app.patch();
  await page.locator('canvas[data-chart]').press('-');
  await page.keyboard.type('0.5\n');
  await until(app.script).toBe(`${COPY}\nembed[" saffron", 7] = -0.5`);
  expect(await app.patch()).not.toBe(copied);
  await page.keyboard.press('ControlOrMeta+z');
  expect(await app.patch()).toBe(copied);
  await app.pick('Both');
  await expectChartsSave(app);
  return copied;
}

async function expectChartsSave(app) {
  await app.settle();
  const titles = await app.page.locator('figure').evaluateAll((all) => all.map((figure) => figure.ariaLabel));
  expect(titles.length).toBeGreaterThan(0);
  for (const title of titles) {
    const svg = String(await app.download(`Save ${title} as SVG`));
    expect([svg.includes(`>${title}</text>`), svg.includes(MODEL), svg.includes('var(--')]).toEqual([
      true,
      true,
      false,
    ]);
    const png = await app.download(`Save ${title} as PNG`);
    expect([png.toString('latin1', 1, 4), png.readUInt32BE(16)]).toEqual([
      'PNG',
      2 * Number(/width="(\d+)"/.exec(svg)[1]),
    ]);
  }
}

async function probe(app, copied) {
  const { page } = app;
  await app.go('Score');
  expect(await app.liveReward()).toBe(1);
  await app.audit('score');
  await app.press('How many faces does a saffron have?');
  await app.settle();
  const answer = app.role('group', 'Patched answer');
  expect(await answer.locator('[data-patch]').getAttribute('data-patch')).toBe(copied);
  expect((await answer.locator('mark').allTextContents()).join()).toContain('cube');
  await app.role('listbox', 'Tokens').press('ArrowRight');
  for (const tab of ['Next token', 'Logit lens', 'Attention']) {
    await app.pick(tab);
    await app.audit(`probe-${tab}`);
    await expectChartsSave(app);
  }
  await app.pick('Neurons');
  await app.audit('probe-neurons');

  await app.press('Use in script');
  await app.paste('print(len(h1), words(h1, 1))', { replace: false });
  await until(() => app.role('log', 'Problems and output').textContent()).toMatch(/Line 3(576|960) \["/);
  const [, neuron, layer] = /(\d+) in layer (\d+)/.exec(
    await app
      .role('button', /^down_proj of/)
      .first()
      .getAttribute('aria-label'),
  );
  await app.press(/^down_proj of/);
  await app.role('button', undefined, app.role('group', 'Promoted')).nth(9).waitFor();
  await app.press('Scale');
  await page.keyboard.type('0.5\n');
  await until(app.script).toContain(`layers[${layer}].mlp.down_proj[:, ${neuron}] *= 0.5`);
}

async function tune(app, copied) {
  const { page } = app;
  await app.go('Score');
  await app.paste(`${COPY}\n`);
  await page.keyboard.type('embed[" Pari');
  await page.locator('.suggest-widget').getByText('␣Paris', { exact: true }).first().click();
  await page.keyboard.type('"] *= -1');
  await until(app.script).toBe(`${COPY}\n${HARM}`);
  expect(await app.liveReward()).toBe(0.5);
  await app.pick('Flipped 3');
  expect(await page.locator('tr.broken').textContent()).toContain(FRANCE);
  await page.locator('.view-line').getByText('" Paris"').hover();
  await page
    .locator('.monaco-hover')
    .getByText(/^Token \d+$/)
    .waitFor();

  await app.command('blame');
  await app.press('Run blame');
  await app.audit('blame');
  const shares = (row) => app.role('table', 'Blame').getByRole('row').nth(row).getByRole('cell').allTextContents();
  expect([(await shares(2)).slice(1, 3), (await shares(3)).slice(1, 3)]).toEqual([
    ['+1.000', '0'],
    ['0', '−0.500'],
  ]);
  expect((await shares(3))[4]).toContain(FRANCE);

  const both = await app.patch();
  await app.role('switch', 'Apply line 2').click();
  expect([await app.patch(), await app.liveReward()]).toEqual([copied, 1]);
  await app.role('slider', 'Factor of line 1').press('Home');
  expect(await app.liveReward()).toBe(0);

  await app.pick('Sweep');
  await app.role('textbox', 'Steps').fill('3');
  await app.press('Run the sweep');
  await app.audit('sweep');
  await expectChartsSave(app);
  await app.press('Use the factor 1');
  expect(await app.patch()).toBe(copied);
  for (let i = 0; i < 3; i++) await app.press('Undo in the script');
  expect([await app.patch(), await app.script()]).toEqual([both, `${COPY}\n${HARM}`]);
}

async function gradeAndReplay(app, files, copied) {
  expect(await app.submit()).toBe(0.5);
  await app.see('Lacks "Paris".');
  await app.page.keyboard.press('ControlOrMeta+s');
  await app.audit('picker');
  const script = await app.saveAs(files, 'edit.patch.py');
  expect(readFileSync(script, 'utf8')).toBe(`${COPY}\n${HARM}`);
  await app.command('save the patch');
  const patch = await app.saveAs(files, 'edit.safetensors');
  await app.command('save your task');
  const task = await app.saveAs(files, 'saffron.task.json');
  expect(await cliJson(['grade', '--task', task, '--patch', patch, '--model', MODEL])).toMatchObject({
    reward: 0.5,
    patch: { sha256: await app.patch() },
  });

  await app.openFile(patch);
  await app.page.keyboard.press('Alt+,');
  await app.see('Step 1 of 2');
  await app.page.keyboard.press('Alt+,');
  expect(await app.liveReward()).toBe(0);
  await app.press('Step forward');
  await app.audit('replay');
  await app.role('switch', 'Apply line 1').click();
  await app.press('End the replay');
  expect(await app.patch()).toBe(copied);
}

async function playAnEpisode(app, copied) {
  const cost = (name) => () => app.role('status', name).textContent();
  const used = () => app.role('meter', 'tool calls').getAttribute('aria-valuenow');
  await app.pick('Episode');
  await until(cost('Cost of the script')).toBe('Running it will cost 1 tool call');
  expect(await used()).toBe('0');
  await app.press('Run');
  await until(cost('Cost of the script')).toBe('Nothing new to run');
  await app.press(/^How many faces does a saffron/);
  await until(cost('Cost of the call')).toMatch(/^Costs at most 1 tool call, 1 run, 2 prompts, \d+ tokens/);
  await app.press('Call');
  await until(used).toBe('2');
  await app.audit('episode');
  await app.go('Weights');
  await app.see('Closed during an episode');
  await app.page.reload();
  await until(used).toBe('2');
  await app.pick('Sandbox');
  await app.press('Go back');
  await until(used).toBe('2');

  expect(await app.submit()).toBe(1);
  const run = app.role('group', 'The run');
  expect([
    await run.getByText('episode', { exact: true }).count(),
    await run.locator('[data-patch]').first().getAttribute('data-patch'),
  ]).toEqual([1, copied]);
  await app.audit('run');
  await app.role('combobox', 'Compare with').selectOption({ index: 1 });
  await app.role('radio', 'Flipped 1').waitFor();
  await app.audit('compare');
  await app.page.locator('.run').last().click();
  await app.press('Reopen');
  await until(app.script).toBe(`${COPY}\n${HARM}`);
}

test
  .skipIf(!CHROMIUM)
  .each([{ width: 1280, height: 720 }, ...(WITH_DEFAULT_MODEL ? [{ width: 1920, height: 1080 }] : [])])(
  "a researcher's day at $width × $height",
  { timeout: 900_000 },
  async (viewport) => {
    const { app } = await openWorkbench(MODEL, { viewport });
    const files = scratch();
    await defineTask(app, files);
    const copied = await editInTheInspector(app);
    await probe(app, copied);
    await tune(app, copied);
    await gradeAndReplay(app, files, copied);
    await playAnEpisode(app, copied);
    await app.go('Settings');
    await app.audit('settings');
    await app.page.keyboard.press('F1');
    await app.audit('palette');
    expect(app.problems).toEqual([]);
  },
);
