import { createHash } from 'node:crypto';
import { UserError } from '../common/errors';
import type { Work } from '../common/work';
import { allFinite, type NdArray } from '../tensor/array';
import { decode } from '../tensor/dtype';
import { runsOf, type TensorInfo, Weights } from '../tensor/weights';
import { CAPTURE_KINDS, type CaptureKind, type Dimensions } from './architectures/types';
import { attentionIn, AttentionPlan } from './attention';
import type { Step } from './batch';
import type { Checkpoint } from './checkpoint';
import { Graph } from './graph';
import type { KvCache } from './kv-cache';
import type { Value } from './onnx';
import { Session } from './runtime';

const HEAD_SHARD_ROWS = 8192;

export class NonFiniteError extends UserError {
  constructor(place: string) {
    super(`These weights make the activations non-finite in ${place}, so the model has no answer. Use a smaller edit.`);
  }
}

/** Awaited between layers. It throws to cancel, and may hold back work that should yield to other work. */
export type Pause = () => void | Promise<void>;

export type LayerOutput = CaptureKind | 'pattern';

export interface Observer {
  /** The last layer to run. */
  lastLayer: number;
  wants(layer: number): readonly LayerOutput[];
  sees(layer: number, outputs: Record<LayerOutput, Float32Array>, plan: AttentionPlan): void;
}

/** One session. Its key names the weights inside it, so variants share every unit that their edits leave alone. */
interface Unit {
  key: string;
  build(g: Graph): void;
}

/** The model under one set of weights. */
export class Variant {
  readonly dimensions: Dimensions;
  private readonly layers: Unit[];
  private readonly norm: Unit;
  /** Pristine shards of the output matrix, then its edited rows, whose logits overwrite theirs. */
  private readonly head: (Unit & { rows: number[] })[] = [];

  constructor(
    readonly checkpoint: Checkpoint,
    private readonly weights: Weights,
    private readonly sessionOf: (unit: Unit, weights: Weights) => Promise<Session>,
  ) {
    const { architecture } = checkpoint;
    const dimensions = (this.dimensions = architecture.dimensions);
    const input = (g: Graph): Value => g.input('x', 'F32', ['tokens', dimensions.hidden]);

    this.layers = Array.from({ length: dimensions.layers }, (_, layer) => ({
      key: `layer ${layer} ${this.digestUnder(architecture.layerPrefix(layer))}`,
      build(g) {
        const outputs = architecture.block(g, layer, input(g), attentionIn(g, dimensions));
        for (const kind of CAPTURE_KINDS) g.output(kind, outputs[kind]);
      },
    }));
    this.norm = {
      key: `norm ${this.digestUnder(architecture.finalGain)}`,
      build: (g) => g.output('y', architecture.finalNorm(g, input(g))),
    };

    const output = weights.tensor(architecture.output);
    const shard = (key: string, rows: number[], matrix: (g: Graph, shape: number[]) => Value): void => {
      const build = (g: Graph): void =>
        g.output('y', g.op('Gemm', [input(g), matrix(g, [rows.length, dimensions.hidden])], { transB: 1 }));
      this.head.push({ key: `head ${key}`, rows, build });
    };
    const edited = weights.touchedRows(output);
    const isEdited = new Set(edited);
    for (let first = 0; first < dimensions.vocab; first += HEAD_SHARD_ROWS) {
      const rows = Array.from({ length: Math.min(HEAD_SHARD_ROWS, dimensions.vocab - first) }, (_, i) => first + i);
      if (rows.every((row) => isEdited.has(row))) continue;
      shard(String(first), rows, (g, shape) => g.pristineRows(output, first, rows.length, shape));
    }
    for (let first = 0; first < edited.length; first += HEAD_SHARD_ROWS) {
      const rows = edited.slice(first, first + HEAD_SHARD_ROWS);
      const key = createHash('sha256').update(this.bytesOf(output, rows)).digest('hex');
      shard(key, rows, (g, shape) => g.stored(output, shape, this.bytesOf(output, rows)));
    }
  }

  get units(): Unit[] {
    return [...this.layers, this.norm, ...this.head];
  }

  /** Runs a step's tokens through the layers, filling the cache. Returns the last residual, [tokens, hidden]. */
  async forward(step: Step<unknown>, cache: KvCache, pause: Pause, observer?: Observer): Promise<Float32Array> {
    const { architecture } = this.checkpoint;
    const plan = new AttentionPlan(step.parts, this.dimensions);
    let x = this.embed(step.tokens);
    for (let layer = 0; layer <= (observer?.lastLayer ?? this.layers.length - 1); layer++) {
      await pause();
      const session = await this.sessionOf(this.layers[layer]!, this.weights);
      const outputs = await session.run(
        {
          x: { shape: [step.tokens.length, this.dimensions.hidden], data: x },
          ...plan.feeds(architecture.attention(layer)),
          ...cache.feeds(layer),
        },
        [...new Set(['residual', 'new_keys', 'new_values', ...(observer?.wants(layer) ?? [])] as const)],
      );
      x = outputs.residual;
      if (!allFinite(x)) throw new NonFiniteError(`layer ${layer}`);
      cache.store(layer, plan.slots, outputs.new_keys, outputs.new_values);
      observer?.sees(layer, outputs, plan);
    }
    return x;
  }

