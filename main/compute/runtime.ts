import { cpus } from 'node:os';
import type { InferenceSession, Tensor } from 'onnxruntime-node';
import { ExecutionError, messageOf, UserError } from '../common/errors';
import { pinnedVersion } from '../common/package';
import { quote } from '../common/text';
import { type Execution, ON_CPU, type Provider } from './execution';
import type { OnnxGraph } from './onnx';
import { explainLoadFailure } from './system-needs';

const MAX_THREADS = 256;

/** 0 is one for each core. The number changes the speed, and no result. */
export function threadCount(given = process.env.INTRAWEIGHT_THREADS ?? ''): number {
  if (/^\d*$/.test(given.trim()) && Number(given) <= MAX_THREADS) return Number(given);
  throw new UserError(
    `INTRAWEIGHT_THREADS is ${quote(given)}; expected a whole number, and the limit is ${MAX_THREADS}. Unset it to use every core.`,
  );
}

export interface Feed {
  shape: readonly number[];
  data: Float32Array | Int32Array | BigInt64Array;
}

/** An output that stayed on the GPU. It can only be fed to a session or disposed of: reading it aborts the process. */
export type DeviceTensor = Pick<Tensor, 'dims' | 'dispose'>;

export type Feeds = Record<string, Feed | DeviceTensor>;

/** Those that were asked for, and under `held` those that stay on the device, asked for or not. */
export type Outputs<Name extends string> = Record<Name, Float32Array> & { held: Record<string, DeviceTensor> };

/** What computes the answers. Results are exact only within one of these, so caches are keyed by all of it. */
export interface RuntimeInfo {
  provider: Provider;
  onnxruntime: string;
  processor: string;
  /** Raise it with any change to the engine that can change a token. */
  engine: number;
  gpu?: string;
  low_memory?: true;
}

export const runtimeInfo = ({ provider, gpu, lowMemory }: Execution = ON_CPU): RuntimeInfo => ({
  provider,
  onnxruntime: pinnedVersion('onnxruntime-node'),
  processor: `${process.arch} ${cpus()[0]?.model.trim() ?? 'unknown'}`,
  engine: 2,
  ...(gpu && { gpu }),
  ...(lowMemory && { low_memory: true }),
});

type Runtime = typeof import('onnxruntime-node');

let runtime: Promise<Runtime> | undefined;

/** Loaded late, so that only processes which run a model load the native library, and only with telemetry off. */
export function loadRuntime(): Promise<Runtime> {
  process.env.ORT_DISABLE_TELEMETRY = '1';
  return (runtime ??= import('onnxruntime-node').catch((error: unknown) => Promise.reject(explainLoadFailure(error))));
}

/** A GPU fails for reasons of its own, such as too little memory, and the CPU is the way out. */
const explained = <T>(provider: Provider, result: Promise<T>): Promise<T> =>
  provider === 'cpu'
    ? result
    : result.catch((error: unknown) => {
        // The runtime's own words come after its file, function and failed condition.
        const cause = messageOf(error)
          .replace(/^[^]* was false\. /, '')
          .trim()
          .replace(/\.$/, '');
        const advice =
          /No supported adapters/.test(cause) && process.platform === 'linux'
            ? ". It needs libvulkan and the GPU's Vulkan driver"
            : '';
        throw new ExecutionError(`${cause}${advice}. Try the device cpu.`);
      });

/** One compiled graph. `run` blocks the event loop while it computes. */
export class OnnxSession {
  /**
   * Where outputs stay on the device, the binding keeps each output that was ever fetched, and a later run that doesn't
   * fetch it again fails on its old shape.
   */
  private readonly bound = new Set<string>();

  private constructor(
    private readonly ort: Runtime,
    private readonly session: InferenceSession,
    private readonly graph: Pick<OnnxGraph, 'inputs' | 'outputs' | 'onDevice'>,
    private readonly provider: Provider,
  ) {}

  static async create(
    graph: OnnxGraph,
    { provider, lowMemory }: Execution = ON_CPU,
    { optimises = true } = {},
  ): Promise<OnnxSession> {
    const ort = await loadRuntime();
    const session = ort.InferenceSession.create(graph.serialize(), {
      executionProviders: [provider],
      logSeverityLevel: 3,
      graphOptimizationLevel: optimises ? 'all' : 'disabled',
      intraOpNumThreads: threadCount(),
      // Each session would keep an arena of its own, and each thread pool would spin while the next session works.
      enableCpuMemArena: false,
      enableMemPattern: false,
      ...(graph.onDevice.length > 0 && {
        preferredOutputLocation: Object.fromEntries(graph.onDevice.map((name) => [name, 'gpu-buffer' as const])),
      }),
      extra: {
        'session.force_spinning_stop': '1',
        // The fusion would undo the transposes that keep attention's order of summation fixed.
        'optimization.disable_specified_optimizers': `MatmulTransposeFusion${lowMemory ? ';ConstantFolding' : ''}`,
        ...(lowMemory && { 'session.disable_prepacking': '1' }),
        ...(graph.folder && { 'session.model_external_initializers_file_folder_path': graph.folder }),
      },
    });
    const { inputs, outputs, onDevice } = graph;
    return new OnnxSession(ort, await explained(provider, session), { inputs, outputs, onDevice }, provider);
  }

  /** Two outputs may be one array. */
  async run<Name extends string>(feeds: Feeds, outputs: readonly Name[]): Promise<Outputs<Name>> {
    const { graph } = this;
    const inputs = [...graph.inputs].map(([name, idle]): [string, Tensor] => {
      const feed = (feeds[name] ?? idle)!;
      if (!('shape' in feed)) return [name, feed as Tensor];
      const { shape, data } = feed;
      const type = data instanceof Float32Array ? 'float32' : data instanceof Int32Array ? 'int32' : 'int64';
      return [name, new this.ort.Tensor(type, data, shape)];
    });
    const fetched = graph.onDevice.length > 0 ? this.bound : new Set<string>();
    for (const name of [...outputs, ...graph.onDevice]) fetched.add(graph.outputs.get(name)!);
    const results = await explained(this.provider, this.session.run(Object.fromEntries(inputs), [...fetched]));
    const arrays = outputs.map((name) => [name, results[graph.outputs.get(name)!]!.data]);
    return {
      ...(Object.fromEntries(arrays) as Record<Name, Float32Array>),
      held: Object.fromEntries(graph.onDevice.map((name) => [name, results[name]!])),
    };
  }

  release(): Promise<void> {
    return this.session.release();
  }
}
