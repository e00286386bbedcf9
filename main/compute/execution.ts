// Where a model runs, and in how much memory.
import { totalmem } from 'node:os';
import { UserError } from '../common/errors';
import { formatBytes } from '../common/text';

export const PROVIDERS = ['cpu', 'webgpu', 'cuda', 'dml', 'coreml'] as const;

export type Provider = (typeof PROVIDERS)[number];

export interface Execution {
  provider: Provider;
  /** Weights stay in the checkpoint's file, and are widened to FP32 a tile at a time at each use. */
  lowMemory?: boolean;
  /** Tells one GPU and driver from another, since their answers may differ. */
  gpu?: string;
}

export const ON_CPU: Execution = { provider: 'cpu' };

/**
 * Where attention finds the keys and values of earlier tokens. The CPU reads the host's pool in place. Node's binding lets
 * only WebGPU keep an output on the device, so the others are sent, at each step, the rows that the step reads.
 */
export const cachePlace = ({ provider }: Execution): 'host' | 'device' | 'sent' =>
  provider === 'cpu' ? 'host' : provider === 'webgpu' ? 'device' : 'sent';

/** The share of the machine that one model process may take. */
const SHARE = 0.75;

/** The machine's or the container's memory, unless `INTRAWEIGHT_MEMORY_GB` says otherwise. */
export function machineMemory(env: NodeJS.ProcessEnv = process.env): number {
  const given = env.INTRAWEIGHT_MEMORY_GB?.trim();
  if (!given) return Math.min(totalmem(), process.constrainedMemory() || Infinity);
  if (Number(given) > 0) return 1e9 * Number(given);
  throw new UserError(`INTRAWEIGHT_MEMORY_GB is ${JSON.stringify(given)}; expected a number of gigabytes, such as 16.`);
}

/**
 * What one process may hold besides the weights: the keys and values of a batch, the pristine model's activations, and what
 * a gradient keeps so as not to compute or build it again.
 */
export function cacheBytes(parameters: number, lowMemory = false): Record<'keys' | 'activations' | 'gradient', number> {
  const within = (share: number, most: number): number => Math.max(16e6, Math.min(share * 4 * parameters, most));
  return lowMemory
    ? { keys: within(0.1, 0.5e9), activations: within(0.02, 0.25e9), gradient: 0 }
    : { keys: within(0.115, 1.5e9), activations: within(0.23, 1e9), gradient: within(0.22, 2e9) };
}

/** Bytes that one process takes at most: the weights, its caches, edited layers and room to work. */
export function memoryFor(parameters: number, lowMemory = false, storedBytes = 2 * parameters): number {
  const { keys, activations } = cacheBytes(parameters, lowMemory);
  return (lowMemory ? storedBytes : 1.15 * 4 * parameters) + keys + activations + 300e6;
}

export const fitsInMemory = (bytes: number, memory = machineMemory()): boolean => bytes <= SHARE * memory;

/** Whether a model fits whole, only in the low-memory mode, or not at all. */
export function fitOf(parameters: number, storedBytes?: number, memory = machineMemory()): 'whole' | 'low' | 'none' {
  if (fitsInMemory(memoryFor(parameters), memory)) return 'whole';
  return memoryFor(parameters, true, storedBytes) <= memory ? 'low' : 'none';
}

/** Whether a model needs the low-memory mode. It throws when even that would not fit. */
export function needsLowMemory(parameters: number, storedBytes: number, memory = machineMemory()): boolean {
  const fit = fitOf(parameters, storedBytes, memory);
  if (fit !== 'none') return fit === 'low';
  const [usual, low] = [memoryFor(parameters), memoryFor(parameters, true, storedBytes)];
  throw new UserError(
    `This model needs about ${formatBytes(usual)} of memory, or ${formatBytes(low)} in the low-memory mode, and this machine has ${formatBytes(memory)}. Choose a smaller model.`,
  );
}
