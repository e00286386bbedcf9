import { UserError } from '../common/errors';
import type { Work } from '../common/work';
import { cacheBytes, cachePlace, type Execution, ON_CPU } from '../compute/execution';
import { BackwardSessions, ForwardSessions } from '../compute/sessions';
import type { Unit } from '../compute/unit';
import type { Checkpoint } from '../model/checkpoint';
import { Weights } from '../tensor/weights';
import { baselinesOf } from './baseline';
import { DeviceKvCache, HostKvCache, type KvCache } from './kv-cache';
import { type Resources, Variant } from './variant';

/** So large a share of the layers may be loaded twice, pristine and edited. Beyond it, one makes way for the other. */
const SPARE_LAYERS = 1 / 32;

/** Owns the sessions of a checkpoint: the pristine ones, and those of the edited variants in use or last used. */
export class Model {
  readonly base: Variant;
  private readonly resources: Resources;
  private readonly inUse: Variant[] = [];
  private lastEdited: Variant | undefined;
  /** Kept for the next batch, so that memory doesn't wait for the garbage collector. */
  private spareCache: KvCache | undefined;

  constructor(
    readonly checkpoint: Checkpoint,
    readonly execution: Execution = ON_CPU,
  ) {
    if (checkpoint.obstacle) throw new UserError(checkpoint.obstacle);
    this.resources = {
      execution,
      forward: new ForwardSessions(checkpoint, execution, (unit) => this.makeRoom(unit)),
      backward: new BackwardSessions(checkpoint, execution),
      base: () => this.base,
      withCache: (job) => this.withCache(job),
      newCache: () => this.newCache(Infinity),
    };
    this.base = this.variant(new Weights(checkpoint));
  }

  /** `weights` must not change afterwards. Sessions are built when first needed. */
  variant(weights: Weights): Variant {
    return new Variant(this.checkpoint, weights, this.resources);
  }

  /** Builds the pristine sessions ahead of need. */
  async load({ signal, onProgress }: Work = {}): Promise<void> {
    const { units } = this.base;
    for (const [done, unit] of units.entries()) {
      signal?.throwIfAborted();
      onProgress?.({ label: 'Loading the model', done, total: units.length });
      await this.resources.forward.load(unit);
    }
  }

  /** Keeps a variant's sessions alive while `job` runs. */
  async use<T>(variant: Variant, job: (variant: Variant) => Promise<T>): Promise<T> {
    this.checkpoint.checkUnchanged();
    this.inUse.push(variant);
    if (variant.unadapted !== this.base) this.lastEdited = variant;
    try {
      await this.resources.forward.release(this.unusedBy([this.base, this.lastEdited ?? this.base, ...this.inUse]));
      return await job(variant);
    } finally {
      this.inUse.splice(this.inUse.indexOf(variant), 1);
    }
  }

  async close(): Promise<void> {
    await baselinesOf(this.resources).clear();
    await this.resources.forward.release(this.unusedBy([]));
  }

  private newCache(bytes: number): KvCache {
    const Cache = cachePlace(this.execution) === 'device' ? DeviceKvCache : HostKvCache;
    return new Cache(this.checkpoint.architecture.dimensions, bytes);
  }

  private async withCache<T>(job: (cache: KvCache) => Promise<T>): Promise<T> {
    const cache =
      this.spareCache ?? this.newCache(cacheBytes(this.checkpoint.parameters, this.execution.lowMemory).keys);
    this.spareCache = undefined;
    try {
      return await job(cache);
    } finally {
      cache.reset();
      this.spareCache = cache;
    }
  }

  private unusedBy(variants: readonly Variant[], layer?: number): string[] {
    const kept = new Set(variants.flatMap(({ units }) => units.map(({ key }) => key)));
    const loaded = this.resources.forward.loaded.filter((one) => layer === undefined || one.layer === layer);
    return loaded.map(({ key }) => key).filter((key) => !kept.has(key));
  }

  private async makeRoom({ layer }: Unit): Promise<void> {
    const loaded = this.resources.forward.loaded.flatMap((one) => one.layer ?? []);
    const isFull = loaded.length - new Set(loaded).size >= Math.ceil(SPARE_LAYERS * this.base.dimensions.layers);
    if (isFull && layer !== undefined) await this.resources.forward.release(this.unusedBy(this.inUse, layer));
    // A search has borrowed this layer's memory.
    if (layer !== undefined && !loaded.includes(layer))
      await this.resources.backward.release(({ isPacked }) => isPacked);
    this.checkpoint.checkUnchanged();
  }
}
