import type { Dimensions } from '../model/architectures/types';
import type { DeviceTensor, Feeds } from '../compute/runtime';

type LayerOutputs = Partial<Record<'new_keys' | 'new_values', Float32Array>> & {
  held: Record<string, DeviceTensor>;
};

/** Keys and values of every layer, in numbered slots of one token each. Sequences with a common prefix share its slots. */
export abstract class KvCache {
  /** The outputs that `store` needs from a layer. */
  abstract readonly outputs: readonly ('new_keys' | 'new_values')[];
  /** How many tokens a batch should hold at most. */
  readonly limit: number;
  protected readonly width: number;
  /** Slot 0 stays zero. Padding reads it, and a mask can't hide a value that is not finite. */
  protected slots = 1;
  private free: number[] = [];

  constructor(
    protected readonly dimensions: Dimensions,
    bytes: number,
  ) {
    this.width = dimensions.kvHeads * dimensions.headDim;
    this.limit = Math.floor(bytes / (8 * dimensions.layers * this.width));
  }

  get inUse(): number {
    return this.slots - 1 - this.free.length;
  }

  allocate(): number {
    return this.free.pop() ?? this.slots++;
  }

  release(slot: number): void {
    this.free.push(slot);
  }

  /** Empties it for another batch. */
  reset(): void {
    [this.slots, this.free] = [1, []];
  }

  /** With so many first slots, or with these. A pool that stays on a device is fed whole. */
  abstract feeds(layer: number, rows: number | readonly number[]): Feeds;

  /** Keeps a step's new rows. `slots` has the slot of each. */
  abstract store(layer: number, slots: readonly number[], outputs: LayerOutputs): void;
}

export class HostKvCache extends KvCache {
  readonly outputs = ['new_keys', 'new_values'] as const;
  /** Keys, then values, for each layer: [slots, kvHeads × headDim]. */
  private pools: Float32Array[] = [];
  private gathered = new Float32Array();

  /** What it gives is good until the next call. */
  feeds(layer: number, rows: number | readonly number[]): Feeds {
    const [{ headDim }, { width }] = [this.dimensions, this];
    const length = (typeof rows === 'number' ? rows : rows.length) * width;
    if (typeof rows !== 'number' && this.gathered.length < 2 * length) this.gathered = new Float32Array(4 * length);
    const [cached_keys, cached_values] = [0, 1].map((which) => {
      const pool = this.roomy()[2 * layer + which]!;
      if (typeof rows === 'number') return { shape: [length / headDim, headDim], data: pool.subarray(0, length) };
      const data = this.gathered.subarray(which * length, (which + 1) * length);
      rows.forEach((slot, i) => data.set(pool.subarray(slot * width, (slot + 1) * width), i * width));
      return { shape: [length / headDim, headDim], data };
    });
    return { cached_keys: cached_keys!, cached_values: cached_values! };
  }

  store(layer: number, slots: readonly number[], { new_keys, new_values }: LayerOutputs): void {
    [new_keys!, new_values!].forEach((fresh, which) => {
      const pool = this.pools[2 * layer + which]!;
      slots.forEach((slot, row) =>
        pool.set(fresh.subarray(row * this.width, (row + 1) * this.width), slot * this.width),
      );
    });
  }

  /** Copies one token's keys and values out, as [2 × layers, width]. */
  read(slot: number, into: Float32Array): void {
    this.pools.forEach((pool, i) =>
      into.set(pool.subarray(slot * this.width, (slot + 1) * this.width), i * this.width),
    );
  }

  write(slot: number, from: Float32Array): void {
    this.roomy().forEach((pool, i) => pool.set(from.subarray(i * this.width, (i + 1) * this.width), slot * this.width));
  }

  private roomy(): Float32Array[] {
    if ((this.pools[0]?.length ?? 0) >= this.slots * this.width) return this.pools;
    // The system gives untouched pages no memory, so spare room is free.
    const size = Math.max((this.limit < Infinity ? this.limit : 0) + 1024, Math.ceil(1.5 * this.slots)) * this.width;
    const count = 2 * this.dimensions.layers;
    const memory = new ArrayBuffer(4 * count * size);
    return (this.pools = Array.from({ length: count }, (_, i) => {
      const larger = new Float32Array(memory, 4 * i * size, size);
      larger.set(this.pools[i] ?? []);
      return larger;
    }));
  }
}

/** Each layer returns its whole pools with the new rows in them, and they never leave the GPU. */
export class DeviceKvCache extends KvCache {
  readonly outputs = [];
  private pools: Record<string, DeviceTensor>[] = [];

  feeds(layer: number): Feeds {
    const { kvHeads, headDim } = this.dimensions;
    const zeros = { shape: [kvHeads, headDim], data: new Float32Array(this.width) };
    const { all_keys, all_values } = this.pools[layer] ?? {};
    const rows = all_keys?.dims[0] ?? kvHeads;
    const more = rows < this.slots * kvHeads ? Math.ceil((this.slots * 1.5) / 64) * 64 * kvHeads - rows : 0;
    return {
      cached_keys: all_keys ?? zeros,
      cached_values: all_values ?? zeros,
      growth: { shape: [4], data: BigInt64Array.of(0n, 0n, BigInt(more), 0n) },
    };
  }

  store(layer: number, _: readonly number[], { held }: LayerOutputs): void {
    for (const tensor of Object.values(this.pools[layer] ?? {})) tensor.dispose();
    this.pools[layer] = held;
  }

  override reset(): void {
    super.reset();
    for (const tensor of this.pools.flatMap((held) => Object.values(held))) tensor.dispose();
    this.pools = [];
  }
}
