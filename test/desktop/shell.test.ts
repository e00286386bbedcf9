// Electron's binary is not needed here: the shell runs against a fake of the API it uses, with a real host behind it.
import { EventEmitter } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runShell, windowObstacle } from '../../main/cli/electron-launch';
import { SHELL_READY } from '../../main/common/shell';
import { startShell } from '../../main/desktop/shell';
import { isAlive } from '../support/cli';
import { fakeOf } from '../support/electron-api';
import { fixture, scratch, scratchFile } from '../support/files';

const spies = (...names) => Object.fromEntries(names.map((name) => [name, vi.fn()]));
const PATIENT = { timeout: 30_000 };

async function start({ first = true, model = fixture('tiny', 'llama'), argv = ['app'], early = () => undefined } = {}) {
  const emitter = (type, ...members) => fakeOf(type, Object.assign(new EventEmitter(), ...members));
  const app = emitter('App', spies('quit', 'exit', 'enableSandbox', 'whenReady'), {
    isPackaged: false,
    requestSingleInstanceLock: vi.fn(() => first),
    commandLine: fakeOf('CommandLine', { hasSwitch: (name) => argv.includes(`--${name}`) }),
  });
  const webContents = emitter('WebContents', spies('setWindowOpenHandler', 'reload', 'send'), {
    session: fakeOf('Session', spies('setPermissionRequestHandler', 'setPermissionCheckHandler')),
    ipc: fakeOf('IpcMain', spies('handle', 'on')),
    zoomLevel: 0,
  });
  const window = emitter('BrowserWindow', spies('show', 'focus', 'restore', 'isMinimized', 'isDestroyed'), {
    webContents,
    loadURL: vi.fn(async () => undefined),
  });
  const BrowserWindow = vi.fn(function () {
    return window;
  });
  const electron = {
    app,
    BrowserWindow,
    dialog: fakeOf('Dialog', spies('showErrorBox', 'showOpenDialog', 'showSaveDialog')),
    Menu: fakeOf('Menu', spies('buildFromTemplate', 'setApplicationMenu')),
  };
  vi.spyOn(console, 'log').mockImplementation(() => undefined);
  const env = {
    ...process.env,
    INTRAWEIGHT_NODE: process.execPath,
    INTRAWEIGHT_HOST_ARGUMENTS: JSON.stringify([`--model=${model}`, '--port=0']),
  };
  const starting = startShell(electron, { env, argv, cwd: () => fixture() });
  early(app);
  const host = await starting;
  onTestFinished(() => host?.stop());
  const link = async (count) => {
    await expect.poll(() => window.loadURL.mock.calls.length, PATIENT).toBe(count);
    return window.loadURL.mock.lastCall[0];
  };
  return { ...electron, window, webContents, host, link };
}

test("a fake is held to Electron's declarations", () => {
  expect(() => fakeOf('Dialog', spies('showFileDialog'))).toThrow("Electron's Dialog has no showFileDialog.");
  expect(() => fakeOf('App', new EventEmitter()).emit('closed')).toThrow("Electron's App has no event closed.");
  expect(() => fakeOf('BrowserWindow', {}).maximize).toThrow("The fake of Electron's BrowserWindow lacks maximize.");
});

test("the window is isolated, and stays on the host's page", async () => {
  const { app, BrowserWindow, webContents, link } = await start();
  const { webPreferences } = BrowserWindow.mock.lastCall[0];
  expect(webPreferences).toMatchObject({
    contextIsolation: true,
    sandbox: true,
    nodeIntegration: false,
    webviewTag: false,
  });
  expect(existsSync(webPreferences.preload)).toBe(true);
  expect(app.enableSandbox).toHaveBeenCalled();
  const url = await link(1);
  expect((await fetch(url, { redirect: 'manual' })).status).toBe(303);

  const { origin } = new URL(url);
  for (const event of ['will-frame-navigate', 'will-redirect']) {
    const blocked = [`${origin}/#a`, 'https://example.com/', 'file:///a.html', `${origin}@example.com/`].map((to) => {
      const preventDefault = vi.fn();
      webContents.emit(event, { url: to, preventDefault });
      return preventDefault.mock.calls.length;
    });
    expect(blocked).toEqual([0, 1, 1, 1]);
  }
  const unload = spies('preventDefault');
  webContents.emit('will-prevent-unload', unload);
  expect(unload.preventDefault).toHaveBeenCalled();
  expect(webContents.setWindowOpenHandler.mock.lastCall[0]({ url })).toEqual({ action: 'deny' });

  const [[check]] = webContents.session.setPermissionCheckHandler.mock.calls;
  const [[request]] = webContents.session.setPermissionRequestHandler.mock.calls;
  for (const [permission, requestingUrl, isAllowed] of [
    ['clipboard-read', `${origin}/`, true],
    ['clipboard-read', 'https://example.com/', false],
    ['media', `${origin}/`, false],
  ]) {
    const answer = vi.fn();
    request(webContents, permission, answer, { requestingUrl });
    expect([check(webContents, permission, requestingUrl), ...answer.mock.lastCall]).toEqual([isAllowed, isAllowed]);
  }
});

