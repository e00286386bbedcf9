import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cudaLinks, cudaObstacle } from '../../main/compute/cuda';
import { explainLoadFailure } from '../../main/compute/system-needs';
import { expectRefusal } from '../support/cli';
import { fixture, scratch, scratchFile } from '../support/files';

const binding = (system) =>
  readFileSync(`node_modules/onnxruntime-node/bin/napi-v6/${system}/onnxruntime_binding.node`);

const explained = (platform, arch, release, code = 'ERR_DLOPEN_FAILED') =>
  explainLoadFailure(Object.assign(new Error('Not\r\nfound'), { code }), { platform, arch, release }).message;

test.each([
  ['win32', 'arm64', '10.0.26100', /\(Not.+found\).*Visual C\+\+.*vc_redist\.arm64\.exe/],
  ['darwin', 'arm64', '22.6.0', /This is macOS 13, and ONNX Runtime needs 14/],
  ['darwin', 'arm64', '23.0.0', /install Intraweight again/],
  ['darwin', 'x64', '24.0.0', /no build for darwin x64.*arm64 build of Node/],
  ['linux', 'x64', '6.8.0', /system library/],
])('a runtime that fails to load on %s %s %s says what to do', (platform, arch, release, advice) => {
  expect(explained(platform, arch, release)).toMatch(advice);
});

test("another error is not blamed on Windows' libraries", () => {
  expect(explained('win32', 'x64', '10', 'ENOMEM')).toBe('Not\r\nfound');
});

test("the explanation reaches the user from the model's process", async () => {
  const loader = scratchFile(
    'loader.cjs',
    "process.dlopen = () => { throw Object.assign(new Error('No module'), { code: 'ERR_DLOPEN_FAILED' }); };",
  );
  await expectRefusal(
    [
      'generate',
      '--model',
      fixture('tiny', 'llama'),
      '--device',
      'cpu',
      '--prompts',
      scratchFile('p.txt', 'a cube'),
      '--workspace',
      scratch(),
    ],
    /ONNX Runtime could not be loaded \(No module\)/,
    { NODE_OPTIONS: `--require ${JSON.stringify(loader)}` },
  );
});

test('the systems that we ask for are those that the binaries were built for', () => {
  // Mach-O's LC_BUILD_VERSION, of 32 bytes and for macOS, is followed by the oldest version.
  const mac = binding('darwin/arm64');
  const oldest = mac.readUInt16LE(mac.indexOf('320000002000000001000000', 0, 'hex') + 14);
  expect(readFileSync('electron-builder.yml', 'utf8')).toContain(`minimumSystemVersion: '${oldest}.0'`);
  // A PE file's header has the version of its linker.
  const windows = binding('win32/x64');
  const linker = windows
    .subarray(windows.readUInt32LE(0x3c) + 26)
    .subarray(0, 2)
    .join('.');
  expect(explained('win32', 'x64', '10')).toContain(`${linker} or later`);
});

test.skipIf(cudaObstacle())('the version of CUDA is read from what its provider links to', () => {
  const root = scratch();
  const folder = join(root, 'bin', 'napi-v6', 'linux', 'x64');
  mkdirSync(folder, { recursive: true });
  const linksOf = (bytes) => {
    writeFileSync(join(folder, 'libonnxruntime_providers_cuda.so'), bytes, 'latin1');
    return cudaLinks(root);
  };
  // A real library stands in for it, with one of the names that it links to replaced.
  const [library, name] = [binding('linux/x64').toString('latin1'), 'libonnxruntime.so.1'];
  const provider = library.replaceAll(name, 'libcudart.so.99'.padEnd(name.length, '\0'));
  expect(linksOf(provider).obstacle).toMatch(/links to libcudart\.so\.99, which can't be found\. Install CUDA 99,/);
  writeFileSync(
    join(folder, 'libcudart.so.99'),
    library.replaceAll(name, 'libm.so.6'.padEnd(name.length, '\0')),
    'latin1',
  );
  expect(linksOf(provider)).toEqual({ toolkit: 'CUDA 99' });
  expect(linksOf('cut short')).toBeUndefined();
});
