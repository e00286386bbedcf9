// Chooses the device that a model runs on, and whether in the low-memory mode.
import { existsSync, readdirSync } from 'node:fs';
import { isAbort, messageOf, UserError } from '../../common/errors';
import { clip, formatNumber, oneLine } from '../../common/text';
import type { Work } from '../../common/work';
import { cudaLinks, cudaObstacle, hasCudaLibraries } from '../../compute/cuda';
import { type Execution, needsLowMemory, type Provider } from '../../compute/execution';
import { locationOf, type OpenModel } from '../../model/open';
import { Child } from './rpc';
import type { TargetHandlers } from './target-main';

/** Far above FP32's rounding, and far below what a wrong kernel or half precision gives. */
const MAX_ERROR = 2e-4;
/** An adapter that is so much slower than the CPU is software, or not worth having. */
const MAX_SLOWDOWN = 2;
const CHECK_TIMEOUT_MS = 120_000;

export interface Placement {
  device?: Provider | 'auto';
  lowMemory?: boolean;
}

type Comparison = Awaited<ReturnType<TargetHandlers['compareWithCpu']>>;

/** What `auto` tries, in order. Core ML is left out, since it recompiles for each shape of batch. */
export function hardwareCandidates(): Provider[] {
  if (process.platform === 'win32') return ['webgpu', 'dml'];
  if (process.platform === 'darwin') return ['webgpu'];
  const nvidia = existsSync('/dev/nvidiactl') || existsSync('/dev/dxg');
  const renders = existsSync('/dev/dri') && readdirSync('/dev/dri').some((name) => name.startsWith('renderD'));
  return [
    ...(nvidia && hasCudaLibraries() ? (['cuda'] as const) : []),
    ...(nvidia || renders ? (['webgpu'] as const) : []),
  ];
}

function obstacleTo(provider: Provider): string | undefined {
  if (provider === 'cuda')
    return (
      cudaObstacle() ??
      (hasCudaLibraries()
        ? cudaLinks()?.obstacle
        : 'its libraries are not installed. Run `intraweight doctor --install cuda`')
    );
  const home = { dml: ['win32', 'Windows'], coreml: ['darwin', 'macOS'] }[provider as string];
  return home && home[0] !== process.platform ? `it exists only on ${home[1]}` : undefined;
}

/** In a process of its own, since a driver's fault would end it. */
async function compareInChild(model: OpenModel, provider: Provider, { signal }: Work): Promise<Comparison> {
  const obstacle = obstacleTo(provider);
  if (obstacle) throw new Error(obstacle);
  const child = new Child<TargetHandlers>('target');
  const limit = AbortSignal.timeout(CHECK_TIMEOUT_MS);
  try {
    const location = { ...locationOf(model), execution: { provider } };
    return await child.call('compareWithCpu', location, { signal: signal ? AbortSignal.any([signal, limit]) : limit });
  } finally {
    await child.close();
  }
}

/** The model with its `execution`, or with an `obstacle` if it can't fit. A device that was asked for by name must work. */
export async function place(
  model: OpenModel,
  { device = 'auto', lowMemory = false }: Placement,
  work: Work = {},
  { candidates = hardwareCandidates, compare = compareInChild } = {},
): Promise<OpenModel> {
  const { parameters, storedBytes, obstacle } = model.checkpoint;
  if (obstacle) return model;
  const isNamed = device !== 'auto' && device !== 'cpu';
  if (isNamed && lowMemory)
    throw new UserError(`The low-memory mode is for the CPU, and the device is ${device}. Choose one of the two.`);
  let [isTight, refusal]: [boolean, string?] = [true];
  try {
    isTight = needsLowMemory(parameters, storedBytes) || lowMemory;
  } catch (error) {
    refusal = messageOf(error);
  }

  const passedOver: string[] = [];
  for (const provider of isNamed ? [device] : device === 'auto' && !lowMemory ? candidates() : []) {
    // Only CUDA is sure to have memory of its own.
    if (!isNamed && isTight && provider !== 'cuda') {
      passedOver.push(
        `${provider} was not tried, since it may share this machine's memory, which is too small. Name it to try it.`,
      );
      continue;
    }
    work.onProgress?.({ label: `Checking ${provider} against the CPU` });
    try {
      const { error, slowdown, fingerprint } = await compare(model, provider, work);
      if (!(error <= MAX_ERROR))
        throw new Error(
          `its results differ from the CPU's by ${formatNumber(error, 2)}, and the limit is ${MAX_ERROR}`,
        );
      if (!isNamed && slowdown > MAX_SLOWDOWN)
        throw new Error(`it is ${formatNumber(slowdown, 2)} times slower than the CPU`);
      return { ...model, execution: { provider, gpu: fingerprint }, passedOver };
    } catch (error) {
      if (isAbort(error)) throw error;
      const reason = `${provider} can't be used: ${clip(oneLine(messageOf(error)), 300).replace(/\.?( Try the device cpu\.)?$/, '')}.`;
      if (isNamed) throw new UserError(`${reason} Choose another device, such as cpu.`);
      passedOver.push(reason);
    }
  }
  if (refusal) return { ...model, obstacle: refusal, passedOver };
  const execution: Execution = { provider: 'cpu', ...(isTight && { lowMemory: true }) };
  return { ...model, execution, passedOver };
}
