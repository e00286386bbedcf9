// Causal attention over packed tokens and a pooled KV cache: the graph, and the index tensors that drive it.
//
// A token's result must not depend on what else is in the batch, nor on whether it came by prefill or by decode.
// That holds bit for bit when keys are padded to a multiple of 16 and both products take a transposed left operand,
// which fixes the order of summation. It is kernel behaviour, not a promise, so the runtime is pinned and tested.
import type { Attend, AttentionSpec, Dimensions } from '../model/architectures/types';
import type { Execution } from '../compute/execution';
import type { Graph } from '../compute/graph';
import { keepsCacheOnDevice } from './kv-cache';
import type { Value } from '../compute/onnx';
import type { Feeds } from '../compute/runtime';

/** New tokens of one sequence. They are neighbouring rows of the packed input, in the order of the parts. */
export interface Part {
  /** The position of the first new token. */
  first: number;
  count: number;
  /** The cache slot of every position so far, the new ones included. */
  slots: readonly number[];
}

export const paddedLength = (keys: number): number => Math.ceil(keys / 16) * 16;

/** Outputs `new_keys` and `new_values` [tokens, kvHeads, headDim], and `pattern` [parts, heads, queries, keys]. */
export function attentionIn(g: Graph, { heads, kvHeads, headDim }: Dimensions): Attend {
  const cos = g.input('cos', 'F32', ['tokens', 1, headDim]);
  const sin = g.input('sin', 'F32', ['tokens', 1, headDim]); // its first half is negated
  const queryIndex = g.input('query_index', 'I32', ['parts', kvHeads, 'queries']);
  const keyIndex = g.input('key_index', 'I32', ['parts', kvHeads, 'keys']);
  const resultIndex = g.input('result_index', 'I32', ['tokens', heads]);
  const mask = g.input('mask', 'F32', ['parts', 1, 'queries', 'keys']);

  const pick = (x: Value, index: Value): Value => g.op('Gather', [g.reshape(x, -1, headDim), index]);
  const transpose = (x: Value): Value => g.op('Transpose', [x], { perm: [0, 1, 3, 2] });

  // RoPE turns element j together with element j + headDim / 2.
  const rotate = (x: Value): Value => {
    const swapped = g.op('Concat', [g.sliceLast(x, headDim / 2, headDim), g.sliceLast(x, 0, headDim / 2)], {
      axis: -1,
    });
    return g.add(g.multiply(x, cos), g.multiply(swapped, sin));
  };

  // Each part's history, this step's rows included: [parts, kvHeads, keys, headDim].
  const history = keepsCacheOnDevice(g.execution) ? historyOnDevice() : historyFromHost();

  /** The pool is read as it is, and the new rows are laid over what was gathered from it. */
  function historyFromHost() {
    const freshIndex = g.input('fresh_index', 'I32', ['fresh']);
    const freshPlace = g.input('fresh_place', 'I64', ['fresh', 3]);
    return (name: string, fresh: Value): Value => {
      g.output(`new_${name}`, fresh);
      const pool = g.input(`cached_${name}`, 'F32', ['pool', headDim]);
      return g.op('ScatterND', [g.op('Gather', [pool, keyIndex]), freshPlace, pick(fresh, freshIndex)]);
    };
  }

  /** The pool grows and takes in the new rows, and is an output that the next step is fed. */
  function historyOnDevice() {
    const growth = g.input('growth', 'I64', [4]);
    const poolPlace = g.input('pool_place', 'I64', ['fresh', 1]);
    return (name: string, fresh: Value): Value => {
      const grown = g.op('Pad', [g.input(`cached_${name}`, 'F32', ['pool', headDim]), growth]);
      const pool = g.op('ScatterND', [grown, poolPlace, g.reshape(fresh, -1, headDim)]);
      g.output(`all_${name}`, pool);
      g.onDevice.push(`all_${name}`);
      return g.op('Gather', [pool, keyIndex]);
    };
  }

  // WebGPU has no FusedMatMul, and no GPU promises an order of summation.
  const onCpu = g.execution.provider === 'cpu';
  const scoresOf = (queries: Value, keys: Value, scale: number): Value =>
    onCpu
      ? g.op('com.microsoft:FusedMatMul', [transpose(queries), keys], { transA: 1, transB: 1, alpha: { float: scale } })
      : g.multiply(g.op('MatMul', [queries, transpose(keys)]), g.float(scale));
  const mix = (pattern: Value, values: Value): Value =>
    onCpu
      ? g.op('com.microsoft:FusedMatMul', [transpose(pattern), values], { transA: 1 })
      : g.op('MatMul', [pattern, values]);

  return (q, k, v, scale) => {
    // The query heads that share a key-value head are rows of one matrix: [parts, kvHeads, queries, headDim].
    const queries = pick(rotate(q), queryIndex);
    // These must be the graph's first outputs: the binding looks up where to put an output by its place among those fetched.
    const [keys, values] = [history('keys', rotate(k)), history('values', v)];
    const scores = scoresOf(queries, keys, scale);
    const pattern = g.op('Softmax', [g.add(scores, mask)], { axis: -1 });
    g.output('pattern', pattern);
    const mixed = mix(pattern, values);
    return g.reshape(pick(mixed, resultIndex), -1, heads * headDim);
  };
}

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

