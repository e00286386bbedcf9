import { cpus } from 'node:os';
import type { InferenceSession, Tensor } from 'onnxruntime-node';
import { pinnedVersion } from '../common/package';
import type { OnnxGraph } from './onnx';

export interface Feed {
  shape: readonly number[];
  data: Float32Array | Int32Array | BigInt64Array;
}

export type Feeds = Record<string, Feed>;

/** What computes the answers. Results are exact only within one of these, so caches are keyed by all of it. */
export interface RuntimeInfo {
  provider: 'cpu';
  onnxruntime: string;
  processor: string;
  /** Raise it with any change to the engine that can change a token. */
  engine: number;
}

export const runtimeInfo = (): RuntimeInfo => ({
  provider: 'cpu',
  onnxruntime: pinnedVersion('onnxruntime-node'),
  processor: `${process.arch} ${cpus()[0]?.model.trim() ?? 'unknown'}`,
  engine: 1,
});

type Runtime = typeof import('onnxruntime-node');

let runtime: Promise<Runtime> | undefined;

/** Loaded late, so that only processes which run a model load the native library, and only with telemetry off. */
export function loadRuntime(): Promise<Runtime> {
  process.env.ORT_DISABLE_TELEMETRY = '1';
  return (runtime ??= import('onnxruntime-node'));
}

/** One compiled graph. `run` blocks the event loop while it computes. */
export class Session {
  private constructor(
    private readonly ort: Runtime,
    private readonly session: InferenceSession,
  ) {}

  static async create(graph: OnnxGraph): Promise<Session> {
    const ort = await loadRuntime();
    const session = await ort.InferenceSession.create(graph.serialize(), {
      executionProviders: ['cpu'],
      logSeverityLevel: 3,
      // 0 is one for each core. The number changes the speed, and no result.
      intraOpNumThreads: Number(process.env.INTRAWEIGHT_THREADS) || 0,
      // Each session would keep an arena of its own, and each thread pool would spin while the next session works.
      enableCpuMemArena: false,
      enableMemPattern: false,
      extra: {
        'session.force_spinning_stop': '1',
        // The fusion would undo the transposes that keep attention's order of summation fixed.
        'optimization.disable_specified_optimizers': 'MatmulTransposeFusion',
        ...(graph.folder && { 'session.model_external_initializers_file_folder_path': graph.folder }),
      },
    });
    return new Session(ort, session);
  }

  async run<Name extends string>(feeds: Feeds, outputs: readonly Name[]): Promise<Record<Name, Float32Array>> {
    const inputs = Object.entries(feeds).map(([name, { shape, data }]): [string, Tensor] => {
      const type = data instanceof Float32Array ? 'float32' : data instanceof Int32Array ? 'int32' : 'int64';
      return [name, new this.ort.Tensor(type, data, shape)];
    });
    const results = await this.session.run(Object.fromEntries(inputs), outputs);
    return Object.fromEntries(outputs.map((name) => [name, results[name]!.data])) as Record<Name, Float32Array>;
  }

  release(): Promise<void> {
    return this.session.release();
  }
}
