// What goes wrong in a day, on a tiny model.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { launch } from '../support/cli';
import { fakeHub } from '../support/fake-hub';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { EMBED } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

const TINY = fixture('tiny', 'llama');

const taskFile = (prompt = 'a cube', title = 'Mine') =>
  scratchFile(
    't.task.json',
    JSON.stringify({
      format: 'intraweight.task.v1',
      title,
      max_new_tokens: 4,
      targets: [{ prompt, check: 'equals', value: title }],
      controls: [{ prompt: 'the', check: 'unchanged' }],
    }),
  );

const savedScripts = (workspace) =>
  readdirSync(join(workspace, 'drafts'))
    .filter((name) => /^\w+\.json$/.test(name))
    .map((name) => readJson(workspace, 'drafts', name).content.script)
    .toSorted();

describe.skipIf(!CHROMIUM)('the workbench', () => {
  test("two tabs never overwrite each other's draft", async () => {
    const { app, openTab, workspace } = await openWorkbench(TINY);
    await app.paste('a = 1');
    await app.see('Draft saved');
    const other = await openTab();
    await until(other.script).toBe('a = 1');
    await app.paste('a = 2');
    await until(() => savedScripts(workspace)).toEqual(['a = 2']);
    await other.paste('a = 3');
    await other.see('Another tab changed this draft');
    await app.paste('a = 4');
    await until(() => savedScripts(workspace)).toEqual(['a = 3', 'a = 4']);
    for (const tab of [app, other]) await tab.page.reload();
    await until(() => Promise.all([app.script(), other.script()])).toEqual(['a = 4', 'a = 3']);
    expect([app.problems, other.problems]).toEqual([[], []]);
  });

  test('a draft survives a killed host, and so does what was typed while it was down', async () => {
    const { app, host, workspace, openTab } = await openWorkbench(TINY);
    await app.paste('embed[5] *= 2\n');
    await app.see('Draft saved');
    await host.stop('SIGKILL');
    await app.paste('embed[6] *= 3', { replace: false });
    await app.see('Not saved yet');
    await app.see("The host isn't answering");
    await app.page.close();

    const again = launch([
      'serve',
      '--workspace',
      workspace,
      '--model',
      TINY,
      '--port',
      new URL(host.url).port,
      '--json',
    ]);
    onTestFinished(() => void again.child.kill());
    await until(() => again.output.stdout).toMatch(/}\n$/);
    const tab = await openTab(JSON.parse(again.output.stdout).login_url);
    await until(tab.script).toBe('embed[5] *= 2\nembed[6] *= 3');
    expect(savedScripts(workspace)).toEqual(['embed[5] *= 2\nembed[6] *= 3']);
  });

  test('mistakes show as they are typed, and a patch that overflows names its layer and gets no score', async () => {
    const { app } = await openWorkbench(TINY);
    await app.openFile(taskFile());
    await app.paste('layers[0].mlp.up_proj *= 1.001\nembed[5] = embd[6]');
    await app.see('Did you mean "embed"?');
    await app.see('lost to BF16 rounding');
    await app.page.locator('.squiggly-error').waitFor();
    expect(await app.role('button', 'Submit').isDisabled()).toBe(true);
    await app.audit('mistake');

    await app.paste('layers[1].mlp.up_proj *= 1e30\nlayers[1].mlp.down_proj *= 1e30');
    await until(() => app.role('region', 'Live score').textContent()).toMatch(/Not scored.*non-finite in layer 1/);
    expect(await app.role('status', 'Live reward').count()).toBe(0);
    await app.press('Submit');
    await until(() => app.role('region', 'Live score').textContent()).toMatch(/No grade.*non-finite in layer 1/);
    await app.audit('non-finite');
    await app.press('a cube');
    await until(() => app.role('group', 'Patched answer').textContent()).toContain('non-finite in layer 1');
    await app.go('Runs');
    await app.see('No graded runs yet');
    await app.audit('no-runs');
    expect(app.problems).toEqual([]);
  });

  test('typing cancels a slow script, whose result never shows', async () => {
    const { app } = await openWorkbench(TINY);
    await app.openFile(taskFile());
    await app.paste('embed[5] *= 2');
    const quick = await app.patch();
    const started = app.page.waitForRequest(
      (request) => request.postData()?.includes('range') && request.url().endsWith('runScript'),
    );
    await app.paste('x = randn(400, 400)\nfor i in range(800): y = x @ x\nembed[9] = 0');
    const slow = await started;
    await app.paste('embed[5] *= 2');
    await until(() => slow.failure()?.errorText).toBe('net::ERR_ABORTED');
    expect(await app.patch()).toBe(quick);
    const tags = await app.page.locator('[data-patch]').evaluateAll((all) => all.map((tag) => tag.dataset.patch));
    expect(tags).toEqual([quick, quick, quick]);
  });

  test('markup in files, prompts and output stays text', async () => {
    const markup = '<img src=x class=planted><b class=planted>hi</b>';
    const { app } = await openWorkbench(TINY);
    await app.openFile(taskFile(markup, markup));
    await app.paste(`print(${JSON.stringify(markup)})`);
    await app.settle();
    const shown = async () => [
      (await app.page.getByText(markup).count()) > 1,
      await app.page.locator('.planted').count(),
    ];
    expect(await shown()).toEqual([true, 0]);
    await app.submit();
    expect(await shown()).toEqual([true, 0]);
    await app.press(markup);
    await app.settle();
    expect([await shown(), app.problems]).toEqual([[true, 0], []]);
  });

  test('a dropped rollout replays, and a dropped folder opens as a model', async () => {
    const { app } = await openWorkbench(TINY);
    const session = await app.page.context().newCDPSession(app.page);
    const drop = async (path) => {
      for (const type of ['dragEnter', 'dragOver', 'drop'])
        await session.send('Input.dispatchDragEvent', {
          type,
          x: 500,
          y: 300,
          data: { items: [], files: [path], dragOperationsMask: 1 },
        });
    };
    await app.openFile(taskFile());
    const rollout = scratch();
    const request = { tensor: EMBED, selection: [300, [0, 4]], operation: 'scale', factor: 2 };
    scratchFile(
      'trajectory.jsonl',
      `${JSON.stringify({ tool: 'write_weights', revision: 0, request, ok: true, seconds: 0 })}\r\n`,
      rollout,
    );
    await drop(rollout);
    await until(app.script).toMatch(/^embed\[.*, 0:4\] \*= 2$/);
    await app.role('button', 'Replay').waitFor();

    await drop(scratchFile('notes.csv', 'just,some\nwords,here\n'));
    await app.see('notes.csv starts with "just,some"; expected a header row');
    const before = await app.patch();
    await drop(fixture('tiny', 'qwen3'));
    await app.see('This draft was written for');
    await app.go('Score');
    expect(await app.patch()).not.toBe(before);
    await app.press('Open its model');
    await until(() => app.patch()).toBe(before);
    expect(app.problems).toEqual([]);
  });

  test('with no model, every view says what to do, and a Hub token opens a gated one', async () => {
    const hub = await fakeHub(TINY, { token: 'hf_right' });
    const { app, workspace } = await openWorkbench(undefined, {
      env: { HF_HOME: scratch(), HF_HUB_CACHE: scratch(), HF_ENDPOINT: hub.url, HF_TOKEN: '' },
    });
    for (const view of ['Score', 'Probe', 'Weights']) {
      await app.go(view);
      await app.see('could not be opened');
    }
    await app.press('Choose a model');
    await app.role('textbox', 'Hub id').fill('acme/tiny');
    await app.press('Fetch');
    await app.see(/acme\/tiny is gated/);
    await app.go('Settings');
    await app.page.getByLabel('Hub token', { exact: true }).fill('hf_right');
    await app.press('Save the Hub token');
    await app.role('button', 'Remove').waitFor();
    await app.go('Start');
    await app.press('Try again');
    await until(() => app.page.locator('.model-button').textContent()).toBe('tinyCPU');
    await app.see('Also in the Hugging Face cache');
    expect([readFileSync(join(workspace, 'settings.json'), 'utf8').includes('hf_right'), app.problems]).toEqual([
      true,
      [],
    ]);
  });
});
