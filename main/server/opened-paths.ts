import { realpath } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { UserError } from '../common/errors';
import { explainFileError, isInside } from '../common/files';
import { quote } from '../common/text';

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
    if (real !== undefined && [...this.roots].some((root) => isInside(root, real))) return real;
    throw new UserError(`${quote(path, 200)} has not been opened in this workbench, or is gone. Open it first.`);
  }
}
