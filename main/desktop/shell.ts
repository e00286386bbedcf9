import { join } from 'node:path';
import type * as Electron from 'electron';
import { PACKAGE_ROOT } from '../common/package';
import { SHELL_READY } from '../common/shell';
import { addBrowserHabits } from './browser-habits';
import { HandedPaths, pathsIn } from './handed-paths';
import { HostProcess, stockNode } from './host-process';
import { addNativeParts, type NativeApi } from './native';

/** The parts of Electron that the shell uses, so that tests can stand in for them. */
export interface ElectronApi extends NativeApi {
  app: Pick<
    Electron.App,
    'requestSingleInstanceLock' | 'whenReady' | 'quit' | 'exit' | 'enableSandbox' | 'on' | 'isPackaged' | 'commandLine'
  >;
  BrowserWindow: new (options: Electron.BrowserWindowConstructorOptions) => Electron.BrowserWindow;
}

type Launch = Pick<NodeJS.Process, 'env' | 'argv' | 'cwd' | 'defaultApp' | 'resourcesPath'>;

/** Reloading can't mend the others, such as a failed launch. */
const MENDED_BY_RELOAD = ['crashed', 'oom', 'killed', 'abnormal-exit', 'memory-eviction'];

/** One window on the host's own page, which may go nowhere else and may ask only for the clipboard. */
function createWindow({ BrowserWindow }: ElectronApi, isOurs: (url: string) => boolean): Electron.BrowserWindow {
  const window = new BrowserWindow({
    title: 'Intraweight',
    width: 1440,
    height: 900,
    minWidth: 960,
    minHeight: 600,
    show: false,
    icon: join(PACKAGE_ROOT, 'resources', 'icon.png'),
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
  // The editor draws its own context menu, whose Paste has to read the clipboard.
  const allowed = (permission: string, url: string): boolean =>
    permission === 'clipboard-sanitized-write' || (permission === 'clipboard-read' && isOurs(url));
  webContents.session.setPermissionRequestHandler((_, permission, answer, { requestingUrl }) =>
    answer(allowed(permission, requestingUrl)),
  );
  webContents.session.setPermissionCheckHandler((_, permission, origin) => allowed(permission, origin));
  webContents.on('render-process-gone', (_, { reason }) => MENDED_BY_RELOAD.includes(reason) && webContents.reload());
  // Electron shows no prompt, so the window would just refuse to close. The page's storage keeps what is unsaved.
  webContents.on('will-prevent-unload', (event) => event.preventDefault());
  window.once('ready-to-show', () => window.show());
  return window;
}

export async function startShell(electron: ElectronApi, launch: Launch = process): Promise<HostProcess | undefined> {
  const { app, dialog } = electron;
  const paths = pathsIn(launch.argv, launch.cwd(), launch.defaultApp === true);
  // They travel as data, because Chromium reorders the `argv` that the first instance is given.
  if (!app.requestSingleInstanceLock({ paths })) {
    console.log(SHELL_READY);
    app.quit();
    return undefined;
  }
  const handed = new HandedPaths();
  handed.add(paths);
  // A file that starts the app on macOS arrives before `ready`.
  app.on('open-file', (event, path) => {
    event.preventDefault();
    handed.add([path]);
  });
  app.on('second-instance', (_event, _argv, _cwd, data) =>
    handed.add((data as { paths?: string[] } | null)?.paths ?? []),
  );
  // It would override the switch, which is given only where Chromium's sandbox can't start.
  if (!app.commandLine.hasSwitch('no-sandbox')) app.enableSandbox();
  await app.whenReady();
  console.log(SHELL_READY);

  let origin = '';
  const isOurs = (url: string): boolean => URL.canParse(url) && new URL(url).origin === origin;
  const window = createWindow(electron, isOurs);
  addNativeParts(electron, window, isOurs, handed);
  addBrowserHabits(electron, window);
  const node = stockNode(launch.env, app.isPackaged ? launch.resourcesPath : undefined);
  const host = new HostProcess(node, launch.env, {
    onLink(link) {
      origin = new URL(link).origin;
      if (window.isDestroyed()) return;
      window.loadURL(link).catch((error: unknown) => {
        console.error(error);
        // A window that was never shown could never be closed.
        if (!window.isDestroyed()) window.show();
      });
    },
    onGaveUp(reason) {
      dialog.showErrorBox('Intraweight has stopped', reason);
      app.exit(1);
    },
  });
  host.start();

  handed.onAdded = () => {
    if (window.isDestroyed()) return;
    window.webContents.send('paths-waiting');
    if (window.isMinimized()) window.restore();
    window.focus();
  };
  // On macOS too: a model holds gigabytes, and should not outlive its window.
  app.on('window-all-closed', () => app.quit());
  app.on('will-quit', () => host.stop());
  return host;
}
