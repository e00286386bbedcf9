// What is on screen is what runs, is graded and is exported, and no way of moving on loses work.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sha256 } from '../../main/common/hash';
import { Random } from '../../main/common/random';
import { CHROMIUM } from '../support/browser';
import { COMMIT, fakeHub } from '../support/fake-hub';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { casesOf, inSandbox, tiny } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

const TINY = fixture('tiny', 'llama');
const [ONE, TWO, THREE] = ['embed[5] *= 2', 'embed[6] *= 3', 'embed[7] *= 4'];
/** Tall enough for the editor to draw every line. */
const viewport = { width: 1280, height: 1500 };

const llama = await tiny();
const patchOf = async (...lines) => (await inSandbox(llama, lines.join('\n'))).sandbox.patch;
const hashOf = async (...lines) => (await patchOf(...lines)).sha256;

const taskFile = (title) =>
  scratchFile(
    `${title}.task.json`,
    JSON.stringify({
      format: 'intraweight.task.v1',
      title,
      max_new_tokens: 4,
      targets: [{ prompt: 'a cube', check: 'equals', value: title }],
      controls: [{ prompt: 'the', check: 'unchanged' }],
    }),
  );

async function open(options = {}) {
  const opened = await openWorkbench(TINY, { viewport, ...options });
  opened.app.page.setDefaultTimeout(30_000);
  await opened.app.openFile(taskFile('Alpha'));
  return opened;
}

/** The lines that are not greyed out. */
const applied = (app) =>
  app.page.locator('.view-line:not(:has(.not-yet-run:not(:empty)))').evaluateAll((lines) =>
    lines
      .toSorted((a, b) => a.offsetTop - b.offsetTop)
      .map((line) => line.textContent.replaceAll('\u00a0', ' '))
      .filter(Boolean),
  );
const taskOf = (app) => app.page.locator('.task-header h2').first().textContent();
const inEpisode = (app) => app.role('radio', 'Episode').isChecked();
const callsOf = (app) => () => app.role('meter', 'tool calls').getAttribute('aria-valuenow');
const add = (app, line) => app.paste(`\n${line}`, { replace: false });

async function enter(app) {
  await app.pick('Episode');
  await app.role('meter', 'tool calls').waitFor();
  await app.settle();
}

async function runIn(app, calls) {
  await app.press('Run');
  await until(callsOf(app)).toBe(String(calls));
  await app.settle();
}

/** The task and the patch of the grade. */
async function grade(app) {
  await app.submit(/^(Submit|Run and submit)/);
  const patch = await app.role('group', 'The run').locator('[data-patch]').first().getAttribute('data-patch');
  return [await app.page.locator('.run[aria-current=true] .clipped').first().textContent(), patch];
}

async function savedPatch(app) {
  await app.command('save the patch');
  return sha256(readFileSync(await app.saveAs(scratch(), 'p.safetensors')));
}

async function reload(app) {
  await app.page.reload();
  await app.page.locator('.view-lines').waitFor();
  await app.settle();
}

const storedScripts = (workspace) =>
  readdirSync(join(workspace, 'drafts'))
    .filter((name) => /^\w+\.json$/.test(name))
    .map((name) => readJson(workspace, 'drafts', name).content.script.trim());

