// Files that the system asks the app to open: on its command line, through a second instance, or by macOS's event.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

/** The full paths on a command line. Under `electron .` the first names the app, and a Linux desktop may give URLs. */
export function pathsIn(argv: readonly string[], cwd: string, namesApp: boolean, system = path): string[] {
  return argv
    .slice(1)
    .filter((word) => word !== '' && !word.startsWith('-'))
    .slice(namesApp ? 1 : 0)
    .flatMap((word) => {
      try {
        return /^file:\/\//i.test(word) ? fileURLToPath(word) : system.resolve(cwd, word);
      } catch {
        // The URL is of a file on another machine.
        return [];
      }
    });
}

/** A folder can't be double-clicked open, so a checkpoint's weights stand for it. */
function meantBy(file: string): string {
  const folder = path.dirname(file);
  const isWeights = /^model(-\d+-of-\d+)?\.safetensors$/i.test(path.basename(file));
  return isWeights && existsSync(path.join(folder, 'config.json')) ? folder : file;
}

/** Paths wait here until the page takes them, so none is lost while it loads. */
export class HandedPaths {
  onAdded: (() => void) | undefined;
  private readonly waiting: string[] = [];

  add(paths: readonly string[]): void {
    this.waiting.push(...paths.map(meantBy));
    this.onAdded?.();
  }

  take(): string[] {
    return this.waiting.splice(0);
  }
}
