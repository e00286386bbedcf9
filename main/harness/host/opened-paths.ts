import { readdir, realpath, stat } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { UserError } from '../../common/errors';
import { explainFileError, isInside } from '../../common/files';
import { fileWithin } from '../../common/links';
import { quote } from '../../common/text';

/** The files and folders that the user has opened. The host reads no other path that a request names. */
export class OpenedPaths {
  private readonly roots = new Set<string>();

  /** Call it only for a path that the user chose. A folder opens everything under it. Returns the real path. */
  async open(path: string): Promise<string> {
    const real = await realpath(path).catch((error: unknown) =>
      Promise.reject(explainFileError(error, `open ${path}`)),
    );
    this.roots.add(real);
    return real;
  }

  /** The real path, if it was opened. The refusal is the same whether or not the path exists. */
  async require(path: string): Promise<string> {
    const real = isAbsolute(path) ? await realpath(path).catch(() => undefined) : undefined;
    if (real !== undefined && this.has(real)) return real;
    throw new UserError(
      `${quote(path, 200)} has not been opened in this workbench, or is gone. Choose it in a dialog from the File menu, or drop it on the window.`,
    );
  }

  /** For a model, a circuit or a set of rows: none of them may be a link to what isn't open. */
  async checkLinks(folder: string): Promise<string> {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      if (!entry.isSymbolicLink() || entry.name.startsWith('.')) continue;
      const target = await stat(join(folder, entry.name)).catch(() => undefined);
      if (target && !target.isDirectory()) await fileWithin(folder, entry.name, (real) => this.has(real));
    }
    return folder;
  }

  private has(real: string): boolean {
    return [...this.roots].some((root) => isInside(root, real));
  }
}
