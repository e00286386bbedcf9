// The native menu and file dialogs. The page defines every command, and the shell only shows them.
import type { MenuEntry, PathRequest } from '../common/shell';
import type { HandedPaths } from './handed-paths';

export interface NativeApi {
  dialog: Pick<Electron.Dialog, 'showErrorBox' | 'showOpenDialog' | 'showSaveDialog'>;
  Menu: Pick<typeof Electron.Menu, 'buildFromTemplate' | 'setApplicationMenu'>;
}

type Item = Electron.MenuItemConstructorOptions;

const ZOOM: Item[] = [{ type: 'separator' }, { role: 'zoomIn' }, { role: 'zoomOut' }, { role: 'resetZoom' }];

export function templateOf(
  entries: readonly MenuEntry[],
  run: (id: string) => void,
  platform = process.platform,
): Item[] {
  const isMac = platform === 'darwin';
  const itemsOf = ({ id, label, keys, startsGroup, enabled }: MenuEntry): Item[] => [
    ...(startsGroup ? [{ type: 'separator' as const }] : []),
    // The page handles the keys itself, as it does in a browser. macOS ignores `registerAccelerator` and gives the
    // menu any key that the page lets pass, which would swallow the brackets and quotes that Option types.
    {
      label: label.replaceAll('&', '&&'),
      enabled,
      accelerator: isMac && keys?.startsWith('Alt+') ? undefined : keys,
      registerAccelerator: false,
      click: (_item, _window, event) => event.triggeredByAccelerator || run(id),
    },
  ];
  const [first, ...rest] = [...new Set(entries.map(({ menu }) => menu))].map((label): Item => ({
    label,
    submenu: [...entries.filter(({ menu }) => menu === label).flatMap(itemsOf), ...(label === 'View' ? ZOOM : [])],
  }));
  // Without an Edit menu, macOS has no copy and paste.
  return [
    ...(isMac ? [{ role: 'appMenu' as const }] : []),
    ...(first ? [first] : []),
    { role: 'editMenu' },
    ...rest,
    { role: 'windowMenu' },
  ];
}

export function addNativeParts(
  { dialog, Menu }: NativeApi,
  window: Electron.BrowserWindow,
  isOurs: (url: string) => boolean,
  handed: HandedPaths,
): void {
  const { webContents } = window;
  const trusted = ({ senderFrame }: Electron.IpcMainEvent | Electron.IpcMainInvokeEvent): boolean =>
    isOurs(senderFrame?.url ?? '');

  const setMenu = (entries: MenuEntry[]): void =>
    Menu.setApplicationMenu(Menu.buildFromTemplate(templateOf(entries, (id) => webContents.send('command', id))));
  // Electron's own menu, with its developer tools, would show until the page has sent ours.
  setMenu([]);
  webContents.ipc.on('set-menu', (event, entries: MenuEntry[]) => {
    if (trusted(event)) setMenu(entries);
  });

  webContents.ipc.handle('choose-path', async (event, { mode, title, name, message }: PathRequest) => {
    if (!trusted(event)) return undefined;
    if (mode === 'save') {
      const { canceled, filePath } = await dialog.showSaveDialog(window, {
        // Only macOS shows a message, and it shows no title.
        title: message ? `${title}. ${message}` : title,
        message,
        defaultPath: name,
        properties: ['showOverwriteConfirmation', 'createDirectory'],
      });
      return canceled ? undefined : filePath;
    }
    return (
      await dialog.showOpenDialog(window, { title, properties: [mode === 'folder' ? 'openDirectory' : 'openFile'] })
    ).filePaths[0];
  });

  webContents.ipc.handle('take-paths', (event) => (trusted(event) ? handed.take() : []));
}
