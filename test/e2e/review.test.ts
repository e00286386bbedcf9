// An annotator's day: import, step, verify, label, restart and export.
import { appendFileSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { cliJson } from '../support/cli';
import { DOWN, fakeLlm, readLines, solved, solver, TASK } from '../support/fake-llm';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

const MODEL = fixture('tiny', 'qwen2');
const NOTE = '=1+1 <b>see</b> #3';

/** A real rollout, a copy whose patch and reward were changed afterwards, and a damaged file. */
async function rolloutsToReview() {
  const [workspace, tree] = [scratch(), join(scratch(), 'batch')];
  const task = scratchFile('t.task.json', JSON.stringify(TASK));
  const { url } = await fakeLlm(solver);
  await cliJson([
    'run',
    '--model',
    MODEL,
    '--task',
    task,
    '--workspace',
    workspace,
    '--editor',
    'agent',
    '--editor-url',
    url,
  ]);
  const [run] = readdirSync(join(workspace, 'runs'));
  for (const name of ['a-honest', 'b-altered'])
    cpSync(join(workspace, 'runs', run), join(tree, name), { recursive: true });
  const { sandbox } = await inSandbox(await tiny('qwen2'), 'embed[" cube"] *= 1.01');
  writeFileSync(join(tree, 'b-altered', 'patch.safetensors'), sandbox.patch.bytes);
  mkdirSync(join(tree, 'c-damaged'));
  scratchFile('results.json', '{"reward": 0.', join(tree, 'c-damaged'));
  return tree;
}

const contentOf = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => [name, readFileSync(join(parentPath, name), 'latin1')]);

const helpersOf = (app) => ({
  status: (name) => () => app.role('status', name).textContent(),
  keys: async (...keys) => {
    for (const key of keys) await app.page.keyboard.press(key);
    await app.settle();
  },
});

