// The index tensors that drive attention in one step. `compute/lower-attention.ts` has the graph that reads them.
import { largest } from '../common/lists';
import { cachePlace, type Execution } from '../compute/execution';
import type { Feeds } from '../compute/runtime';
import type { AttentionSpec, Dimensions } from '../model/architectures/types';
import type { KvCache } from './kv-cache';

/** New tokens of one sequence. They are neighbouring rows of the packed input, in the order of the parts. */
export interface Part {
  /** The position of the first new token. */
  first: number;
  count: number;
  /** The cache slot of every position so far, the new ones included. */
  slots: readonly number[];
}

/** The tokens that go through the layers together. A part starts at `row` among them. */
export interface Step<S> {
  tokens: number[];
  parts: (Part & { sequence: S; row: number })[];
}

export const paddedLength = (keys: number): number => Math.ceil(keys / 16) * 16;

/** Every part is padded to the longest, so one that is far longer than the others is cut up. */
function evened(parts: readonly Part[]): Part[] {
  const most = Math.max(8, Math.ceil((1.4 * parts.reduce((sum, { count }) => sum + count, 0)) / parts.length));
  return parts.flatMap(({ first, count, slots }) =>
    Array.from({ length: Math.ceil(count / most) }, (_, i) => ({
      first: first + i * most,
      count: Math.min(most, count - i * most),
      slots,
    })),
  );
}

function known<K, V>(all: Map<K, V>, key: K, make: () => V): V {
  if (!all.has(key)) all.set(key, make());
  return all.get(key)!;
}

/** How the heads of some layers find their queries and keys in a step. */
interface Layout {
  indices: Feeds;
  /** The slots of the cache that the step must be fed: so many first ones, or these in this order. */
  cachedRows: number | readonly number[];
}

/** What attention is fed in one step. Layers of the same sizes share it. */
export class AttentionPlan {
  /** The cache slot of each packed token. */
  readonly slots: number[];
  readonly parts: readonly Part[];
  /** The most new tokens, and the padded number of keys, in any part. */
  private readonly queries: number;
  private readonly keys: number;
  /** Each packed token's part, and its place among that part's. */
  private readonly places: { part: number; query: number }[];
  private readonly layouts = new Map<string, Layout>();
  private readonly rotations = new Map<Float32Array, Feeds>();
  private readonly masks = new Map<string, Feeds>();

  /** In a backward pass every token is in the cache, and no part may be cut up or read another's tokens. */
  constructor(
    whole: readonly Part[],
    readonly dimensions: Dimensions,
    private readonly execution: Execution,
    private readonly isBackward = false,
  ) {
    const parts = (this.parts = isBackward ? whole : evened(whole));
    this.slots = parts.flatMap(({ first, count, slots }) => slots.slice(first, first + count));
    this.places = parts.flatMap(({ count }, part) => Array.from({ length: count }, (_, query) => ({ part, query })));
    this.queries = Math.max(...parts.map(({ count }) => count));
    this.keys = paddedLength(Math.max(...parts.map(({ first, count }) => first + count)));
  }

  patternShape(layer: number): readonly number[] {
    const { heads, kvHeads } = this.dimensions.byLayer[layer]!;
    return [this.parts.length, kvHeads, (heads / kvHeads) * this.queries, this.keys];
  }

  /** Where in a layer's pattern the weights of one head of a packed token start. They are by the position of the key. */
  patternAt(layer: number, token: number, head: number): number {
    const { part, query } = this.places[token]!;
    return ((part * this.dimensions.byLayer[layer]!.heads + head) * this.queries + query) * this.keys;
  }

  /** All that a layer's attention needs, with its part of the cache. */
  feeds(layer: number, spec: AttentionSpec, cache: KvCache): Feeds {
    const { heads, kvHeads, headDim, keysFrom } = this.dimensions.byLayer[layer]!;
    const isCached = this.isBackward || keysFrom !== undefined;
    const { frequencies, window } = spec;
    const { indices, cachedRows } = known(this.layouts, `${heads} ${kvHeads} ${isCached}`, () =>
      this.layout(heads, kvHeads, isCached),
    );
    return {
      ...indices,
      ...(frequencies && known(this.rotations, frequencies, () => this.rotation(spec, headDim))),
      ...known(this.masks, `${window} ${heads / kvHeads}`, () => this.mask(window, heads / kvHeads)),
      ...cache.feeds(keysFrom ?? layer, cachedRows),
    };
  }

