// Installs and builds whatever is missing or stale. `ignore-scripts` turns npm's own `pre` hooks off.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Found Node ${process.versions.node}; Intraweight needs 20.19 or later. Install it from nodejs.org.`);
  process.exit(2);
}

const filesUnder = (path) =>
  statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => filesUnder(join(path, name))) : [path];

function digest(paths) {
  const hash = createHash('sha256');
  for (const file of paths.flatMap(filesUnder).toSorted()) hash.update(file).update(readFileSync(file));
  return hash.digest('hex');
}

const read = (file) => (existsSync(file) ? readFileSync(file, 'utf8') : undefined);

function run(command, args, options) {
  // Standard output stays clean for `npm start -- ... --json`.
  const { status } = spawnSync(command, args, { stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

/** Whether node_modules holds the locked version of every package that isn't specific to a platform. */
function installed() {
  const have = JSON.parse(read('node_modules/.package-lock.json') ?? '{}').packages ?? {};
  return Object.entries(JSON.parse(read('package-lock.json')).packages).every(
    ([path, { version, optional }]) => path === '' || optional || have[path]?.version === version,
  );
}

if (!installed()) {
  console.error('Installing packages…');
  run('npm ci --include=dev --no-audit --no-fund --loglevel=error', [], { shell: true });
}

const stamp = 'out/sources.sha256';
const sources = digest(['main', 'preload', 'renderer', 'resources', 'electron.vite.config.ts', 'package-lock.json']);
if (process.argv.includes('--force') || read(stamp) !== sources) {
  console.error('Building…');
  run(process.execPath, ['node_modules/electron-vite/bin/electron-vite.js', 'build', '--logLevel', 'warn']);
  writeFileSync(stamp, sources);
}
