import { sum } from '../common/lists';
import { rowWidthOf } from '../compute/delta-rule';
import type { DeviceTensor, Feeds } from '../compute/runtime';
import type { Dimensions, LayerSizes } from '../model/architectures/types';

type Fresh = 'new_keys' | 'new_values';

type LayerOutputs = Partial<Record<Fresh, Float32Array>> & { held: Record<string, DeviceTensor> };

/** How many numbers a layer keeps of a token, in each of its pools. */
function widthsOf(sizes: LayerSizes): number[] {
  const { kvHeads, headDim, keysFrom, recurrence } = sizes;
  if (recurrence) return [rowWidthOf({ ...sizes, recurrence })];
  return keysFrom === undefined ? [kvHeads * headDim, kvHeads * headDim] : [];
}

/** How many numbers all layers keep of a token. */
export const keptWidthOf = ({ byLayer }: Dimensions): number => sum(byLayer.flatMap(widthsOf));

/** What every layer keeps of a token, in numbered slots of one token each. Sequences with a common prefix share its slots. */
export abstract class KvCache {
  /** How many tokens a batch should hold at most. */
  readonly limit: number;
  /** Slot 0 stays zero. Padding reads it, and a mask can't hide a value that is not finite. */
  protected slots = 1;
  private free: number[] = [];
  /** In the host's memory, by layer. Each is [slots, width]. */
  private pools: Float32Array[][] = [];
  private room = 0;

  /** `onHost` has the widths of the pools that the host holds, by layer. */
  protected constructor(
    protected readonly dimensions: Dimensions,
    bytes: number,
    protected readonly onHost: readonly (readonly number[])[],
  ) {
    this.limit = Math.floor(bytes / (4 * keptWidthOf(dimensions)));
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

  /** A layer's keys and values, or a recurrent layer's rows. They are good until more slots are allocated. */
  poolsOf(layer: number): Float32Array[] {
    if (this.room >= this.slots) return this.pools[layer]!;
    // The system gives untouched pages no memory, so spare room is free.
    const room = (this.room = Math.max((this.limit < Infinity ? this.limit : 0) + 1024, Math.ceil(1.5 * this.slots)));
    const memory = new ArrayBuffer(4 * room * sum(this.onHost.flat()));
    let taken = 0;
    this.pools = this.onHost.map((widths, at) =>
      widths.map((width, i) => {
        const larger = new Float32Array(memory, taken, room * width);
        larger.set(this.pools[at]?.[i] ?? []);
        taken += larger.byteLength;
        return larger;
      }),
    );
    return this.pools[layer]!;
  }

  /** The outputs that `store` needs from a layer that has keys and values of its own. */
  abstract readonly outputs: readonly Fresh[];

  /** With so many first slots, or with these. A pool that stays on a device is fed whole. */
  abstract feeds(layer: number, rows: number | readonly number[]): Feeds;

  /** Keeps a step's new keys and values. `slots` has the slot of each. */
  abstract store(layer: number, slots: readonly number[], outputs: LayerOutputs): void;
}

export class HostKvCache extends KvCache {
  readonly outputs = ['new_keys', 'new_values'] as const;
  private gathered = new Float32Array();

  constructor(dimensions: Dimensions, bytes: number) {
    super(dimensions, bytes, dimensions.byLayer.map(widthsOf));
  }

  /** What it gives is good until the next call. */
  feeds(layer: number, rows: number | readonly number[]): Feeds {
    const [{ headDim }, width] = [this.dimensions.byLayer[layer]!, this.onHost[layer]![0]!];
    const length = (typeof rows === 'number' ? rows : rows.length) * width;
    if (typeof rows !== 'number' && this.gathered.length < 2 * length) this.gathered = new Float32Array(4 * length);
    const [cached_keys, cached_values] = this.poolsOf(layer).map((pool, which) => {
      if (typeof rows === 'number') return { shape: [length / headDim, headDim], data: pool.subarray(0, length) };
      const data = this.gathered.subarray(which * length, (which + 1) * length);
      rows.forEach((slot, i) => data.set(pool.subarray(slot * width, (slot + 1) * width), i * width));
      return { shape: [length / headDim, headDim], data };
    });
    return { cached_keys: cached_keys!, cached_values: cached_values! };
  }

  store(layer: number, slots: readonly number[], { new_keys, new_values }: LayerOutputs): void {
    const [pools, width] = [this.poolsOf(layer), this.onHost[layer]![0]!];
    [new_keys!, new_values!].forEach((fresh, which) =>
      slots.forEach((slot, row) => pools[which]!.set(fresh.subarray(row * width, (row + 1) * width), slot * width)),
    );
  }

  /** Copies out all that is kept of one token, layer after layer. */
  read(slot: number, into: Float32Array): void {
    this.eachRow(slot, (row, at) => into.set(row, at));
  }

  write(slot: number, from: Float32Array): void {
    this.eachRow(slot, (row, at) => row.set(from.subarray(at, at + row.length)));
  }

  private eachRow(slot: number, visit: (row: Float32Array, at: number) => void): void {
    let at = 0;
    this.onHost.forEach((widths, layer) =>
      widths.forEach((width, i) => {
        visit(this.poolsOf(layer)[i]!.subarray(slot * width, (slot + 1) * width), at);
        at += width;
      }),
    );
  }
}

/** Each layer returns its whole pools with the new rows in them, and they never leave the GPU. Recurrent layers keep theirs on the host. */
export class DeviceKvCache extends KvCache {
  readonly outputs = [];
  private held: Record<string, DeviceTensor>[] = [];

  constructor(dimensions: Dimensions, bytes: number) {
    super(
      dimensions,
      bytes,
      dimensions.byLayer.map((sizes) => (sizes.recurrence ? widthsOf(sizes) : [])),
    );
  }

  feeds(layer: number): Feeds {
    const { kvHeads, headDim } = this.dimensions.byLayer[layer]!;
    const zeros = { shape: [kvHeads, headDim], data: new Float32Array(kvHeads * headDim) };
    const { all_keys, all_values } = this.held[layer] ?? {};
    const rows = all_keys?.dims[0] ?? kvHeads;
    const more = rows < this.slots * kvHeads ? Math.ceil((this.slots * 1.5) / 64) * 64 * kvHeads - rows : 0;
    return {
      cached_keys: all_keys ?? zeros,
      cached_values: all_values ?? zeros,
      growth: { shape: [4], data: BigInt64Array.of(0n, 0n, BigInt(more), 0n) },
    };
  }

  store(layer: number, _: readonly number[], { held }: LayerOutputs): void {
    for (const tensor of Object.values(this.held[layer] ?? {})) tensor.dispose();
    this.held[layer] = held;
  }

  override reset(): void {
    super.reset();
    for (const tensor of this.held.flatMap((pools) => Object.values(pools))) tensor.dispose();
    this.held = [];
  }
}
