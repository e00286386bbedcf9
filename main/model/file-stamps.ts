import { type Stats, statSync } from 'node:fs';
import { UserError } from '../common/errors';

/** Another file, or the same one after any write. */
const stampOf = (stats: Stats | undefined): string =>
  stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : 'absent';

const current = (path: string): string => stampOf(statSync(path, { throwIfNoEntry: false }));

/** Notices when files are no longer those that were opened. */
export class FileStamps {
  readonly byPath: Record<string, string>;

  constructor(paths: readonly string[]) {
    this.byPath = Object.fromEntries(paths.map((path) => [path, current(path)]));
  }

  /** The first file that has changed, if one has. `since` may be the stamps that another process took. */
  changed(since = this.byPath): string | undefined {
    return Object.keys(since).find((path) => current(path) !== since[path]);
  }

  check(since?: Record<string, string>): void {
    const path = this.changed(since);
    if (path) throw changedOnDisk(path);
  }

  /** For a file that is open. */
  checkOpen(path: string, stats: Stats): void {
    if (stampOf(stats) !== this.byPath[path]) throw changedOnDisk(path);
  }
}

const changedOnDisk = (path: string): UserError =>
  new UserError(
    `${path} has changed on disk since the model was opened, so its answers would be another model's. Open the model again.`,
  );