test('the window zooms by its keys, and a text field has a context menu', async () => {
  const { Menu, webContents } = await start();
  const held = process.platform === 'darwin' ? { meta: true } : { control: true };
  const press = (key, more = {}) => {
    const event = spies('preventDefault');
    webContents.emit('before-input-event', event, { type: 'keyDown', key, ...held, ...more });
    return [webContents.zoomLevel, event.preventDefault.mock.calls.length];
  };
  expect([press('='), press('+'), press('-'), press('à', { code: 'Digit0' })]).toEqual([
    [0.5, 1],
    [1, 1],
    [0.5, 1],
    [0, 1],
  ]);
  const others = [{ type: 'keyUp' }, { alt: true }, { control: false, meta: false }, { key: 'k' }];
  expect(others.map((more) => press('=', more))).toEqual(others.map(() => [0, 0]));
  for (let i = 0; i < 20; i++) press('-');
  expect(webContents.zoomLevel).toBe(-3);

  Menu.buildFromTemplate.mockClear().mockReturnValue(fakeOf('Menu', spies('popup')));
  const editFlags = { canCut: false, canCopy: true, canPaste: true, canSelectAll: true };
  for (const [isEditable, selectionText] of [
    [true, ''],
    [false, 'cube'],
    [false, ''],
  ])
    webContents.emit('context-menu', {}, { isEditable, selectionText, editFlags });
  const offered = Menu.buildFromTemplate.mock.calls.map(([items]) => items.filter((item) => item.enabled));
  expect(offered.map((items) => items.map(({ role }) => role))).toEqual([['copy', 'paste', 'selectAll'], ['copy']]);
});

test('a host that dies is restarted, and one that is running ends with the app', async () => {
  const { app, host, link } = await start();
  const first = await link(1);
  process.kill(host.pid, 'SIGKILL');
  expect(await link(2)).not.toBe(first);
  app.emit('window-all-closed');
  expect(app.quit).toHaveBeenCalled();
  app.emit('will-quit');
  await expect.poll(() => isAlive(host.pid), PATIENT).toBe(false);
});

test('a host that cannot start says why in a dialog', async () => {
  const { dialog } = await start({ model: scratch() });
  await expect.poll(() => dialog.showErrorBox.mock.lastCall?.[1], PATIENT).toMatch(/has no config.json/);
});

test('files reach the page once: from the command line, from macOS before ready, and from a second instance', async () => {
  const early = (app) => app.emit('open-file', spies('preventDefault'), fixture('tiny', 'llama', 'model.safetensors'));
  const one = await start({ argv: ['app', '--no-sandbox', 'a.patch.py'], early });
  const two = await start({ first: false, argv: ['app', 'b.safetensors'] });
  expect(one.app.enableSandbox).not.toHaveBeenCalled();
  expect([two.host, two.BrowserWindow.mock.calls.length, two.app.quit.mock.calls.length]).toEqual([undefined, 0, 1]);
  const [, takePaths] = one.webContents.ipc.handle.mock.calls.find(([channel]) => channel === 'take-paths');
  const [ours, foreign] = [await one.link(1), 'https://example.com/'].map((url) => ({ senderFrame: { url } }));
  expect([takePaths(foreign), takePaths(ours)]).toEqual([[], [fixture('a.patch.py'), fixture('tiny', 'llama')]]);

  one.app.emit('second-instance', {}, [], '', two.app.requestSingleInstanceLock.mock.lastCall[0]);
  expect([one.webContents.send.mock.lastCall, takePaths(ours)]).toEqual([
    ['paths-waiting'],
    [fixture('b.safetensors')],
  ]);
  expect(one.window.focus).toHaveBeenCalled();
});

test('the launcher tells a failed start from a closed window', async () => {
  const standIn = (code) => runShell([process.execPath, scratchFile('electron.cjs', code)], []);
  await expect(standIn('console.error("[1:FATAL] The sandbox is not set up."); process.exit(133)')).rejects.toThrow(
    'Electron stopped with The sandbox is not set up',
  );
  expect(await standIn(`console.log(${JSON.stringify(SHELL_READY)})`)).toBe(0);
  expect([
    windowObstacle({}, 'linux'),
    windowObstacle({ DISPLAY: ':0' }, 'linux'),
    windowObstacle({}, 'darwin'),
  ]).toEqual(['there is no display', undefined, undefined]);
});

test("the menu and the dialogs serve the host's page, and no other", async () => {
  const { Menu, dialog, webContents, link } = await start();
  const [ours, foreign] = [await link(1), 'https://example.com/'].map((url) => ({ senderFrame: { url } }));
  const [[, setMenu]] = webContents.ipc.on.mock.calls;
  const entries = [{ id: 'open', label: 'Open', menu: 'File', keys: 'CmdOrCtrl+O', enabled: true }];
  Menu.buildFromTemplate.mockClear();
  setMenu(foreign, entries);
  setMenu(ours, entries);
  expect(Menu.buildFromTemplate).toHaveBeenCalledOnce();
  const [item] = Menu.buildFromTemplate.mock.lastCall[0].find(({ label }) => label === 'File').submenu;
  item.click(item, undefined, { triggeredByAccelerator: true });
  expect(webContents.send).not.toHaveBeenCalled();
  item.click(item, undefined, {});
  expect([item.accelerator, webContents.send.mock.lastCall]).toEqual(['CmdOrCtrl+O', ['command', 'open']]);

  const [[, choosePath]] = webContents.ipc.handle.mock.calls;
  dialog.showOpenDialog.mockResolvedValue({ filePaths: ['/models/a'] });
  dialog.showSaveDialog.mockResolvedValue({ canceled: true, filePath: '' });
  const answers = [
    await choosePath(ours, { mode: 'folder' }),
    await choosePath(ours, { mode: 'save' }),
    await choosePath(foreign, { mode: 'file' }),
  ];
  expect([answers, dialog.showOpenDialog.mock.lastCall[1].properties]).toEqual([
    ['/models/a', undefined, undefined],
    ['openDirectory'],
  ]);
});
