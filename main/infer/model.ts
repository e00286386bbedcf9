import { UserError } from '../common/errors';
import type { Work } from '../common/work';
import { collectGarbage } from '../compute/discard';
import { cacheBytes, type Execution, ON_CPU } from '../compute/execution';
import { Graph } from '../compute/graph';
import { OnnxSession } from '../compute/runtime';
import type { Unit } from '../compute/unit';
import type { Checkpoint } from '../model/checkpoint';
import { Weights } from '../tensor/weights';
import { DeviceKvCache, HostKvCache, keepsCacheOnDevice, type KvCache } from './kv-cache';
import { Variant } from './variant';

/** So large a share of the layers may be loaded twice, pristine and edited. Beyond it, one makes way for the other. */
const SPARE_LAYERS = 1 / 32;

/** Owns the sessions of a checkpoint: the pristine ones, and those of the edited variants in use or last used. */
export class Model {
  readonly base: Variant;
  private readonly sessions = new Map<string, { layer?: number; session: Promise<OnnxSession> }>();
  private readonly inUse: Variant[] = [];
  private lastEdited: Variant | undefined;
  /** Kept for the next batch, so that memory doesn't wait for the garbage collector. */
  private spareCache: KvCache | undefined;

  constructor(
    readonly checkpoint: Checkpoint,
    readonly execution: Execution = ON_CPU,
  ) {
    if (checkpoint.obstacle) throw new UserError(checkpoint.obstacle);
    this.base = this.variant(new Weights(checkpoint));
  }

  /** `weights` must not change afterwards. Sessions are built when first needed. */
  variant(weights: Weights): Variant {
    return new Variant(this.checkpoint, weights, {
      execution: this.execution,
      sessionOf: (unit) => this.sessionOf(unit, weights),
      withCache: (job) => this.withCache(job),
    });
  }

  /** Builds the pristine sessions ahead of need. */
  async load({ signal, onProgress }: Work = {}): Promise<void> {
    const { units, resources } = this.base;
    for (const [done, unit] of units.entries()) {
      signal?.throwIfAborted();
      onProgress?.({ label: 'Loading the model', done, total: units.length });
      await resources.sessionOf(unit);
    }
  }

  /** Keeps a variant's sessions alive while `job` runs. */
  async use<T>(variant: Variant, job: (variant: Variant) => Promise<T>): Promise<T> {
    this.checkpoint.checkUnchanged();
    this.inUse.push(variant);
    if (variant !== this.base) this.lastEdited = variant;
    try {
      await this.release(this.unusedBy([this.base, this.lastEdited ?? this.base, ...this.inUse]));
      return await job(variant);
    } finally {
      this.inUse.splice(this.inUse.indexOf(variant), 1);
    }
  }

  close(): Promise<void> {
    return this.release([...this.sessions.keys()]);
  }

  private async withCache<T>(job: (cache: KvCache) => Promise<T>): Promise<T> {
    const Cache = keepsCacheOnDevice(this.execution) ? DeviceKvCache : HostKvCache;
    const { architecture, parameters } = this.checkpoint;
    const cache =
      this.spareCache ?? new Cache(architecture.dimensions, cacheBytes(parameters, this.execution.lowMemory).keys);
    this.spareCache = undefined;
    try {
      return await job(cache);
    } finally {
      cache.reset();
      this.spareCache = cache;
    }
  }

  private unusedBy(variants: readonly Variant[]): string[] {
    const kept = new Set(variants.flatMap(({ units }) => units.map(({ key }) => key)));
    return [...this.sessions.keys()].filter((key) => !kept.has(key));
  }

  private async release(keys: readonly string[]): Promise<void> {
    const dropped = keys.map((key) => this.sessions.get(key)!);
    for (const key of keys) this.sessions.delete(key);
    for (const { session } of dropped) await (await session.catch(() => undefined))?.release();
  }

  private sessionOf(unit: Unit, weights: Weights): Promise<OnnxSession> {
    const { key, layer } = unit;
    if (!this.sessions.has(key)) {
      const session = this.build(unit, weights);
      this.sessions.set(key, { layer, session });
      session.catch(() => this.sessions.delete(key));
    }
    return this.sessions.get(key)!.session;
  }

  private async build(unit: Unit, weights: Weights): Promise<OnnxSession> {
    const loaded = [...this.sessions.values()].flatMap(({ layer }) => layer ?? []);
    if (loaded.length - new Set(loaded).size >= Math.ceil(SPARE_LAYERS * this.base.dimensions.layers))
      await this.release(
        this.unusedBy(this.inUse).filter(
          (key) => unit.layer !== undefined && this.sessions.get(key)!.layer === unit.layer,
        ),
      );
    this.checkpoint.checkUnchanged();
    collectGarbage();
    const graph = new Graph(this.checkpoint, weights, this.execution);
    unit.build(graph);
    return OnnxSession.create(graph, this.execution);
  }
}
