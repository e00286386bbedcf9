// Installs and builds whatever is missing or stale. npm runs it too, before it packs or installs this package.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Found Node ${process.versions.node}; Intraweight needs 20.19 or later. Install it from nodejs.org.`);
  process.exit(2);
}

// npm would link its temporary clone into place, and then delete it.
const { _PACOTE_NO_PREPARE_: fromGit, npm_config_global: isGlobal, npm_config_install_links: copies } = process.env;
if (fromGit && isGlobal === 'true' && copies !== 'true') {
  console.error('A global install from git needs --install-links. Run the same command with that flag.');
  process.exit(2);
}

/** Workers compare the digest, so it has the same separator on every system, and none of a file manager's own files. */
const filesUnder = (path) =>
  statSync(path).isDirectory()
    ? readdirSync(path).flatMap((name) =>
        /^\.|^(thumbs\.db|desktop\.ini)$/i.test(name) ? [] : filesUnder(`${path}/${name}`),
      )
    : [path];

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
  // onnxruntime-node's script would fetch CUDA libraries. The flags of an npm that runs this file must not carry over.
  const flags = '--ignore-scripts --include=dev --global=false --location=project --dry-run=false';
  // The log level hides warnings that some packages ask for Node 22. What we use of them runs on 20.19.
  // On Windows npm is a batch file, which needs a shell.
  run(`npm ci ${flags} --no-audit --no-fund --loglevel=error`, [], { shell: true });
}

// The package bundles ONNX Runtime, and npm runs a bundled package's scripts too. This one fails where NuGet can't be reached.
const runtime = 'node_modules/onnxruntime-node/package.json';
const { scripts, ...withoutScripts } = JSON.parse(read(runtime));
if (scripts) writeFileSync(runtime, JSON.stringify(withoutScripts, null, 2));

const stamp = 'out/sources.sha256';
const sources = digest(['main', 'preload', 'renderer', 'resources', 'electron.vite.config.ts', 'package-lock.json']);
if (process.argv.includes('--force') || read(stamp) !== sources) {
  console.error('Building…');
  run(process.execPath, ['node_modules/electron-vite/bin/electron-vite.js', 'build', '--logLevel', 'warn']);
  writeFileSync(stamp, sources);
}
