// The native menu and file dialogs. The page defines every command, and the shell only shows them.
import type { MenuEntry, PathRequest } from '../common/shell';

export interface NativeApi {
  dialog: Pick<Electron.Dialog, 'showErrorBox' | 'showOpenDialog' | 'showSaveDialog'>;
  Menu: Pick<typeof Electron.Menu, 'buildFromTemplate' | 'setApplicationMenu'>;
}

type Item = Electron.MenuItemConstructorOptions;

function templateOf(entries: readonly MenuEntry[], run: (id: string) => void): Item[] {
  const itemsOf = ({ id, label, keys, startsGroup, enabled }: MenuEntry): Item[] => [
    ...(startsGroup ? [{ type: 'separator' as const }] : []),
    // The page handles the keys itself, as it does in a browser.
    { label, enabled, accelerator: keys, registerAccelerator: false, click: () => run(id) },
  ];
  const [first, ...rest] = [...new Set(entries.map(({ menu }) => menu))].map((label): Item => ({
    label,
    submenu: entries.filter(({ menu }) => menu === label).flatMap(itemsOf),
  }));
  // Without an Edit menu, macOS has no copy and paste.
  return [
    ...(process.platform === 'darwin' ? [{ role: 'appMenu' as const }] : []),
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
): void {
  const { webContents } = window;
  const trusted = ({ senderFrame }: Electron.IpcMainEvent | Electron.IpcMainInvokeEvent): boolean =>
    isOurs(senderFrame?.url ?? '');

  webContents.ipc.on('set-menu', (event, entries: MenuEntry[]) => {
    if (trusted(event))
      Menu.setApplicationMenu(Menu.buildFromTemplate(templateOf(entries, (id) => webContents.send('command', id))));
  });

  webContents.ipc.handle('choose-path', async (event, { mode, title, name }: PathRequest) => {
    if (!trusted(event)) return undefined;
    if (mode === 'save') {
      const { canceled, filePath } = await dialog.showSaveDialog(window, {
        title,
        defaultPath: name,
        properties: ['showOverwriteConfirmation'],
      });
      return canceled ? undefined : filePath;
    }
    return (
      await dialog.showOpenDialog(window, { title, properties: [mode === 'folder' ? 'openDirectory' : 'openFile'] })
    ).filePaths[0];
  });
}
