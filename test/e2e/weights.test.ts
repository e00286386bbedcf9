// What is typed, copied and swept is what acts.
import { describe, expect, test } from 'vitest';
import { parseNpy } from '../../main/tensor/npy';
import { CHROMIUM } from '../support/browser';
import { exported } from '../support/exports';
import { fixture, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny, valuesOf } from '../support/models';
import { notFiniteIn } from '../support/not-finite';
import { openWorkbench, until } from '../support/workbench';

const llama = await tiny();
const hashOf = async (script) => (await inSandbox(llama, script)).sandbox.patch.sha256;

const fieldOf = (app, axis) => app.role('textbox', `Selected ${axis}`);
const show = (app, side) => app.role('radio', side, app.role('radiogroup', 'Values shown')).click();

async function choose(app, rows, columns = '') {
  await fieldOf(app, 'rows').fill(rows);
  await fieldOf(app, 'columns').fill(columns);
  await app.page.keyboard.press('Enter');
}

async function typeRanges(app) {
  const [rows, columns] = [fieldOf(app, 'rows'), fieldOf(app, 'columns')];
  for (const [typed, shown, code] of [
    ['10-20', '10:21', 'embed[10:21]'],
    ['-2:', '382:384', 'embed[382:384]'],
    ['0:600', '0:384', 'embed[:]'],
  ]) {
    await rows.fill(typed);
    await app.press('Fill');
    await app.page.keyboard.type('0\n');
    await until(async () => (await app.script()).split('\n').at(-1)).toBe(`${code} = 0`);
    expect(await rows.inputValue()).toBe(shown);
  }
  await app.see('0:600 selects rows 0 to 383, of 384 rows.');
  await app.paste('# nothing');

  await app.press('Fill');
  await app.page.keyboard.type('0,5\n');
  await app.see('Found 2 numbers; expected one.');
  await app.role('textbox', /^Fill/).fill('0');
  await choose(app, '1,2', '3');
  await app.role('textbox', /^Fill/).press('Enter');
  await app.see('Found "1,2"; expected one row');
  await app.audit('weights-mistake');
  await app.press('Cancel');
  for (const name of ['Fill', 'Scale', 'Type', 'Copy', 'Export as .npy'])
    expect(await app.role('button', name).isDisabled(), name).toBe(true);
  expect([await rows.inputValue(), await app.script()]).toEqual(['1,2', '# nothing']);
  await rows.fill('-1');
  await app.press('Scale');
  await app.page.keyboard.type('2\n');
  await until(async () => (await app.patch()) === (await hashOf('embed[-1, 3] *= 2'))).toBe(true);
  expect(await columns.inputValue()).toBe('3');
}

