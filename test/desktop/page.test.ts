// The built preload and the page together, in Chromium, with a stand-in for Electron's channel to the shell.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { CHROMIUM, launchBrowser, openPage } from '../support/browser';
import { serve } from '../support/cli';
import { SOLUTION, TASK } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';
import { until, Workbench } from '../support/workbench';

const withStandIn = (preload) => `{
  const electron = {
    contextBridge: { exposeInMainWorld: (name, api) => (window[name] = api) },
    ipcRenderer: { send() {}, on: addEventListener.bind(window), invoke: (channel) => window.invoke(channel) },
  };
  ((require) => { ${preload} })(() => electron);
}`;

test.skipIf(!CHROMIUM)('the page opens files that were handed over before and after it loaded', async () => {
  const host = await serve(['serve', '--workspace', scratch(), '--model', fixture('tiny', 'qwen2')]);
  const browser = await launchBrowser();
  onTestFinished(() => Promise.all([browser.close(), host.stop()]));
  const context = await browser.newContext();
  const waiting = [fixture('gone.safetensors'), scratchFile('a script.patch.py', SOLUTION)];
  await context.exposeFunction('invoke', (channel) => (channel === 'take-paths' ? waiting.splice(0) : undefined));
  await context.addInitScript(withStandIn(readFileSync('out/preload/index.cjs', 'utf8')));
  const bench = new Workbench(await openPage(context, host.login_url));

  await bench.see(/gone\.safetensors: there is no such file/);
  await until(bench.script).toBe(SOLUTION);
  // The editor's Paste needs no more than the shell grants.
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  await bench.page.evaluate(() => navigator.clipboard.writeText('# pasted'));
  await bench.pasteByMenu();
  await until(bench.script).toBe(`${SOLUTION}# pasted`);
  waiting.push(scratchFile('my.task.json', JSON.stringify(TASK)));
  await bench.page.evaluate(() => dispatchEvent(new Event('paths-waiting')));
  await bench.see(TASK.objective);
  await bench.submit();
  expect(Number(await bench.role('status', 'Reward').textContent())).toBe(1);
});
