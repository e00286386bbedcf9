// Getting as far as a window: Electron's real download script, and a stand-in for a Chromium that can't start.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join, resolve } from 'node:path';
import { zipSync } from 'fflate';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { needsAppArmorProfile, sandboxRemedy } from '../../main/cli/chromium-sandbox';
import { findElectron, runShell } from '../../main/cli/electron-launch';
import { hubSettings } from '../../main/model/hub/settings';
import { readJson, scratch, scratchFile } from '../support/files';

afterEach(() => vi.unstubAllEnvs());

async function portOf(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** A project with a copy of the `electron` package, which takes `archive` for its binary. */
function projectExpecting(archive) {
  const project = scratch();
  const folder = join(project, 'node_modules', 'electron');
  mkdirSync(folder, { recursive: true });
  for (const name of ['index.js', 'install.js', 'package.json'])
    copyFileSync(join('node_modules', 'electron', name), join(folder, name));
  const name = `electron-v${readJson(folder, 'package.json').version}-linux-x64.zip`;
  scratchFile('checksums.json', JSON.stringify({ [name]: createHash('sha256').update(archive).digest('hex') }), folder);
  vi.stubEnv('ELECTRON_INSTALL_PLATFORM', 'linux');
  vi.stubEnv('ELECTRON_INSTALL_ARCH', 'x64');
  vi.stubEnv('NODE_PATH', resolve('node_modules'));
  vi.stubEnv('electron_config_cache', scratch());
  return project;
}

test('Electron is fetched through the proxy', async () => {
  const archive = zipSync({ electron: Buffer.from('the binary') });
  const project = projectExpecting(archive);
  // The mirror that is named refuses, and the proxy leads to one that doesn't.
  const closed = await portOf(createServer((_, reply) => reply.writeHead(403).end()));
  const open = await portOf(createServer((_, reply) => reply.end(archive)));
  const proxy = createServer((_, reply) => reply.end(archive)).on('connect', (_, client) => {
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client
      .on('error', () => undefined)
      .pipe(connect(open, '127.0.0.1'))
      .pipe(client);
  });
  const url = `http://127.0.0.1:${await portOf(proxy)}`;
  vi.stubEnv('ELECTRON_MIRROR', `http://127.0.0.1:${closed}/`);

  await expect(findElectron(hubSettings({}).proxy, project)).rejects.toMatchObject({
    message: "Electron's binary could not be fetched",
    remedy: expect.stringContaining('HTTPS_PROXY'),
  });
  const binary = await findElectron(hubSettings({ HTTP_PROXY: url }).proxy, project);
  expect(readFileSync(binary, 'utf8')).toBe('the binary');
});

const failureOf = (complaint) =>
  runShell(
    [process.execPath, scratchFile('electron.cjs', `console.error(${JSON.stringify(complaint)}); process.exit(133)`)],
    [],
  ).catch((error) => error);

test.each(['The SUID sandbox helper binary was found, but is not configured correctly.', 'No usable sandbox!'])(
  'Chromium\'s "%s" comes with a remedy',
  async (words) => {
    expect(await failureOf(`[1:FATAL:host.cc:166] ${words}`)).toMatchObject({
      message: expect.stringContaining('AppArmor'),
      remedy: sandboxRemedy(process.execPath),
    });
  },
);

test('another failure is quoted to its end, past any warning', async () => {
  const { message } = await failureOf(`[1:WARNING] No bus.\n[1:FATAL] ${'It failed. '.repeat(40)}Try this.`);
  expect(message).toMatch(/^Electron stopped with It failed.*Try this$/);
});

test.skipIf(process.platform === 'win32')('the remedy can be pasted, whatever the folder is called', () => {
  const command = sandboxRemedy("/Jo's $work/electron").split('run: ')[1];
  expect(execFileSync('sh', ['-c', `sudo() { printf '%s|' "$@"; }; ${command}`], { encoding: 'utf8' })).toBe(
    "chown|root|/Jo's $work/chrome-sandbox|chmod|4755|/Jo's $work/chrome-sandbox|",
  );
});

test('a profile is needed where AppArmor restricts namespaces, unless the helper runs as root', () => {
  const folder = scratch();
  const helper = scratchFile('chrome-sandbox', '', folder);
  const needs = (setting) => needsAppArmorProfile(join(folder, 'electron'), setting);
  const [on, off] = ['1\n', '0\n'].map((value) => scratchFile('setting', value));
  expect([on, off, join(folder, 'none')].map(needs)).toEqual([true, false, false]);
  chmodSync(helper, 0o4755);
  expect(needs(on)).toBe(process.getuid?.() !== 0);
});
