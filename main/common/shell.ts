// What the launcher, the Electron shell and the page say to each other.

/** The shell prints this once Electron has started, so that the launcher can tell a failed start from a closed window. */
export const SHELL_READY = 'intraweight: shell ready';

export interface PathRequest {
  mode: 'file' | 'folder' | 'save';
  title: string;
  /** The name to suggest for saving. */
  name?: string;
  /** A line that the user should read before choosing. */
  message?: string;
}

export interface MenuEntry {
  id: string;
  label: string;
  menu: string;
  /** As Electron writes them: `CmdOrCtrl+Shift+S`. */
  keys?: string;
  /** A line goes above it. */
  startsGroup?: boolean;
  enabled: boolean;
}

/** What the window has that a browser lacks. The page finds it at `window.desktop`. */
export interface Desktop {
  choosePath(request: PathRequest): Promise<string | undefined>;
  /** Where a dropped file or folder lies. */
  pathOf(file: File): string;
  setMenu(entries: MenuEntry[]): void;
  onCommand(listener: (id: string) => void): void;
  /** Files that the system has asked the app to open, including any from before the page loaded. */
  onOpen(listener: (paths: string[]) => void): void;
}