describe.skipIf(!CHROMIUM)('rollout review', () => {
  test('imports, steps, verifies and labels, and after a crash merges and exports', { timeout: 300_000 }, async () => {
    const tree = await rolloutsToReview();
    const before = contentOf(tree);
    const { app, host, workspace } = await openWorkbench(MODEL);
    const { status, keys } = helpersOf(app);

    // The examples are for another model, and can still be read.
    await app.go('Review');
    await app.see(/now equals/);
    await until(status('Weights verdict')).toBe("Can't be told");

    await keys('l');
    await until(status('Step')).toMatch(/^After call 1 of/);

    await app.press('Import a folder');
    await app.role('textbox', 'Path on the host').fill(tree);
    await app.press('Open this folder');
    await app.see(/batch has 2 rollouts\. 1 file could not be read/);
    await app.press('See why');
    await app.see(/c-damaged.results\.json/);
    await app.audit('review-sources');
    await keys('Escape');
    await app.role('combobox', 'Filter by source').selectOption({ label: 'batch' });
    await app.role('combobox', 'Filter by date').selectOption({ label: 'In the last hour' });
    await app.role('textbox', 'Reviewer').fill('ana');
    await keys('Enter');
    await until(status('Queue')).toMatch(/^2 of \d+ rollouts/);

    await until(status('Weights verdict')).toBe('Exact');
    await keys('g');
    await until(status('Reward verdict')).toBe('Same');
    expect(await app.role('region', 'Timeline').textContent()).toMatch(
      /thought 0.*mlp\.out \*= 4.*mlp\.out\[1\] = array_of_call_2/s,
    );
    await until(() => app.role('listbox', 'Rollouts').textContent()).toMatch(
      /a-honest.*\d:\d\d.*mlp\..*b-altered.*cube/,
    );
    await app.audit('review');

    const shown = () => app.page.locator('[data-weights]').getAttribute('data-weights');
    const scaled = (await inSandbox(await tiny('qwen2'), `W["${DOWN}"] *= 4`)).sandbox.patch.sha256;
    await keys('4');
    await until(shown).toBe(solved.sha256);
    await keys('h', 'h', 'h');
    expect([await status('Step')(), await shown()]).toEqual(['After call 2 of 4', scaled]);
    expect(await app.role('meter', 'tool calls').getAttribute('aria-valuenow')).toBe('2');
    expect(await app.role('button', 'Fill').isDisabled()).toBe(true);
    await app.audit('review-weights');
    await keys('5');
    await app.role('textbox', 'Prompt').fill('a cube');
    await keys('Enter');
    await app.role('region', 'Probe').locator(`[data-patch="${scaled}"]`).first().waitFor();
    await app.pick('Answers');
    await app.press('Trace a change');
    await app.role('figure', 'Patching the residual').locator(`[data-patch="${scaled}"]`).waitFor();
    await app.role('gridcell').last().click();
    await app.see(/^What the patch adds/);
    expect(await app.role('button', 'Silence').count()).toBe(0);
    await app.audit('review-trace');
    await app.pick('Attention 2');
    await app.press('Open its weights');
    await app.press('Unfold the tensors');
    await until(() => app.page.getByRole('treeitem', { selected: true }).textContent()).toContain('o_proj');
    await app.pick('Audit');
    await app.press('Fork');
    await until(app.script).toMatch(/mlp\.out \*= 4\n# read_weights/);
    expect(await app.patch()).toBe(scaled);

    await app.go('Review');
    await app.settle();
    await keys('a');
    await until(status('Weights verdict')).toBe('Different');
    await until(() => app.role('region', 'Findings').textContent()).toContain('Hash mismatch');
    await keys('g');
    await until(status('Reward verdict')).toBe('Different');
    await keys('b');
    expect(await app.role('region', 'Review').textContent()).not.toContain('1.000');
    await app.press('Cite the row');
    await keys('t');
    await app.page.keyboard.type('tampered\n');
    await keys('n');
    await app.page.keyboard.type(`${NOTE}\n`);
    await keys('r');
    await until(status('Queue')).toMatch(/2 labelled/);
    await app.audit('review-labelled');
    expect(app.problems).toEqual([]);

    await host.stop('SIGKILL');
    rmSync(join(workspace, 'jobs'), { recursive: true });
    const [file] = readdirSync(join(workspace, 'labels')).filter((name) => name.endsWith('.jsonl'));
    const theirs = readLines(workspace, 'labels', file).map((label, i) =>
      JSON.stringify({ ...label, id: `other${i}`, reviewer: 'ben', verdict: label.verdict && 'reject', note: '' }),
    );
    appendFileSync(join(workspace, 'labels', file), '{"format":"intraweight.lab');

    const { app: again, openTab } = await openWorkbench(MODEL, { workspace });
    await again.go('Review');
    await again.role('textbox', 'Reviewer').fill('ana');
    await again.page.keyboard.press('Enter');
    await again.role('combobox', 'Filter by label').selectOption({ label: 'Rejected' });
    await until(() => again.role('textbox', 'Note').inputValue()).toBe(NOTE);
    // A regrade outlasts its job and the host.
    await until(helpersOf(again).status('Reward verdict')).toBe('Different');
    await again.command('Merge labels');
    await again.typePath(scratchFile('ben.jsonl', `${theirs.join('\n')}\n`));
    await until(() => again.role('table', 'Agreement').textContent()).toMatch(/ana and ben250%0\.000/);
    await until(() => again.role('table', 'Disagreements').textContent()).toMatch(/ana.*Accepted.*ben.*Rejected/);
    await again.audit('review-agreement');
    await again.page.keyboard.press('Escape');

    const exported = async (command, name) => {
      await again.command(command);
      return readFileSync(await again.saveAs(out, name), 'utf8');
    };
    const out = scratch();
    const lines = (await exported('Export labels as JSON Lines', 'labels.jsonl')).trim().split('\n').map(JSON.parse);
    expect(lines.find(({ reviewer, verdict }) => reviewer === 'ana' && verdict === 'reject')).toMatchObject({
      tags: ['tampered'],
      note: NOTE,
      blind: true,
      cites: [{ token: ' cube' }, { call: 3 }],
    });
    const rows = parse(await exported('Export labels as CSV', 'labels.csv'), { columns: true, bom: true });
    expect(rows.map(({ note }) => note).filter(Boolean)).toEqual([`'${NOTE}`]);
    expect(await exported('Export the review as HTML', 'review.html')).toMatch(/&#60;b&#62;see[^]*Hash mismatch/);
    expect(contentOf(tree)).toEqual(before);

    // A verdict right after a change of name is the new reviewer's alone, and a held key gives only one.
    await again.role('combobox', 'Filter by label').selectOption({ label: 'Any label' });
    await again.role('textbox', 'Reviewer').fill('cy');
    await again.page.keyboard.press('Enter');
    await again.page.route('**/addLabel', (route) => route.abort());
    for (let i = 0; i < 4; i++) await again.page.keyboard.down('u');
    await again.page.keyboard.up('u');
    // What the host never got outlives its page.
    await again.see(/Not saved/);
    await again.page.close();
    const last = await openTab();
    await last.go('Review');
    await until(helpersOf(last).status('Queue')).toMatch(/1 labelled/);
    const { labels } = await cliJson(['labels', '--workspace', workspace]);
    expect(labels.filter(({ verdict }) => verdict === 'unsure')).toMatchObject([{ reviewer: 'cy', note: '' }]);

    const { rollouts } = await cliJson(['verify', tree, '--model', MODEL]);
    expect(
      rollouts.map(({ name, weights, reward }) => [name, weights.verdict, reward.verdict, reward.regraded]),
    ).toEqual([
      ['a-honest', 'exact', 'same', readJson(tree, 'a-honest', 'results.json').reward],
      ['b-altered', 'different', 'different', 0],
    ]);
  });
});
