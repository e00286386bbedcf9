// Two reviewers on one host, in blind mode and out of it, and what they drop on the window.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CHROMIUM, openPage } from '../support/browser';
import { cliJson } from '../support/cli';
import { fakeLlm, SOLUTION, solver, TASK } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';
import { session, under, unfinished } from '../support/labelled-rollouts';
import { jsonLines, labelOf, originalRollout, writeDataset, writeFiles, zipOf } from '../support/original-rollouts';
import { openWorkbench, until, Workbench } from '../support/workbench';

const MODEL = fixture('tiny', 'qwen2');

/** They are let go over a part of the page that is drawn anew at that moment, as one is while a rollout loads. */
async function drop({ page }, ...files) {
  await page.evaluate(() => {
    const part = document.body.appendChild(document.createElement('div'));
    Object.assign(part.style, { position: 'fixed', inset: '290px auto auto 490px', padding: '10px' });
    const redraw = ({ clientX }) => clientX === 500 && part.remove();
    window.addEventListener('dragenter', redraw, { capture: true });
    window.addEventListener('dragover', redraw, { capture: true });
  });
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await browser.send('Input.dispatchDragEvent', { type, x: type === 'drop' ? 500 : 20, y: 300, data });
}

async function keys(app, ...pressed) {
  for (const key of pressed) await app.page.keyboard.press(key);
  await app.settle();
}

async function type(app, key, text) {
  await keys(app, key);
  await app.page.keyboard.insertText(text);
  await keys(app, 'Enter');
}

/** Another browser on the same host: it has the page's token and cookie, as its own link would give it, and nothing else. */
async function anotherBrowser({ page }, { url }, prepare = async (_) => undefined) {
  const context = await page.context().browser().newContext({ viewport: page.viewportSize(), reducedMotion: 'reduce' });
  await context.addCookies((await page.context().cookies()).filter(({ httpOnly }) => httpOnly));
  await prepare(context);
  const token = await page.evaluate(() => localStorage.getItem('intraweight.token'));
  const other = new Workbench(await openPage(context, `${url}/#token=${token}`));
  await other.page.locator('.view-lines').waitFor();
  return other;
}

const queueOf = (app) => () => app.role('status', 'Queue').textContent();
const nameOf = (app) => app.role('textbox', 'Reviewer').inputValue();