async function copyEachSide(app) {
  const EDIT = 'embed[5] *= 3\n';
  const paste = async (rows, columns) => {
    await choose(app, rows, columns);
    const before = await app.script();
    await app.press('Paste');
    await until(app.script).not.toBe(before);
    return app.patch();
  };
  const copy = async (side, rows, columns) => {
    await app.paste(EDIT);
    await app.settle();
    await show(app, side);
    await choose(app, rows, columns);
    await app.press('Copy');
    await app.press('Dismiss');
  };
  for (const [side, expected] of [
    ['Base', `embed[9] = embed[5]\n${EDIT}`],
    ['Patched', `${EDIT}embed[9] = embed[5]`],
    ['Both', `${EDIT}embed[9] = embed[5]`],
    ['Difference', `old = embed[5]\n${EDIT}embed[9] = embed[5] - old`],
  ]) {
    await copy(side, '5');
    const exported = parseNpy(await app.download('Export as .npy'), 'it').data;
    const { sandbox } = await inSandbox(llama, expected);
    const pasted = valuesOf(sandbox.weights, EMBED).subarray(9 * 32, 10 * 32);
    expect(await paste('9'), side).toBe(sandbox.patch.sha256);
    // The paste is rounded to BF16.
    expect(
      exported.every((value, i) => Math.abs(value - pasted[i]) <= Math.abs(value) / 128),
      side,
    ).toBe(true);
  }
  await app.press('Undo in the script');
  await until(app.script).toBe(EDIT.trim());

  await copy('Base', '5', '2');
  expect(await app.page.evaluate(() => navigator.clipboard.readText().then(Number))).toBeCloseTo(
    valuesOf((await inSandbox(llama, '')).sandbox.weights, EMBED)[5 * 32 + 2],
    6,
  );
  expect(await paste('5', '2')).toBe(await hashOf('embed[5, :2] *= 3\nembed[5, 3:] *= 3'));
  expect(String(await app.download(`Save ${EMBED} as SVG`))).not.toContain('patch:');

  // The source changes between the copy and the paste.
  await copy('Patched', '5');
  await app.paste('embed[5] = 0\n', { replace: false });
  expect(await paste('9')).toBe(await hashOf(`${EDIT}embed[9] = embed[5]\nembed[5] = 0`));
  await app.paste('embed[5] *= 4');
  await app.press('Paste');
  await app.see(/doesn't give the values of .* that were copied/);
  await app.press('Dismiss');
}

async function sweepFinely(app) {
  const task = {
    format: 'intraweight.task.v1',
    max_new_tokens: 2,
    targets: [{ prompt: 'a cube', check: 'equals', value: 'x' }],
    controls: [{ prompt: 'silver', check: 'unchanged' }],
  };
  await app.openFile(scratchFile('t.task.json', JSON.stringify(task)));
  await app.paste('embed[5] *= 2');
  await app.settle();
  await app.command('sweep a factor');
  await app.role('textbox', 'First factor').fill('1');
  await app.role('textbox', 'Steps').fill('5');
  await app.role('textbox', 'Last factor').fill('');
  await app.page.keyboard.type('1,01');
  await app.press('Run the sweep');
  await app.see('Last factor: found "1,01"');
  expect([await app.role('table', 'Sweep').count(), await app.role('textbox', 'Last factor').inputValue()]).toEqual([
    0,
    '4',
  ]);
  await app.press('Dismiss');

  await app.role('textbox', 'Last factor').fill('1.01');
  await app.press('Run the sweep');
  await app.role('button', 'Use the factor 1.01').waitFor();
  const factors = ['1', '1.0025', '1.005', '1.0075', '1.01'];
  const table = app.role('table', 'Sweep');
  expect(await table.locator('td:first-child').allTextContents()).toEqual(factors);
  expect(await table.locator('[data-patch]').evaluateAll((tags) => tags.map((tag) => tag.dataset.patch))).toEqual(
    await Promise.all(factors.map((factor) => hashOf(`embed[5] *= ${factor}`))),
  );
  await app.press('Use the factor 1.0075');
  await until(app.script).toBe('embed[5] *= 1.0075');
  await app.audit('sweep-fine');
  const svg = String(await app.download('Save Scores by factor as SVG'));
  expect(factors.filter((factor) => !svg.includes(`>${factor}</text>`))).toEqual([]);
  await app.role('textbox', 'Exact factor of line 1').fill('1.00000125');
  await until(app.script).toBe('embed[5] *= 1.00000125');
}

async function compareCheckpoints(app) {
  const edit = 'for l in layers: l.mlp.input *= 1.5\nlayers[1].mlp.out[3] *= 2\nembed[9] = 0';
  const [{ out, patch }, script] = [await exported('llama', edit, 'checkpoint'), await app.script()];
  const compare = async (folder) => {
    await app.role('combobox', 'Checkpoint to compare with').fill(folder);
    await app.press('Compare');
  };
  await app.go('Weights');
  await compare(fixture('tiny', 'qwen3'));
  await app.see('is not an edit of this model');
  await app.press('Back to the script');
  await compare(out);
  await app
    .role('table', /^Relative norm/)
    .getByRole('button', { name: /^(49|50)/ })
    .first()
    .waitFor();
  await app.audit('weights-changes');
  await app.pick('Effective rank');
  await app.role('button', '1', app.role('table', /^Effective rank/)).click();
  await app.role('heading', /^layers\[1\]\.mlp\.(out|down)/).waitFor();
  await app.role('region', 'Statistics').locator(`[data-patch="${patch.sha256}"]`).waitFor();
  await app.press('Back to the script');
  await app
    .role('region', 'Statistics')
    .locator(`[data-patch="${await hashOf(script)}"]`)
    .waitFor();
}

describe.skipIf(!CHROMIUM)('the weights', () => {
  test('are edited only as the fields show, copied from the side on show, swept finely, and compared with a checkpoint', async () => {
    const { app } = await openWorkbench(fixture('tiny', 'llama'));
    await app.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await app.go('Weights');
    await typeRanges(app);
    await copyEachSide(app);
    await sweepFinely(app);
    await compareCheckpoints(app);
    expect(app.problems).toEqual([]);
  });

  test('that are not finite are painted, counted and exported as what they are', async () => {
    const { app } = await openWorkbench(notFiniteIn('model.norm.weight'));
    await app.go('Weights');
    await app.page.locator('[data-tensor="model.norm.weight"]').click();
    await show(app, 'Base');
    await app.see("can't be read as words");
    await app.audit('weights-not-finite');
    const colours = await app.page.locator('canvas[data-state=exact]').evaluate((canvas) =>
      [0, 1, 2].map((column) => {
        const x = 44 + ((column + 0.5) * (canvas.width - 44)) / 32;
        return Array.from(canvas.getContext('2d').getImageData(x, 36, 1, 1).data).slice(0, 3);
      }),
    );
    expect(colours).toEqual([
      [131, 56, 10],
      [18, 63, 130],
      [255, 0, 255],
    ]);
    await app.role('img', 'Legend: NaN').waitFor();
    await app.role('img', /^Colour scale from ≤ −[\d.]+ to ≥ [\d.]+$/).waitFor();
    const statistics = await app.role('region', 'Statistics').textContent();
    expect(statistics).toMatch(/of 32.*Mean[\d.-]+Std.*NaN110\+Infinity110−Infinity110/);
    expect(String(await app.download('Export as .csv'))).toContain('0,Infinity,-Infinity,NaN,');

    await show(app, 'Difference');
    expect([...parseNpy(await app.download('Export as .npy'), 'it').data]).toEqual(Array(32).fill(0));
    await fieldOf(app, 'columns').fill('0');
    await app.press('Fill');
    await app.page.keyboard.type('1\n');
    await until(() => app.role('region', 'Statistics').textContent()).toMatch(/Mean–1–.*\+Infinity100−Infinity001/);
    await app.role('img', /^Colour scale from ≤ −[\d.]+ to/).waitFor();
    expect(app.problems).toEqual([]);
  });
});
