// electron-builder's hook, run before signing: adds what the host needs, and drops other systems' ONNX Runtime.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fetchNode } from './fetch-node.js';
import { copyVisualCpp } from './visual-cpp.js';

/** In the order of electron-builder's `Arch`. */
const ARCHES = ['ia32', 'x64', 'armv7l', 'arm64', 'universal'];

function keepOnly(folder, kept) {
  for (const name of readdirSync(folder)) if (name !== kept) rmSync(join(folder, name), { recursive: true });
}

export default async function afterPack({ packager, appOutDir, electronPlatformName: platform, arch: index }) {
  const arch = ARCHES[index];
  const resources = packager.getResourcesDir(appOutDir);
  const runtimes = join(resources, 'app', 'node_modules', 'onnxruntime-node', 'bin', 'napi-v6');
  if (!existsSync(join(runtimes, platform, arch)))
    throw new Error(`ONNX Runtime has no build for ${platform} ${arch}.`);
  keepOnly(runtimes, platform);
  keepOnly(join(runtimes, platform), arch);
  if (platform === 'win32') copyVisualCpp(arch, join(runtimes, platform, arch));
  await fetchNode(platform, arch, join(resources, 'node'));
}
