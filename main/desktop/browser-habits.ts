// What a browser gives any page, and Electron doesn't: zoom keys, and a context menu for text.
import type { NativeApi } from './native';

/** In Chromium's levels, each of which is 20% larger than the last. The step is that of the View menu's items. */
const ZOOM = { step: 0.5, least: -3, most: 6 };

/** The level that a key asks for, if it is a zoom key. */
function zoomAskedBy({ type, key, code, control, meta, alt }: Electron.Input, level: number): number | undefined {
  // On Windows, AltGr arrives as Ctrl with Alt.
  if (type !== 'keyDown' || alt || !(process.platform === 'darwin' ? meta : control)) return undefined;
  if (key === '+' || key === '=') return Math.min(level + ZOOM.step, ZOOM.most);
  if (key === '-') return Math.max(level - ZOOM.step, ZOOM.least);
  return key === '0' || code === 'Digit0' ? 0 : undefined;
}

export function addBrowserHabits({ Menu }: NativeApi, window: Electron.BrowserWindow): void {
  const { webContents } = window;
  // The menu's own keys miss `Ctrl+=` and the keypad (electron/electron#40674), and any key that the page takes.
  webContents.on('before-input-event', (event, input) => {
    const level = zoomAskedBy(input, webContents.zoomLevel);
    if (level === undefined) return;
    event.preventDefault();
    webContents.zoomLevel = level;
  });

  // It isn't sent where the page shows a menu of its own, as the script's editor does.
  webContents.on('context-menu', (_event, { isEditable, selectionText, editFlags }) => {
    const copy = { role: 'copy', enabled: editFlags.canCopy } as const;
    if (isEditable)
      Menu.buildFromTemplate([
        { role: 'cut', enabled: editFlags.canCut },
        copy,
        { role: 'paste', enabled: editFlags.canPaste },
        { role: 'selectAll', enabled: editFlags.canSelectAll },
      ]).popup({ window });
    else if (selectionText) Menu.buildFromTemplate([copy]).popup({ window });
  });
}