/** The inputs of `attentionIn` for one step, shared by all layers. */
export class AttentionPlan {
  /** The cache slot of each packed token. */
  readonly slots: number[];
  /** The most new tokens, and the padded number of keys, in any part. */
  readonly queries: number;
  readonly keys: number;
  private readonly parts: readonly Part[];
  private readonly indices: Feeds;
  private readonly rotations = new Map<Float32Array, Feeds>();
  private readonly masks = new Map<number, Feeds>();

  constructor(
    whole: readonly Part[],
    private readonly dimensions: Dimensions,
    execution: Execution,
  ) {
    const { heads, kvHeads } = dimensions;
    const parts = (this.parts = evened(whole));
    this.slots = parts.flatMap(({ first, count, slots }) => slots.slice(first, first + count));
    const queries = (this.queries = Math.max(...parts.map(({ count }) => count)));
    const keys = (this.keys = paddedLength(Math.max(...parts.map(({ first, count }) => first + count))));

    // A prefix that several parts share is computed by one of them, perhaps in this very step.
    const freshRows = new Map(this.slots.map((slot, row) => [slot, row]));
    const queryIndex = new Int32Array(parts.length * heads * queries);
    const keyIndex = new Int32Array(parts.length * kvHeads * keys);
    const resultIndex = new Int32Array(this.slots.length * heads);
    const freshIndex: number[] = [];
    const freshPlace: number[] = [];
    let row = 0;
    parts.forEach(({ first, count, slots }, part) => {
      for (let i = 0; i < count; i++, row++) {
        for (let head = 0; head < heads; head++) {
          const place = (part * heads + head) * queries + i;
          queryIndex[place] = row * heads + head;
          resultIndex[row * heads + head] = place;
        }
      }
      for (let position = 0; position < first + count; position++) {
        const fresh = freshRows.get(slots[position]!);
        for (let head = 0; head < kvHeads; head++) {
          keyIndex[(part * kvHeads + head) * keys + position] = slots[position]! * kvHeads + head;
          if (fresh === undefined) continue;
          freshIndex.push(fresh * kvHeads + head);
          freshPlace.push(part, head, position);
        }
      }
    });
    this.indices = {
      query_index: { shape: [parts.length, kvHeads, (heads / kvHeads) * queries], data: queryIndex },
      key_index: { shape: [parts.length, kvHeads, keys], data: keyIndex },
      result_index: { shape: [this.slots.length, heads], data: resultIndex },
      ...(keepsCacheOnDevice(execution)
        ? {
            pool_place: {
              shape: [this.slots.length * kvHeads, 1],
              data: BigInt64Array.from({ length: this.slots.length * kvHeads }, (_, i) =>
                BigInt(this.slots[Math.floor(i / kvHeads)]! * kvHeads + (i % kvHeads)),
              ),
            },
          }
        : {
            fresh_index: { shape: [freshIndex.length], data: Int32Array.from(freshIndex) },
            fresh_place: { shape: [freshIndex.length, 3], data: BigInt64Array.from(freshPlace, BigInt) },
          }),
    };
  }

  feeds({ frequencies, window }: AttentionSpec): Feeds {
    if (!this.rotations.has(frequencies)) this.rotations.set(frequencies, this.rotation(frequencies));
    if (!this.masks.has(window)) this.masks.set(window, this.mask(window));
    return { ...this.indices, ...this.rotations.get(frequencies), ...this.masks.get(window) };
  }

  private rotation(frequencies: Float32Array): Feeds {
    const half = frequencies.length;
    const shape = [this.slots.length, 1, 2 * half];
    const cos = new Float32Array(this.slots.length * 2 * half);
    const sin = new Float32Array(cos.length);
    let at = 0;
    for (const { first, count } of this.parts) {
      for (let position = first; position < first + count; position++, at += 2 * half) {
        for (let j = 0; j < half; j++) {
          const angle = Math.fround(position * frequencies[j]!);
          cos[at + j] = cos[at + half + j] = Math.cos(angle);
          sin[at + j] = -(sin[at + half + j] = Math.sin(angle));
        }
      }
    }
    return { cos: { shape, data: cos }, sin: { shape, data: sin } };
  }

  private mask(window: number): Feeds {
    const rows = (this.dimensions.heads / this.dimensions.kvHeads) * this.queries;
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
