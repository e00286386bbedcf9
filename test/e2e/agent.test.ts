import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { fakeLlm, filesWith, KEY, solved, solver, TASK } from '../support/fake-llm';
import { fixture, scratchFile } from '../support/files';
import { openWorkbench, until } from '../support/workbench';

/** Keeps all that the host sends before the page reads it. The browser's own copy of a body may be gone when it is asked for. */
function listen() {
  const { fetch } = window;
  window.fetch = async (...args) => {
    const [response, decoder] = [await fetch(...args), new TextDecoder()];
    const transform = (chunk, stream) => {
      sessionStorage.heard = (sessionStorage.heard ?? '') + decoder.decode(chunk, { stream: true });
      stream.enqueue(chunk);
    };
    return new Response(response.body?.pipeThrough(new TransformStream({ transform })), response);
  };
}

describe.skipIf(!CHROMIUM)('an agent in the workbench', () => {
  test('is set up, watched, stopped and taken over, and then goes on to its grade', async () => {
    let last = () => new Promise(() => undefined);
    const server = await fakeLlm((turn, results) => (turn === 3 ? last() : solver(turn, results)));
    const { app, host, workspace } = await openWorkbench(fixture('tiny', 'qwen2'));
    await app.page.addInitScript(listen);
    await app.page.evaluate(listen);
    const state = () => app.role('status', 'State').textContent();
    await app.openFile(scratchFile('t.task.json', JSON.stringify(TASK)));

    await app.go('Agent');
    await app.pick('An LLM');
    await app.press('Set one up in Settings');
    await until(async () => (await app.page.locator('#editor-model:focus').boundingBox()).y).toBeLessThan(200);
    const fields = {
      'editor model': 'scripted',
      'editor server': server.url,
      'editor key': KEY,
      'input price': '2',
      'output price': '10',
      timeout: '900',
    };
    for (const [label, value] of Object.entries(fields)) {
      await app.page.getByLabel(label, { exact: true }).fill(value);
      await app.press(`Save the ${label}`);
      await until(() => app.role('button', `Save the ${label}`).isDisabled()).toBe(true);
    }
    await app.go('Agent');
    await app.role('button', 'Start', app.role('region', 'Agent')).click();
    await until(() => server.requests.length).toBe(4);

    // It is the host's, so a reload finds it still at work.
    await app.page.reload();
    await app.see('Waiting for scripted');
    expect(await app.role('log', 'Transcript').textContent()).toMatch(
      /thought 0.*First I scale it\..*mlp\.out \*= 4.*= array_of_call_2.*After 2 writes/s,
    );
    expect(await app.role('meter', 'tool calls').getAttribute('aria-valuenow')).toBe('4');
    await app.see('About $0.0075');

    await app.press('Stop');
    await until(state).toBe('Stopped');
    await app.press('Take over in the sandbox');
    await until(app.script).toMatch(/mlp\.out \*= 4/);
    expect([await app.patch(), await app.liveReward()]).toEqual([solved.sha256, 1]);

    // Another rollout leaves this one to go on with.
    await app.go('Agent');
    await app.pick('Built-in editor');
    await app.press('Start another');
    await app.role('heading', 'builtin').waitFor();
    await until(state).toBe('Graded');
    await app.audit('two-rollouts');
    await app.role('combobox', 'Rollout on show').selectOption({ index: 0 });
    await until(state).toBe('Stopped');

    last = () => ({ status: 401, body: { error: { message: `Wrong key: ${KEY}` } } });
    await app.press('Continue');
    await until(state).toBe('Failed, with no score');
    await app.see('Wrong key');
    last = () => ({ reason: 'content_filter' });
    await app.press('Continue');
    await app.see('The provider\'s content filter stopped the reply ("content_filter"), in the last of 3 tries');
    await until(state).toBe('Failed, with no score');
    await app.see('3 of 64');
    last = () => ({ text: '<b>Done.</b> It is **scaled** by `4`. <!-- and more -->' });
    await app.press('Continue');
    await until(state).toBe('Graded');
    await app.see('<b>Done.</b> It is scaled by 4. <!-- and more -->');
    expect(await app.page.locator('.said strong').textContent()).toBe('scaled');
    expect(await app.role('status', "The agent's reward").textContent()).toBe('1.000');
    // The failures on the way no longer call for attention.
    await app.role('button', 'Jobs 0 unfinished').waitFor();
    await app.audit('agent');

    expect(server.requests.map(({ turn, key }) => [turn, key])).toEqual(
      [0, 1, 2, 3, 3, 3, 3, 3, 3].map((turn) => [turn, `Bearer ${KEY}`]),
    );
    const heard = await app.page.evaluate(() => sessionStorage.heard);
    expect(heard).toContain('Wrong key');
    expect([heard, host.output.stdout, host.output.stderr].filter((text) => text.includes(KEY))).toEqual([]);
    expect(filesWith(workspace, KEY)).toEqual(['settings.json']);
    expect(app.problems).toEqual([]);
  });
});
