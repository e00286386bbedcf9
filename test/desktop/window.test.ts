// The real window: of the packaged app that INTRAWEIGHT_TEST_APP names, or of Electron's binary if it has been fetched.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { _electron } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { windowObstacle } from '../../main/cli/electron-launch';
import { PACKAGE_ROOT } from '../../main/common/package';
import { SOLUTION, TASK } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';
import { until, Workbench } from '../support/workbench';

/** Importing `electron` would download the binary, so this looks where a download is recorded. */
function fetchedElectron() {
  const folder = join(PACKAGE_ROOT, 'node_modules', 'electron');
  const record = join(folder, 'path.txt');
  return existsSync(record) ? [join(folder, 'dist', readFileSync(record, 'utf8'))].find(existsSync) : undefined;
}

const packaged = process.env.INTRAWEIGHT_TEST_APP;
/** The machine was set up for a window, so the test may not be skipped, and Chromium's sandbox must start. */
const isSetUp = process.env.INTRAWEIGHT_TEST_WINDOW === '1';

test('the real window opens the files that it is handed, and grades them', { timeout: 300_000 }, async ({ skip }) => {
  const executablePath = packaged ? resolve(packaged) : fetchedElectron();
  // An app that was named must run.
  const obstacle = executablePath ? !packaged && windowObstacle() : "Electron's binary has not been fetched";
  if (obstacle && isSetUp) throw new Error(`INTRAWEIGHT_TEST_WINDOW is set, but ${obstacle}.`);
  if (obstacle) skip(obstacle);

  const { ELECTRON_RUN_AS_NODE: _, ...inherited } = process.env;
  const flags = [`--model=${fixture('tiny', 'qwen2')}`, `--workspace=${scratch()}`, '--port=0', '--device=cpu'];
  const env = { ...inherited, INTRAWEIGHT_HOST_ARGUMENTS: JSON.stringify(flags) };
  const args = [
    ...(packaged ? [] : [PACKAGE_ROOT]),
    `--user-data-dir=${scratch()}`,
    // Chromium's sandbox needs a helper that only an installer can set up.
    ...(process.platform === 'linux' && !isSetUp ? ['--no-sandbox'] : []),
  ];
  const script = scratchFile('a script.patch.py', SOLUTION);
  const app = await _electron.launch({ executablePath, args: [...args, script], env, chromiumSandbox: isSetUp });
  onTestFinished(() => app.close());
  const page = await app.firstWindow({ timeout: 60_000 });
  page.setDefaultTimeout(60_000);
  const bench = new Workbench({ page, problems: [] });

  await page.locator('.monaco-editor').first().waitFor();
  await until(bench.script).toBe(SOLUTION);
  expect(await page.evaluate(() => [typeof window.desktop, typeof window.process])).toEqual(['object', 'undefined']);
  await until(() => app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].isVisible())).toBe(true);
  await until(() => app.evaluate(({ Menu }) => Menu.getApplicationMenu().items.map(({ label }) => label))).toContain(
    'Script',
  );

  await app.evaluate(({ clipboard }) => clipboard.writeText('# pasted'));
  await bench.pasteByMenu();
  await until(bench.script).toContain('# pasted');

  // Playwright's own keys go straight to the page, past the shell.
  const press = (keyCode) =>
    app.evaluate(({ BrowserWindow }, input) => BrowserWindow.getAllWindows()[0].webContents.sendInputEvent(input), {
      type: 'keyDown',
      keyCode,
      modifiers: [process.platform === 'darwin' ? 'meta' : 'control'],
    });
  const zoom = () => app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].webContents.zoomLevel);
  await press('=');
  await until(zoom).toBe(0.5);
  await press('0');
  await until(zoom).toBe(0);

  // A second instance hands its file over, and ends.
  await promisify(execFile)(executablePath, [...args, scratchFile('my.task.json', JSON.stringify(TASK))], { env });
  await bench.see(TASK.objective);
  await bench.submit();
  expect(Number(await bench.role('status', 'Reward').textContent())).toBe(1);
});
