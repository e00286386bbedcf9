import { join } from 'node:path';
import type * as Electron from 'electron';
import { PACKAGE_ROOT } from '../common/package';
import { SHELL_READY } from '../common/shell';
import { HostProcess } from './host-process';
import { addNativeParts, type NativeApi } from './native';

/** The parts of Electron that the shell uses, so that tests can stand in for them. */
export interface ElectronApi extends NativeApi {
  app: Pick<Electron.App, 'requestSingleInstanceLock' | 'whenReady' | 'quit' | 'exit' | 'enableSandbox' | 'on'>;
  BrowserWindow: new (options: Electron.BrowserWindowConstructorOptions) => Electron.BrowserWindow;
}

/** One window on the host's own page, which may go nowhere else and may ask for nothing. */
function createWindow({ BrowserWindow }: ElectronApi, isOurs: (url: string) => boolean): Electron.BrowserWindow {
  const window = new BrowserWindow({
    title: 'Intraweight',
    width: 1440,
    height: 900,
    minWidth: 960,
    minHeight: 600,
    show: false,
    webPreferences: {
      preload: join(PACKAGE_ROOT, 'out', 'preload', 'index.cjs'),
      contextIsolation: true,
      sandbox: true,
      nodeIntegration: false,
      webviewTag: false,
      spellcheck: false,
    },
  });
  const { webContents } = window;
  const stayHome = (event: { url: string; preventDefault(): void }): void => {
    if (!isOurs(event.url)) event.preventDefault();
  };
  webContents.on('will-frame-navigate', stayHome);
  webContents.on('will-redirect', stayHome);
  webContents.setWindowOpenHandler(() => ({ action: 'deny' }));
  const allowed = (permission: string): boolean => permission === 'clipboard-sanitized-write';
  webContents.session.setPermissionRequestHandler((_, permission, answer) => answer(allowed(permission)));
  webContents.session.setPermissionCheckHandler((_, permission) => allowed(permission));
  webContents.on(
    'render-process-gone',
    (_, { reason }) => ['crashed', 'oom', 'killed'].includes(reason) && webContents.reload(),
  );
  window.once('ready-to-show', () => window.show());
  return window;
}

export async function startShell(
  electron: ElectronApi,
  env: NodeJS.ProcessEnv = process.env,
): Promise<HostProcess | undefined> {
  const { app, dialog } = electron;
  if (!app.requestSingleInstanceLock()) {
    console.log(SHELL_READY);
    app.quit();
    return undefined;
  }
  app.enableSandbox();
  await app.whenReady();
  console.log(SHELL_READY);

  let origin = '';
  const isOurs = (url: string): boolean => URL.canParse(url) && new URL(url).origin === origin;
  const window = createWindow(electron, isOurs);
  addNativeParts(electron, window, isOurs);
  const host = new HostProcess(env, {
    onLink(link) {
      origin = new URL(link).origin;
      window.loadURL(link).catch((error: unknown) => console.error(error));
    },
    onGaveUp(reason) {
      dialog.showErrorBox('Intraweight has stopped', reason);
      app.exit(1);
    },
  });
  host.start();

  app.on('second-instance', () => {
    if (window.isMinimized()) window.restore();
    window.focus();
  });
  // On macOS too: a model holds gigabytes, and should not outlive its window.
  app.on('window-all-closed', () => app.quit());
  app.on('will-quit', () => host.stop());
  return host;
}
