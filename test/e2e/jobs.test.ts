import { expect, onTestFinished, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { launch } from '../support/cli';
import { fakeLlm, SOLUTION, solver, TASK } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';
import { openWorkbench, until } from '../support/workbench';

const MODEL = fixture('tiny', 'qwen2');

test.skipIf(!CHROMIUM)(
  'jobs and an episode go on through a reload and a killed host, and show in one list',
  async () => {
    let second = () => new Promise(() => undefined);
    const server = await fakeLlm((turn, results) => (turn === 1 ? second(turn, results) : solver(turn, results)));
    const workspace = scratch();
    scratchFile('settings.json', JSON.stringify({ editor_model: 'scripted', editor_url: server.url }), workspace);
    const { app, host, openTab } = await openWorkbench(MODEL, { workspace });
    const row = (tab, name) => tab.role('listitem', name, tab.role('dialog', 'Jobs'));
    const calls = (tab) => () => tab.role('meter', 'tool calls').getAttribute('aria-valuenow');
    await app.openFile(scratchFile('t.task.json', JSON.stringify(TASK)));
    const place = await app.page.locator('.model-button').boundingBox();

    await app.paste('layers[1].mlp.up_proj *= 1e30\nlayers[1].mlp.down_proj *= 1e30');
    await app.settle();
    await app.press('Submit');
    await app.see('No grade');

    // This statement is slow only where its factor isn't 1, so the sweep scores one step and stays in the next.
    await app.paste('k = 1\nembed[5] *= k\nx = randn(400, 400)\nfor i in range(0 if k < 1.5 else 800): y = x @ x');
    await app.settle();
    await app.pick('Sweep');
    await app.role('textbox', 'First factor').fill('1');
    await app.role('textbox', 'Last factor').fill('6');
    await app.press('Run the sweep');
    await app.role('button', 'Use the factor 1').waitFor();
    await app.page.reload();
    await app.press('Jobs 1 unfinished, 1 failed');
    await app.role('button', 'Show', row(app, /^Sweep/)).click();
    await app.role('button', 'Use the factor 1').waitFor();
    await app.page.keyboard.press('Alt+j');
    await app.role('button', 'Cancel', row(app, /^Sweep/)).press('Enter');
    await until(() => row(app, /^Sweep/).textContent()).toContain('Cancelled');
    await app.page.keyboard.press('Escape');

    await app.go('Start');
    await app.role('combobox', 'Family').selectOption({ label: 'Lexical inhibition' });
    await app.press('Check whether seed 1 is eligible');
    await until(() => app.role('button', /^1 /).textContent()).toContain('Not eligible');

    await app.go('Agent');
    await app.pick('scripted');
    await app.role('button', 'Start', app.role('region', 'Agent')).click();
    await until(() => server.requests.length).toBe(2);
    await app.go('Score');
    await app.paste(SOLUTION.split('\n')[0]);
    await app.pick('Episode');
    await until(calls(app)).toBe('0');
    await app.press('Run');
    await until(calls(app)).toBe('1');
    await app.see('Draft saved');
    await app.press(/^Jobs/);
    expect(await row(app, /^Grade/).textContent()).toMatch(/Failed.*non-finite in layer 1/);
    expect(await app.page.locator('.model-button').boundingBox()).toEqual(place);
    app.busy = '[aria-busy=true], .spinner';
    await app.audit('jobs');
    expect(app.problems).toEqual([]);

    await host.stop('SIGKILL');
    await app.page.close();
    second = solver;
    const flags = ['--workspace', workspace, '--model', MODEL, '--port', new URL(host.url).port, '--json'];
    const again = launch(['serve', ...flags]);
    onTestFinished(() => void again.child.kill());
    await until(() => again.output.stdout).toMatch(/}\n$/);
    const tab = await openTab(JSON.parse(again.output.stdout).login_url);
    await until(calls(tab)).toBe('1');
    await tab.see('Nothing new');
    await tab.press(/^Jobs/);
    await until(() => row(tab, /^Agent/).textContent()).toContain('Finished');
    expect(await row(tab, /^Sweep/).textContent()).toContain('Cancelled');
    await tab.role('button', 'Show', row(tab, /^Agent/)).click();
    await until(() => tab.role('status', 'Reward').textContent()).toBe('1.000');
    expect([server.requests.map(({ turn }) => turn), tab.problems]).toEqual([[0, 1, 1, 2, 3], []]);
  },
);
