import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

function findRoot(folder: string): string {
  if (existsSync(join(folder, 'package.json'))) return folder;
  if (dirname(folder) === folder) throw new Error('No package.json lies above the program.');
  return findRoot(dirname(folder));
}

/** The package's folder, whether this code runs from `main/` (tests) or from `out/`. */
export const PACKAGE_ROOT = findRoot(dirname(fileURLToPath(import.meta.url)));

const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8')) as {
  version: string;
  dependencies: Record<string, string>;
};

export const VERSION = manifest.version;

/** A hash of the sources that the program was built from, where the build left one. */
export function buildDigest(): string | undefined {
  const stamp = join(PACKAGE_ROOT, 'out', 'sources.sha256');
  return existsSync(stamp) ? readFileSync(stamp, 'utf8') : undefined;
}

/** The version of a dependency that package.json pins exactly. */
export const pinnedVersion = (name: string): string => manifest.dependencies[name] ?? 'unknown';

/** A built program: one of the inputs in electron.vite.config.ts. */
export const entryPath = (name: 'cli' | 'target' | 'grader' | 'linalg'): string =>
  join(PACKAGE_ROOT, 'out', 'main', `${name}.js`);
