// The CUDA provider's libraries, which onnxruntime-node would fetch at install if its script weren't turned off.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { UserError } from '../common/errors';
import { clip, oneLine } from '../common/text';

const packageFolder = (): string => dirname(createRequire(import.meta.url).resolve('onnxruntime-node/package.json'));

export const cudaObstacle = (): string | undefined =>
  process.platform !== 'linux' || process.arch !== 'x64'
    ? `ONNX Runtime has CUDA for Node only on Linux x64, and this is ${process.platform} ${process.arch}. Use webgpu`
    : undefined;

const providerFile = (root: string, name: string): string =>
  join(root, 'bin', 'napi-v6', 'linux', 'x64', `libonnxruntime_providers_${name}.so`);

export const hasCudaLibraries = (root = packageFolder()): boolean =>
  ['cuda', 'shared'].every((name) => existsSync(providerFile(root, name)));

interface CudaLinks {
  /** Such as `CUDA 13`. */
  toolkit: string;
  /** Which of its libraries the system lacks, and what to do. */
  obstacle?: string;
}

/**
 * What the installed provider links to, or nothing if `ldd` can't tell. Only the file knows: the installer calls its
 * download `cuda12` whichever CUDA that was built for.
 */
export function cudaLinks(root = packageFolder()): CudaLinks | undefined {
  const { status, stdout } = spawnSync('ldd', [providerFile(root, 'cuda')], { encoding: 'utf8' });
  if (status !== 0) return undefined;
  const major = /\blib(?:cudart|cublas)\.so\.(\d+)/.exec(stdout)?.[1];
  const toolkit = major ? `CUDA ${major}` : 'CUDA';
  const missing = new Set(stdout.match(/\S+(?= => not found)/g));
  if (missing.size === 0) return { toolkit };
  const needed = missing.has('libcuda.so.1') ? `NVIDIA's driver and ${toolkit}` : toolkit;
  return {
    toolkit,
    obstacle: `its provider links to ${[...missing].join(', ')}, which can't be found. Install ${needed}, or add the libraries' folder to LD_LIBRARY_PATH`,
  };
}

/** Runs the package's own installer, which fetches them from NuGet. */
export async function installCuda(root = packageFolder(), proxy?: string): Promise<void> {
  const obstacle = cudaObstacle();
  if (obstacle) throw new UserError(`${obstacle}.`);
  const installer = spawn(process.execPath, [join(root, 'script', 'install.js')], {
    env: { ...process.env, ONNXRUNTIME_NODE_INSTALL: 'cuda12', ...(proxy && { GLOBAL_AGENT_HTTPS_PROXY: proxy }) },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let complaint = '';
  installer.stderr.on('data', (chunk: Buffer) => (complaint += chunk.toString()));
  const [code] = (await once(installer, 'close')) as [number | null];
  if (code === 0 && hasCudaLibraries(root)) return;
  const cause = clip(oneLine(/^\w*Error.*$/m.exec(complaint)?.[0] ?? `exit code ${code}`), 200);
  throw new UserError(
    `The CUDA libraries could not be installed (${cause}). Check that api.nuget.org can be reached, and that ${root} can be written to.`,
  );
}
