// What differs on Windows and macOS, as far as it can be tried from any system.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, win32 } from 'node:path';
import { pathToFileURL } from 'node:url';
import { zipSync } from 'fflate';
import { expect, onTestFinished, test, vi } from 'vitest';
import { avoidingDevices, windowsAllows } from '../../main/common/file-names';
import { rename } from '../../main/common/rename';
import { pathsIn } from '../../main/desktop/handed-paths';
import { stockNode } from '../../main/desktop/host-process';
import { templateOf } from '../../main/desktop/native';
import afterPack from '../../scripts/after-pack.js';
import { copyVisualCpp } from '../../scripts/visual-cpp.js';
import { fixture, scratch, scratchFile } from '../support/files';

test('a command line gives full paths, whatever its switches', () => {
  const argv = ['electron.exe', '--inspect=0', '.', '..\\a b.patch.py', '--x', 'D:/p.safetensors', '\\\\nas\\m\\p'];
  expect(pathsIn(argv, 'C:\\work\\here', true, win32)).toEqual([
    'C:\\work\\a b.patch.py',
    'D:\\p.safetensors',
    '\\\\nas\\m\\p',
  ]);
  expect(pathsIn(['app', pathToFileURL(fixture('é #1')).href, 'file:///a%2Fb'], '', false)).toEqual([fixture('é #1')]);
});

test("the Mac's menu leaves Option to the keyboard", () => {
  const entries = ['Alt+5', 'CmdOrCtrl+O'].map((keys) => ({ menu: 'File', label: 'A', keys }));
  const keysOn = (system) =>
    templateOf(entries, vi.fn(), system)
      .find(({ label }) => label === 'File')
      .submenu.map((item) => item.accelerator);
  expect([keysOn('darwin'), keysOn('win32')]).toEqual([
    [undefined, 'CmdOrCtrl+O'],
    ['Alt+5', 'CmdOrCtrl+O'],
  ]);
});

test('the View menu can zoom', () => {
  const { submenu } = templateOf([{ menu: 'View', label: 'A' }], vi.fn()).find(({ label }) => label === 'View');
  expect(submenu.flatMap(({ role }) => role ?? [])).toEqual(['zoomIn', 'zoomOut', 'resetZoom']);
});

test('names that Windows refuses or misreads are known', () => {
  const names = ['a.json', 'console', 'NUL', 'com1.tar.gz', 'a:b', 'a?', '.. ', 'end.'];
  expect(names.filter(windowsAllows)).toEqual(['a.json', 'console']);
  expect(['aux', 'auxiliary'].map(avoidingDevices)).toEqual(['_aux', 'auxiliary']);
});

test('on Windows, a rename waits for a file that is open', async () => {
  const failingOnce = (code) => vi.fn().mockRejectedValueOnce(Object.assign(new Error(code), { code }));
  const busy = failingOnce('EPERM');
  await rename('a', 'b', 'win32', busy);
  expect(busy).toHaveBeenCalledTimes(2);
  await expect(rename('a', 'b', 'win32', failingOnce('ENOENT'))).rejects.toThrow('ENOENT');
  await expect(rename('a', 'b', 'linux', failingOnce('EPERM'))).rejects.toThrow('EPERM');
});

/** A release of Node for two systems, whose programs hold only their system's name. */
async function mirrorOfNode(damage = '') {
  const [mac, windows] = ['darwin-arm64', 'win-x64'].map((system) => `node-${process.version}-${system}`);
  const cwd = scratch();
  mkdirSync(join(cwd, mac, 'bin'), { recursive: true });
  for (const name of ['bin/node', 'LICENSE']) scratchFile(name, 'darwin', join(cwd, mac));
  const files = {
    [`${mac}.tar.gz`]: execFileSync('tar', ['-czf', '-', mac], { cwd }),
    [`${windows}.zip`]: zipSync({ [windows]: { 'node.exe': Buffer.from('win32'), LICENSE: Buffer.from('MIT') } }),
  };
  files['SHASUMS256.txt'] = Object.entries(files)
    .map(([name, bytes]) => `${createHash('sha256').update(bytes).update(damage).digest('hex')}  ${name}\n`)
    .join('');
  const server = createServer(({ url }, reply) => reply.end(files[url.replace(`/${process.version}/`, '')]));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.stubEnv('NODEJS_ORG_MIRROR', `http://127.0.0.1:${server.address().port}`);
  vi.stubEnv('no_proxy', '127.0.0.1');
  onTestFinished(() => void (server.close(), vi.unstubAllEnvs()));
}

