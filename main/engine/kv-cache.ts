import type { Dimensions } from './architectures/types';
import type { Feeds } from './runtime';

/** Keys and values of every layer, in numbered slots of one token each. Sequences with a common prefix share its slots. */
export class KvCache {
  private readonly width: number;
  private readonly free: number[] = [];
  private slots = 0;
  /** Keys, then values, for each layer: [slots × kvHeads, headDim]. */
  private readonly pools: Float32Array[];

  constructor(private readonly dimensions: Dimensions) {
    this.width = dimensions.kvHeads * dimensions.headDim;
    this.pools = Array.from({ length: 2 * dimensions.layers }, () => new Float32Array(0));
  }

  get bytesInUse(): number {
    return (this.slots - this.free.length) * this.pools.length * this.width * 4;
  }

  allocate(): number {
    return this.free.pop() ?? this.slots++;
  }

  release(slot: number): void {
    this.free.push(slot);
  }

  feeds(layer: number): Feeds {
    const [keys, values] = [2 * layer, 2 * layer + 1].map((index) => {
      if (this.pools[index]!.length < this.slots * this.width) {
        // The system gives untouched pages no memory, so spare room is free.
        const larger = new Float32Array(2 * this.slots * this.width);
        larger.set(this.pools[index]!);
        this.pools[index] = larger;
      }
      const data = this.pools[index]!;
      return { shape: [data.length / this.dimensions.headDim, this.dimensions.headDim], data };
    });
    return { cached_keys: keys!, cached_values: values! };
  }

  store(layer: number, slots: readonly number[], keys: Float32Array, values: Float32Array): void {
    [keys, values].forEach((fresh, which) => {
      const pool = this.pools[2 * layer + which]!;
      slots.forEach((slot, row) =>
        pool.set(fresh.subarray(row * this.width, (row + 1) * this.width), slot * this.width),
      );
    });
  }
}