describe.skipIf(!CHROMIUM)('the script on screen', () => {
  test('goes back into its episode with what was added in the sandbox', async () => {
    const { app } = await open();
    await app.paste(ONE);
    await enter(app);
    await runIn(app, 1);
    await app.pick('Sandbox');
    await add(app, TWO);
    await app.press('Go back');
    await until(callsOf(app)).toBe('1');
    await reload(app);
    expect(await app.script()).toBe(`${ONE}\n${TWO}`);

    await app.pick('Sandbox');
    await enter(app);
    expect(await callsOf(app)()).toBe('1');
    expect(await grade(app)).toEqual(['Alpha', await hashOf(ONE, TWO)]);
    expect(app.problems).toEqual([]);
  });

  test('keeps an episode reachable through a task edit, another episode and an opened file', async () => {
    const { app } = await open();
    const unfinished = () => app.role('button', /Unfinished episode/);
    await app.paste(ONE);
    await enter(app);
    await runIn(app, 1);
    await app.pick('Sandbox');
    await add(app, TWO);
    await app.pick('Edit items');
    await app.role('textbox', 'Title').fill('Beta');
    await app.press('Go back');
    await until(callsOf(app)).toBe('1');
    await app.settle();
    expect([await taskOf(app), await app.script()]).toEqual(['Alpha', ONE]);

    await app.press('Start another');
    await app.see('The one before is still open');
    await until(callsOf(app)).toBe('0');
    await add(app, THREE);
    await runIn(app, 2);
    await app.audit('another-episode');
    await app.openFile(scratchFile('other.patch.py', 'embed[9] = 0'));
    await app.see('Your episode is still open, under Start');

    await reload(app);
    await app.go('Start');
    await until(() => unfinished().allTextContents()).toEqual([
      expect.stringMatching(/^Alpha.*2 calls/),
      expect.stringMatching(/^Alpha.*1 call/),
    ]);
    await app.audit('unfinished-episodes');
    await unfinished().last().click();
    await until(callsOf(app)).toBe('1');
    expect(await grade(app)).toEqual(['Alpha', await hashOf(ONE)]);
    await app.go('Start');
    await until(() => unfinished().count()).toBe(1);
    await unfinished().click();
    await until(callsOf(app)).toBe('2');
    expect(await grade(app)).toEqual(['Alpha', await hashOf(ONE, THREE)]);

    await app.go('Start');
    await app.press(/^Show all/);
    await app.press(/^Beta Draft/);
    await until(app.script).toBe(`${ONE}\n${TWO}`);
    expect(app.problems).toEqual([]);
  });

  test('does not get an episode that was begun on another task', async () => {
    const { app } = await open();
    let hold;
    const held = new Promise((resolve) => (hold = resolve));
    await app.page.route('**/startEpisode', hold, { times: 1 });
    await app.paste(ONE);
    await app.pick('Episode');
    const route = await held;
    await app.pick('Edit items');
    await app.role('textbox', 'Title').fill('Beta');
    await app.see('The episode was not started');
    await route.continue();
    await app.settle();
    expect(await inEpisode(app)).toBe(false);
    await enter(app);
    expect(await grade(app)).toEqual(['Beta', await hashOf(ONE)]);
  });

  test('is whole when a run is reopened, and a replay keeps its place through edits', async () => {
    const { app } = await open();
    await app.paste(ONE);
    await grade(app);
    await app.press('Reopen');
    await app.role('button', 'Replay').waitFor();
    await app.paste(`alpha = 1\n${ONE}\n${TWO}`);
    expect(await savedPatch(app)).toBe(await hashOf(ONE, TWO));
    await app.command('export as a checkpoint');
    const folder = await app.saveAs(scratch(), 'patched');
    const [before, after] = [TINY, folder].map((one) => sha256(readFileSync(join(one, 'model.safetensors'))));
    expect(after).not.toBe(before);

    await app.paste(`${ONE}\n${TWO}`);
    await app.press('Replay');
    await app.command('export as a checkpoint');
    await app.see('The replay has changed no weight yet');
    await app.press('Step forward');
    await app.role('switch', 'Apply line 1').click();
    expect(await app.patch()).toBe(await hashOf(''));
    await app.role('switch', 'Apply line 1').click();
    await app.page.locator('.view-lines').click();
    await app.page.keyboard.press('ControlOrMeta+Home');
    await app.page.keyboard.type('alpha = 1\n');
    await app.see('Step 2 of 3');
    expect(await savedPatch(app)).toBe(await hashOf(ONE));
    await app.see('It holds the script up to step 2 of the replay.');
    await app.audit('replay-held');

    await app.press('Step forward');
    await add(app, THREE);
    await app.see('Step 4 of 4');
    expect(await grade(app)).toEqual(['Alpha', await hashOf(ONE, TWO, THREE)]);
    expect(app.problems).toEqual([]);
  });

  test('is listed under Start however many drafts came after it', async () => {
    const workspace = scratch();
    const { app } = await open({ workspace });
    await app.paste(ONE);
    await app.see('Draft saved');
    const [name] = readdirSync(join(workspace, 'drafts')).filter((file) => /^\w+\.json$/.test(file));
    const { content } = readJson(workspace, 'drafts', name);
    await app.command('New draft');
    for (let i = 0; i < 60; i++) {
      const id = String(i).padStart(16, 'a');
      const draft = {
        id,
        revision: 1,
        saved_at: new Date().toISOString(),
        content: { ...content, script: `x = ${i}` },
      };
      scratchFile(`${id}.json`, JSON.stringify(draft), join(workspace, 'drafts'));
    }
    await app.go('Start');
    await app.press(/^Show all 6\d/);
    await app.audit('all-work');
    await app.role('searchbox', 'Search your work').fill('EMBED');
    await app.press(/embed\[5\]/);
    await until(app.script).toBe(ONE);
    expect(app.problems).toEqual([]);
  });

  test('is not listed under Start until the rows that could displace it have come', async () => {
    const { app } = await open();
    await app.paste(ONE);
    await app.see('Draft saved');
    const held = new Promise((hold) => app.page.route('**/recentFiles', hold, { times: 1 }));
    await Promise.all([app.page.waitForResponse('**/drafts'), app.go('Start')]);
    const route = await held;
    await app.see('Reading your drafts');
    const row = app.role('button', /Draft.* embed\[5\]/);
    expect(await row.count()).toBe(0);
    await route.continue();
    await row.waitFor();
  });

  test('keeps its warning, and says why, when its model fails to open', async () => {
    const hub = await fakeHub(TINY, { token: 'hf_right' });
    const env = { HF_HOME: scratch(), HF_HUB_CACHE: scratch(), HF_ENDPOINT: hub.url, HF_TOKEN: '' };
    const { app, workspace } = await open({ env });
    const gated = { model_id: 'acme/tiny', revision: COMMIT };
    const { sandbox } = await inSandbox({ ...llama, model: { ...llama.model, identity: gated } }, ONE);
    await app.openFile(scratchFile('theirs.safetensors', sandbox.patch.bytes));
    await app.press('Open that model');
    await app.see(/tiny@c0ffee0 could not be opened.*gated/);
    await app.role('button', 'Open that model').waitFor();
    await app.audit('failed-model');

    await app.paste(ONE);
    await until(() => storedScripts(workspace)).toEqual([ONE]);
    const [name] = readdirSync(join(workspace, 'drafts')).filter((file) => /^\w+\.json$/.test(file));
    const stored = readJson(workspace, 'drafts', name);
    stored.content.model = { ...gated, model_id: 'acme/other', folder: '' };
    scratchFile(name, JSON.stringify(stored), join(workspace, 'drafts'));
    await reload(app);
    await app.press('Open its model');
    await app.see(/other@c0ffee0 could not be opened/);
    expect(await app.page.getByText('This draft was written for').count()).toBe(1);

    await app.go('Lessons');
    await app.press(/Suppress a word/);
    await app.press('Present');
    const lesson = app.role('region', 'Lesson');
    await app.role('button', 'Open that model', lesson).click();
    await app.see(/SmolLM2-360M-Instruct.* could not be opened/);
  });

  test.each(casesOf(['first'], ['second']))(
    'agrees with the patch, the grade and the saved file all along a %s random walk',
    async (seed) => {
      const random = new Random(`walk ${seed}`);
      const { app, workspace } = await open();
      const tasks = ['Alpha', 'Beta'].map(taskFile);
      let made = 0;
      const statement = () => `embed[${10 + made}, 0] = ${2 + made++}`;
      const can = async (name) =>
        (await app.role('button', name).count()) > 0 && app.role('button', name).first().isEnabled();
      const pressing = (name) => [() => can(name), () => app.press(name)];
      const always = () => true;
      const inTheSandbox = async () => !(await inEpisode(app));
      const isShort = async () => (await app.page.locator('.view-line').count()) < 9;
      const screen = async () => [await app.script(), await applied(app), await taskOf(app), await inEpisode(app)];

      /** The script that was on screen must stay on screen, or be under Start. */
      const movingOn = (job) => async () => {
        const script = await app.script();
        await job();
        await app.settle();
        if (script) await until(async () => [await app.script(), ...storedScripts(workspace)]).toContain(script);
      };

      const actions = {
        append: [isShort, () => add(app, statement())],
        prepend: [
          async () => (await isShort()) && inTheSandbox(),
          () => app.paste(`${statement()}\n`, { replace: false, at: 'Home' }),
        ],
        mute: [
          async () => (await app.role('switch').count()) > 0,
          async () => {
            const toggle = random.pick(await app.role('switch').all());
            const line = Number(/\d+/.exec(await toggle.getAttribute('aria-label'))[0]);
            const own = (
              await app.page
                .locator('.view-line')
                .evaluateAll((lines) =>
                  lines.toSorted((a, b) => a.offsetTop - b.offsetTop).map((one) => one.textContent),
                )
            )[line - 1];
            const [row] = /\[\d+,/.exec(own);
            const others = async () =>
              (await applied(app)).filter((text) => !text.includes(row) && !text.startsWith('#'));
            const before = await others();
            await toggle.click();
            await app.settle();
            expect(await others()).toEqual(before);
          },
        ],
        undo: [inTheSandbox, () => app.press('Undo in the script')],
        replay: pressing('Replay'),
        forward: pressing('Step forward'),
        back: pressing('Step back'),
        endReplay: pressing('End the replay'),
        mode: [always, movingOn(async () => ((await inEpisode(app)) ? app.pick('Sandbox') : enter(app)))],
        run: [async () => (await inEpisode(app)) && can('Run'), () => app.press('Run')],
        another: pressing('Start another'),
        goBack: [() => can('Go back'), movingOn(() => app.press('Go back'))],
        task: [always, movingOn(() => app.openFile(random.pick(tasks)))],
        patchFile: [
          always,
          movingOn(async () => {
            const patch = await patchOf(statement(), statement());
            await app.openFile(scratchFile('p.safetensors', patch.bytes));
            expect(await app.patch()).toBe(patch.sha256);
          }),
        ],
        earlierWork: [
          always,
          movingOn(async () => {
            await app.go('Start');
            const rows = app.role('button', /Draft ·|^p\.safetensors |Unfinished episode/);
            await rows.first().waitFor();
            await random.pick(await rows.all()).click();
            await app.page.locator('.page').waitFor({ state: 'detached' });
          }),
        ],
        reload: [
          always,
          async () => {
            const before = await screen();
            await reload(app);
            await until(screen).toEqual(before);
          },
        ],
        save: [inTheSandbox, async () => expect(await savedPatch(app)).toBe(await hashOf(...(await applied(app))))],
        submit: [
          () => can(/^(Submit( up to step \d+)?|Run and submit)$/),
          async () => {
            const expected = [await taskOf(app), await hashOf(...(await applied(app)))];
            expect(await grade(app)).toEqual(expected);
            await app.go('Score');
          },
        ],
      };

      // Rounds of every action in a new order, so that none is left out by chance.
      const walked = [];
      for (let round = 0; round < 5; round++) {
        for (const [name, [isPossible, act]] of random.shuffle(Object.entries(actions))) {
          if (!(await isPossible())) continue;
          walked.push(name);
          try {
            await act();
            if (await inEpisode(app))
              await until(() => app.role('region', 'Script').textContent()).toMatch(/Running it|Nothing new|Line \d/);
            else await until(async () => (await app.patch()) === (await hashOf(...(await applied(app))))).toBe(true);
            await app.settle();
          } catch (error) {
            // Another page may cover the script, and looking for it there must not hide what went wrong.
            const shown = await screen().catch(() => app.page.locator('body').innerText());
            throw new Error(`After ${walked.join(', ')}, the screen has ${JSON.stringify(shown)}`, { cause: error });
          }
        }
      }
      expect(new Set(walked).size).toBeGreaterThan(14);
      expect(app.problems).toEqual([]);
    },
  );
});