/** The Visual C++ libraries that the real runtime names. */
const IMPORTED = [
  ...new Set(
    readFileSync('node_modules/onnxruntime-node/bin/napi-v6/win32/x64/onnxruntime.dll', 'latin1')
      .match(/(MSVCP|VCRUNTIME|VCOMP|CONCRT)\d+\w*\.dll/g)
      .map((name) => name.toLowerCase()),
  ),
].toSorted();

/** Visual Studio's folder for one version of them, whose files hold only that version. */
function visualCppIn(root, version) {
  const folder = join(root, version, 'x64', 'Microsoft.VC143.CRT');
  mkdirSync(folder, { recursive: true });
  for (const name of IMPORTED) scratchFile(name, version, folder);
  return join(root, version);
}

test.skipIf(process.platform === 'win32')('the newest Visual C++ runtime is bundled, and never an old one', () => {
  const [programs, studio, app] = [scratch(), scratch(), scratch()];
  const copy = (arch = 'x64') => copyVisualCpp(arch, app, { 'ProgramFiles(x86)': programs });
  expect(copy).toThrow(/Found no Visual C\+\+ runtime.*VCToolsRedistDir/);
  const installer = join(programs, 'Microsoft Visual Studio', 'Installer');
  mkdirSync(installer, { recursive: true });
  chmodSync(scratchFile('vswhere.exe', `#!/bin/sh\necho '${studio}'`, installer), 0o755);
  const versions = join(studio, 'VC', 'Redist', 'MSVC');
  for (const version of ['14.9.1', 'v143']) visualCppIn(versions, version);
  expect(copy).toThrow('14.9.1; expected 14.44 or later');
  visualCppIn(versions, '14.50.1');
  copy();
  expect(readFileSync(join(app, 'msvcp140.dll'), 'utf8')).toBe('14.50.1');
  expect(() => copy('arm64')).toThrow(/arm64.*msvcp140\.dll, which is not there/);
});

function packedApp(electronPlatformName, arch) {
  const resources = scratch();
  const runtimes = join(resources, 'app/node_modules/onnxruntime-node/bin/napi-v6');
  for (const system of ['darwin/arm64', 'win32/x64', 'win32/arm64'])
    mkdirSync(join(runtimes, system), { recursive: true });
  vi.stubEnv('VCToolsRedistDir', visualCppIn(scratch(), '14.44.35112'));
  const done = afterPack({ packager: { getResourcesDir: () => resources }, electronPlatformName, arch });
  return { resources, runtimes, done };
}

test.each([
  ['darwin', 'arm64', 3],
  ['win32', 'x64', 1],
])('an app for %s %s gets its own runtime, and Node where the shell looks', async (platform, arch, index) => {
  await mirrorOfNode();
  const { resources, runtimes, done } = packedApp(platform, index);
  await done;
  const node = stockNode({ INTRAWEIGHT_NODE: 'another' }, resources, platform).replaceAll('\\', '/');
  expect(readFileSync(node, 'utf8')).toBe(platform);
  expect([readdirSync(runtimes), readdirSync(join(runtimes, platform))]).toEqual([[platform], [arch]]);
  expect(readdirSync(join(runtimes, platform, arch)).toSorted()).toEqual(platform === 'win32' ? IMPORTED : []);
});

test('a Node with the wrong checksum is not bundled', async () => {
  await mirrorOfNode('damage');
  const { resources, done } = packedApp('win32', 1);
  await expect(done).rejects.toThrow(/has the checksum \w+; expected/);
  expect(existsSync(join(resources, 'node'))).toBe(false);
});