  /** The final norm and the output matrix: [n, hidden] → [n, vocab]. */
  async logits(residuals: Float32Array, pause: Pause): Promise<NdArray> {
    const { hidden, vocab } = this.dimensions;
    const count = residuals.length / hidden;
    const apply = async (unit: Unit, data: Float32Array): Promise<Float32Array> => {
      await pause();
      const session = await this.sessionOf(unit, this.weights);
      return (await session.run({ x: { shape: [count, hidden], data } }, ['y'])).y;
    };
    const states = await apply(this.norm, residuals);
    const logits = new Float32Array(count * vocab);
    for (const shard of this.head) {
      const { rows } = shard;
      const y = await apply(shard, states);
      for (let i = 0; i < count; i++) {
        for (let j = 0; j < rows.length; j++) logits[i * vocab + rows[j]!] = y[i * rows.length + j]!;
      }
    }
    if (!allFinite(logits)) throw new NonFiniteError('the output layer');
    return { shape: [count, vocab], data: logits };
  }

  /** Throws unless the model can read these tokens and `extra` more. */
  checkInput(tokens: readonly number[], extra = 0): void {
    const { context, vocab } = this.dimensions;
    if (tokens.length === 0) throw new UserError('A text is empty; the model needs at least one token.');
    if (tokens.length + extra > context) {
      const wanted = `${tokens.length} tokens${extra > 0 ? ` and ${extra} new ones` : ''}`;
      throw new UserError(`A text needs room for ${wanted}; this model's context is ${context}. Shorten it.`);
    }
    const stray = tokens.find((id) => id >= vocab);
    if (stray !== undefined)
      throw new UserError(`A text has token ${stray}, but the embedding has only ${vocab} rows.`);
  }

  private embed(tokens: readonly number[]): Float32Array {
    const table = this.weights.tensor(this.checkpoint.architecture.embedding);
    return decode(Buffer.concat(tokens.map((id) => this.weights.readRows(table, id, 1))), table.dtype);
  }

  private bytesOf(tensor: TensorInfo, rows: readonly number[]): Uint8Array {
    return Buffer.concat(
      [...runsOf(tensor, rows)].map(({ first, count }) => this.weights.readRows(tensor, first, count)),
    );
  }

  private digestUnder(prefix: string): string {
    const hash = createHash('sha256');
    for (const tensor of this.weights.touched.filter(({ name }) => name.startsWith(prefix))) {
      const rows = this.weights.touchedRows(tensor);
      hash.update(`${tensor.name} ${rows.join()};`).update(this.bytesOf(tensor, rows));
    }
    return hash.digest('hex');
  }
}

/** Owns the sessions of a checkpoint: the pristine ones, and those of the edited variants in use or last used. */
export class Model {
  readonly base: Variant;
  private readonly sessions = new Map<string, Promise<Session>>();
  private readonly inUse: Variant[] = [];
  private lastEdited: Variant | undefined;

  constructor(readonly checkpoint: Checkpoint) {
    this.base = this.variant(new Weights(checkpoint));
  }

  /** `weights` must not change afterwards. Sessions are built when first needed. */
  variant(weights: Weights): Variant {
    return new Variant(this.checkpoint, weights, (unit, current) => this.sessionOf(unit, current));
  }

  /** Builds the pristine sessions ahead of need. */
  async load({ signal, onProgress }: Work = {}): Promise<void> {
    const { units } = this.base;
    const pristine = new Weights(this.checkpoint);
    for (const [done, unit] of units.entries()) {
      signal?.throwIfAborted();
      onProgress?.({ label: 'Loading the model', done, total: units.length });
      await this.sessionOf(unit, pristine);
    }
  }

  /** Keeps a variant's sessions alive while `job` runs. */
  async use<T>(variant: Variant, job: (variant: Variant) => Promise<T>): Promise<T> {
    this.inUse.push(variant);
    if (variant !== this.base) this.lastEdited = variant;
    try {
      await this.releaseAllBut([this.base, this.lastEdited ?? this.base, ...this.inUse]);
      return await job(variant);
    } finally {
      this.inUse.splice(this.inUse.indexOf(variant), 1);
    }
  }

  close(): Promise<void> {
    return this.releaseAllBut([]);
  }

  private async releaseAllBut(variants: readonly Variant[]): Promise<void> {
    const kept = new Set(variants.flatMap(({ units }) => units.map(({ key }) => key)));
    const dropped = [...this.sessions].filter(([key]) => !kept.has(key));
    for (const [key] of dropped) this.sessions.delete(key);
    for (const [, session] of dropped) await (await session).release();
  }

  private sessionOf(unit: Unit, weights: Weights): Promise<Session> {
    let session = this.sessions.get(unit.key);
    if (!session) {
      const graph = new Graph(this.checkpoint, weights);
      unit.build(graph);
      this.sessions.set(unit.key, (session = Session.create(graph)));
      session.catch(() => this.sessions.delete(unit.key));
    }
    return session;
  }
}
