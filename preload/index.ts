import { contextBridge, ipcRenderer, webUtils } from 'electron';
import type { Desktop } from '../main/common/shell';

contextBridge.exposeInMainWorld('desktop', {
  choosePath: (request) => ipcRenderer.invoke('choose-path', request) as Promise<string | undefined>,
  pathOf: (file) => webUtils.getPathForFile(file),
  setMenu: (entries) => ipcRenderer.send('set-menu', entries),
  onCommand: (listener) => void ipcRenderer.on('command', (_, id: string) => listener(id)),
  onOpen(listener) {
    const take = (): void => void ipcRenderer.invoke('take-paths').then((paths: string[]) => listener(paths));
    ipcRenderer.on('paths-waiting', take);
    take();
  },
} satisfies Desktop);