  /** With `isCached`, the step's own tokens are in the cache already. */
  private layout(heads: number, kvHeads: number, isCached: boolean): Layout {
    const [{ parts, queries, keys }, tokens, place] = [this, this.slots.length, cachePlace(this.execution)];
    const rows = (heads / kvHeads) * queries;
    // A prefix that several parts share is computed by one of them, perhaps in this very step.
    const fresh = isCached || place === 'device' ? [] : this.slots;
    const read = new Set([0, ...parts.flatMap(({ first, count, slots }) => slots.slice(0, first + count))]);
    for (const slot of fresh) read.delete(slot);
    // The graph copies what it is fed, so the CPU too is better off with a few rows than with a pool that is mostly idle.
    const span = largest([...read]) + 1;
    const sent = place === 'sent' || (fresh.length > 0 && 2 * read.size < span) ? [...read] : undefined;
    const poolRows = new Map(sent?.map((slot, row) => [slot, row]));
    fresh.forEach((slot, row) => poolRows.set(slot, (sent?.length ?? span) + row));
    const queryIndex = new Int32Array(parts.length * heads * queries);
    const isReal = new Float32Array(parts.length * rows);
    const keyIndex = new Int32Array(parts.length * kvHeads * keys);
    const resultIndex = new Int32Array(tokens * heads);
    const newestIndex = new Int32Array(tokens * kvHeads);
    let row = 0;
    parts.forEach(({ first, count, slots }, part) => {
      for (let i = 0; i < count; i++, row++) {
        for (let head = 0; head < heads; head++) {
          const at = (part * heads + head) * queries + i;
          queryIndex[at] = row * heads + head;
          resultIndex[row * heads + head] = at;
          isReal[part * rows + ((head * queries + i) % rows)] = 1;
        }
        for (let head = 0; head < kvHeads; head++)
          newestIndex[row * kvHeads + head] = (part * kvHeads + head) * keys + first + i;
      }
      for (let position = 0; position < first + count; position++) {
        const pooled = poolRows.get(slots[position]!) ?? slots[position]!;
        for (let head = 0; head < kvHeads; head++)
          keyIndex[(part * kvHeads + head) * keys + position] = pooled * kvHeads + head;
      }
    });
    const poolPlace = (i: number): bigint => BigInt(this.slots[Math.floor(i / kvHeads)]! * kvHeads + (i % kvHeads));
    const indices = {
      query_index: { shape: [parts.length, kvHeads, rows], data: queryIndex },
      key_index: { shape: [parts.length, kvHeads, keys], data: keyIndex },
      result_index: { shape: [tokens, heads], data: resultIndex },
      newest_index: { shape: [tokens, kvHeads], data: newestIndex },
      is_real: { shape: [parts.length, 1, rows, 1], data: isReal },
      ...(place === 'device' && {
        pool_place: {
          shape: [tokens * kvHeads, 1],
          data: BigInt64Array.from({ length: tokens * kvHeads }, (_, i) => poolPlace(i)),
        },
      }),
    };
    return { indices, cachedRows: sent ?? span };
  }

  private rotation({ frequencies, amplitude = 1 }: AttentionSpec, headDim: number): Feeds {
    const half = frequencies!.length;
    const shape = [this.slots.length, 1, headDim];
    const cos = new Float32Array(this.slots.length * headDim).fill(1);
    const sin = new Float32Array(cos.length);
    let at = 0;
    for (const { first, count } of this.parts) {
      for (let position = first; position < first + count; position++, at += headDim) {
        for (let j = 0; j < half; j++) {
          const angle = Math.fround(position * frequencies![j]!);
          cos[at + j] = cos[at + half + j] = amplitude * Math.cos(angle);
          sin[at + j] = -(sin[at + half + j] = amplitude * Math.sin(angle));
        }
      }
    }
    return { cos: { shape, data: cos }, sin: { shape, data: sin } };
  }

  private mask(window: number, group: number): Feeds {
    const rows = group * this.queries;
    const data = new Float32Array(this.parts.length * rows * this.keys).fill(-Infinity);
    this.parts.forEach(({ first, count }, part) => {
      for (let row = 0; row < rows; row++) {
        // A padding row sees what the last real one sees, so that its softmax stays finite.
        const position = first + Math.min(row % this.queries, count - 1);
        const start = (part * rows + row) * this.keys;
        data.fill(0, start + Math.max(0, position + 1 - window), start + position + 1);
      }
    });
    return { mask: { shape: [this.parts.length, 1, rows, this.keys], data } };
  }
}