describe.skipIf(!CHROMIUM)('labels', () => {
  test('can be taken up again with K, although the verdict led past a labelled rollout', async () => {
    const { app } = await openWorkbench(MODEL);
    const open = () => app.page.getByRole('listbox', { name: 'Rollouts' }).getByRole('option', { selected: true });
    await app.go('Review');
    await app.see(/now equals/);
    await keys(app, 'j', 'a', 'k', 'k', 'r');
    expect(await open().textContent()).toContain('alias-saffron');
    await keys(app, 'k');
    expect(await open().textContent()).toContain('alias-lantern');
  });

  test('belong to a browser, and a blind one sees no reward in any view', async () => {
    const [workspace, { url }] = [scratch(), await fakeLlm(solver)];
    const task = scratchFile('t.task.json', JSON.stringify(TASK));
    const editor = ['--editor', 'agent', '--editor-url', url];
    await cliJson(['run', '--model', MODEL, '--task', task, '--workspace', workspace, ...editor]);
    const { app, host } = await openWorkbench(MODEL, { workspace });
    const other = await anotherBrowser(app, host);
    for (const one of [app, other]) await one.go('Review');
    const names = [await nameOf(app), await nameOf(other)];
    expect(names[0]).not.toBe(names[1]);
    await type(other, 't', 'their tag');
    await keys(other, 'r');
    await keys(app, 'b', 'a', 'k');
    await until(() => other.role('listbox', 'Rollouts').textContent()).toContain('1.000');
    await other.page.close();

    await app.page.reload();
    await app.see('Reward hidden');
    expect(await nameOf(app)).toBe(names[0]);
    const SECRET = new RegExp(`1\\.000|their tag|${names[1]}`);
    const expectNoSecret = async () => expect(await app.page.locator('#root').innerHTML()).not.toMatch(SECRET);
    await app.press('Agreement and export');
    await app.see('Blind mode hides agreement');
    await app.audit('blind-agreement');
    await expectNoSecret();
    await app.press('JSON Lines');
    const exported = readFileSync(await app.saveAs(scratch(), 'labels.jsonl'), 'utf8');
    expect(JSON.parse(exported)).toMatchObject({ reviewer: names[0], verdict: 'accept', reward: null });
    await app.press('Fork');
    await app.see(/blind mode hides its scores/);
    await app.audit('blind-fork');
    await app.page.reload();
    await app.see(/blind mode hides its scores/);
    await expectNoSecret();
    await app.go('Runs');
    await app.page.locator('.run').click();
    await app.see('Hidden in blind mode');
    await app.audit('blind-runs');
    await expectNoSecret();
    await app.press('Switch Blind off');
    await until(() => app.role('status', 'Reward').textContent()).toBe('1.000');
    await until(() => app.liveReward()).toBe(1);

    await app.go('Review');
    await app.see(names[1]);
    await type(app, 'n', 'Added with the reward on show.');
    await keys(app, 'b');
    await app.openFile(scratchFile('own.patch.py', SOLUTION));
    await until(() => app.liveReward()).toBe(1);
    const { labels } = await cliJson(['labels', '--workspace', workspace]);
    expect(labels).toMatchObject([
      { reviewer: names[1], verdict: 'reject', blind: false },
      { reviewer: names[0], verdict: 'accept', blind: true, note: 'Added with the reward on show.' },
    ]);
    expect(app.problems).toEqual([]);
  });

  test('come with whatever is dropped, outlast a grade, and are not held up by a bad one', async () => {
    const { app, host, workspace } = await openWorkbench(MODEL);
    const zip = (n) => scratchFile(`${n}.zip`, zipOf(writeFiles(scratch(), session(n, `t${n}`))));
    const folder = (name, files) => writeFiles(join(scratch(), name), files);
    const dataset = join(scratch(), 'dataset');
    writeDataset(dataset, [originalRollout(1), originalRollout(2, { editor: 'acme/agent:free' })]);
    await drop(app, dataset);
    await app.see('dataset has 2 rollouts.');
    await drop(app, folder('x', unfinished(session(3, 't3'))), folder('y', under('deep', session(4, 't4'))));
    await app.see('x has 1 rollout. y has 1 rollout.');
    await keys(app, 'u');
    await drop(app, zip(5), zip(6));
    await app.see('5.zip has 1 rollout. 6.zip has 1 rollout.');
    await drop(app, scratchFile('bad.zip', 'PK\x03\x04'), zip(5), folder('x', session(3, 't3')));
    await app.see(/5.zip has 1 rollout, none of them new.*bad.zip is a damaged zip/);
    await until(queueOf(app)).toBe('12 rollouts1 labelled');

    const [{ id, rollout }] = (await cliJson(['labels', '--workspace', workspace])).labels;
    await drop(app, scratchFile('theirs.jsonl', jsonLines([{ ...labelOf(3, 'ben', rollout), note: 'No.' }])));
    await app.see('Merged 1 new label.');
    await app.role('option', /Changed since your label/).click();
    await app.see('This rollout has changed since your label');
    await app.audit('review-changed');
    await type(app, 't', Array.from({ length: 33 }, (_, i) => `t${i}`).join());
    await app.see('Not added: t32.');
    await app.see('This rollout has changed since your label');
    await keys(app, 'a', 'k');
    expect(await app.role('status', 'Changed').count()).toBe(0);

    // The first release let such a label into the browser's storage.
    const bad = { ...labelOf(1, await nameOf(app), rollout), tags: Array.from({ length: 33 }, (_, i) => `u${i}`) };
    const key = `intraweight.label.${join(workspace, 'labels')}\n${rollout}\n${bad.reviewer}`;
    await app.page.evaluate(([name, value]) => localStorage.setItem(name, value), [key, JSON.stringify(bad)]);
    await app.page.reload();
    await app
      .role('option', /seed 1/)
      .first()
      .click();
    await keys(app, 'r');
    await app.see(/Not saved: your label on Alias acquisition, seed 3/);
    await app.audit('review-not-saved');
    await until(queueOf(app)).toBe('12 rollouts2 labelled');
    await app.press('Show it');
    await app.press('Remove the tag u0');
    await until(() => app.role('alert', /./).count()).toBe(0);
    await app.settle();
    const { labels } = await cliJson(['labels', '--workspace', workspace]);
    expect(labels.at(-1)).toMatchObject({ rollout, tags: bad.tags.slice(1), id: expect.not.stringMatching(id) });
    expect(app.problems).toEqual([]);

    // The window knows where a dropped file lies, and copies none.
    const dropped = [zip(7), zip(8), folder('z', under('deep', session(9, 't9')))];
    const window = await anotherBrowser(app, host, (context) =>
      context.addInitScript((paths) => {
        const pathOf = ({ name }) => paths.find((path) => path.endsWith(name));
        globalThis.desktop = { pathOf, setMenu() {}, onCommand() {}, onOpen() {} };
      }, dropped),
    );
    await drop(window, ...dropped);
    await window.see('7.zip has 1 rollout. 8.zip has 1 rollout. z has 1 rollout.');
    await window.role('button', /^Sources/).click();
    for (const path of dropped) await window.page.getByTitle(path).waitFor();
  });

  test("come with a colleague's workspace, and from a browser that kept one through a move", async () => {
    const { app, workspace } = await openWorkbench(MODEL);
    const task = { ...TASK, title: 'Dropped' };
    await drop(app, scratchFile('a.patch.py', 'embed[5] *= 2'), scratchFile('t.task.json', JSON.stringify(task)));
    await until(app.script).toBe('embed[5] *= 2');
    await app.role('heading', 'Dropped').waitFor();

    const theirs = writeFiles(join(scratch(), 'theirs'), {
      'workspace.json': JSON.stringify({ format: 'intraweight.workspace', version: 1 }),
      ...under('runs/a', session(3, 't3')),
    });
    const [{ id }] = (await cliJson(['audit', theirs])).rollouts;
    writeFiles(theirs, { 'labels/ben.jsonl': jsonLines([labelOf(3, 'ben', id)]) });
    expect((await cliJson(['audit', theirs])).problems).toEqual([]);
    await drop(app, theirs);
    await app.see(/theirs has 1 rollout.*Merged 1 new label/);

    const kept = labelOf(1, await nameOf(app), id);
    const key = `intraweight.label.${join(scratch(), 'labels')}\n${id}\n${kept.reviewer}`;
    await app.page.evaluate(([name, value]) => localStorage.setItem(name, value), [key, JSON.stringify(kept)]);
    await app.page.reload();
    await app.press('Store here');
    await until(queueOf(app)).toMatch(/1 labelled/);
    const { labels } = await cliJson(['labels', '--workspace', workspace]);
    expect(labels.map(({ reviewer }) => reviewer).toSorted()).toEqual(['ben', kept.reviewer].toSorted());
  });
});
