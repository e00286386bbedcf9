// Fetches an official build of Node for a packaged app, and checks it against the release's checksums.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { unzipSync } from 'fflate';
import { EnvHttpProxyAgent, fetch } from 'undici';

async function download(url) {
  const response = await fetch(url, { dispatcher: new EnvHttpProxyAgent() }).catch((error) => {
    throw new Error(`Can't reach ${url}. Set NODEJS_ORG_MIRROR to use a mirror.`, { cause: error });
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}.`);
  return Buffer.from(await response.arrayBuffer());
}

function unzip(archive, members, folder) {
  const files = unzipSync(archive, { filter: ({ name }) => members.includes(name) });
  for (const member of members) writeFileSync(join(folder, basename(member)), files[member]);
}

function untar(archive, members, folder) {
  const cwd = mkdtempSync(join(tmpdir(), 'intraweight-node-'));
  try {
    writeFileSync(join(cwd, 'node.tar.gz'), archive);
    execFileSync('tar', ['-xzf', 'node.tar.gz', ...members], { cwd });
    for (const member of members) copyFileSync(join(cwd, member), join(folder, basename(member)));
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** Puts the program and its licence in `folder`. The version is the one that runs the build, and so ran its tests. */
export async function fetchNode(platform, arch, folder, mirror = process.env.NODEJS_ORG_MIRROR) {
  const isWindows = platform === 'win32';
  const release = `${(mirror || 'https://nodejs.org/dist').replace(/\/$/, '')}/${process.version}`;
  const stem = `node-${process.version}-${isWindows ? 'win' : platform}-${arch}`;
  const name = `${stem}.${isWindows ? 'zip' : 'tar.gz'}`;

  const sums = (await download(`${release}/SHASUMS256.txt`)).toString().split('\n');
  const [expected] = sums.map((line) => line.trim().split(/\s+/)).find(([, file]) => file === name) ?? [];
  if (!expected) throw new Error(`${release}/SHASUMS256.txt doesn't list ${name}.`);
  const archive = await download(`${release}/${name}`);
  const found = createHash('sha256').update(archive).digest('hex');
  if (found !== expected) throw new Error(`${name} has the checksum ${found}; expected ${expected}.`);

  mkdirSync(folder, { recursive: true });
  const members = [isWindows ? 'node.exe' : 'bin/node', 'LICENSE'].map((member) => `${stem}/${member}`);
  (isWindows ? unzip : untar)(archive, members, folder);
}
