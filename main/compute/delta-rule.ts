// The gated delta rule of Qwen3.5's recurrent layers, and its gradient. Each token needs the result of the one before,
// so it runs here and not in ONNX.
//
// A head's memory is a sum of key × correction over its text so far, each faded since it was written. So every token keeps its
// own term, in a slot as keys and values are kept, and texts can share a start, go back and branch as they do under attention.
import type { Graph } from './graph';
import { onHost, type Value } from './operations';

export interface Recurrence {
  keyDim: number;
  /** So many tokens' projections are mixed into each query, key and value. */
  taps: number;
}

interface Sizes {
  heads: number;
  kvHeads: number;
  headDim: number;
  recurrence: Recurrence;
}

interface Operands<T> {
  /** [tokens, channels]: all queries, then keys, then values. */
  qkv: T;
  /** [tokens, heads] */
  fading: T;
  writing: T;
  /** [channels, 1, taps] */
  filter: T;
  /** [heads] */
  logRate: T;
  fadingBias: T;
}

const ORDER = ['qkv', 'fading', 'writing', 'filter', 'logRate', 'fadingBias'] as const;

const named = (arrays: readonly Float32Array[]): Operands<Float32Array> =>
  Object.fromEntries(ORDER.map((name, i) => [name, arrays[i]])) as unknown as Operands<Float32Array>;

/** What each head recalls for its query, [tokens, width]. */
export const deltaRule = (g: Graph, width: number, operands: Operands<Value>): Value =>
  g.saved('recalled', (name) => onHost(['tokens', width], name, ...ORDER.map((one) => operands[one])));

/** The new tokens of one text, as in a step. */
interface Stretch {
  first: number;
  count: number;
  slots: readonly number[];
}

/** A term that has faded to this is lost in FP32's rounding, and so are all before it. */
const FADED = 1e-12;
const EPSILON = 1e-6;

const sigmoid = (x: number): number => 1 / (1 + Math.exp(-x));
const softplus = (x: number): number => (x > 20 ? x : Math.log1p(Math.exp(x)));

function dotAt(a: Float32Array, i: number, b: Float32Array, j: number, length: number): number {
  let sum = 0;
  for (let n = 0; n < length; n++) sum += a[i + n]! * b[j + n]!;
  return sum;
}

function addAt(a: Float32Array, i: number, b: Float32Array, j: number, length: number, times: number): void {
  for (let n = 0; n < length; n++) a[i + n]! += times * b[j + n]!;
}

/** Where things are in a token's row: its projections, its keys, its corrections, and by what each memory fades at it. */
function layoutOf({ heads, kvHeads, headDim, recurrence: { keyDim } }: Sizes) {
  const channels = 2 * kvHeads * keyDim + heads * headDim;
  const corrections = channels + kvHeads * keyDim;
  const fades = corrections + heads * headDim;
  return { channels, keys: channels, corrections, fades, width: fades + heads };
}

export const rowWidthOf = (sizes: Sizes): number => layoutOf(sizes).width;

/** One layer's rule in one step. `pool` has a row for each slot. */
export class DeltaRule {
  private readonly layout: ReturnType<typeof layoutOf>;

  constructor(
    private readonly sizes: Sizes,
    private readonly stretches: readonly Stretch[],
    private readonly pool: Float32Array,
  ) {
    this.layout = layoutOf(sizes);
  }

  /** From the operands, it fills the tokens' rows and gives what is recalled. */
  forward(arrays: readonly Float32Array[]): Float32Array[] {
    const [{ qkv, fading, writing, filter, logRate, fadingBias }, { pool, layout }] = [named(arrays), this];
    const { heads, kvHeads, headDim, recurrence } = this.sizes;
    const [{ channels, width }, { keyDim }] = [layout, recurrence];
    const recalled = new Float32Array((qkv.length / channels) * heads * headDim);
    const [asking, holding] = [new Float64Array(keyDim), new Float64Array(keyDim)];
    const [answered, known] = [new Float64Array(headDim), new Float64Array(headDim)];
    let token = 0;
    for (const { first, count, slots } of this.stretches) {
      for (let position = first; position < first + count; position++, token++) {
        const row = slots[position]! * width;
        pool.set(qkv.subarray(token * channels, (token + 1) * channels), row);
        const { active } = this.activate(slots, position, filter);
        pool.set(active.subarray(kvHeads * keyDim, 2 * kvHeads * keyDim), row + layout.keys);
        for (let head = 0; head < heads; head++) {
          const at = token * heads + head;
          const query = Math.floor(head / (heads / kvHeads)) * keyDim;
          const [key, own] = [layout.keys + query, layout.corrections + head * headDim];
          pool[row + layout.fades + head] = Math.exp(
            -Math.exp(logRate[head]!) * softplus(fading[at]! + fadingBias[head]!),
          );
          asking.set(active.subarray(query, query + keyDim));
          holding.set(pool.subarray(row + key, row + key + keyDim));
          answered.fill(0);
          known.fill(0);
          // Nearly all the time goes here, so the query and the key share each pass over a term.
          this.eachEarlier(slots, position, head, (earlier, left) => {
            let asked = 0;
            let held = 0;
            for (let n = 0, from = earlier + key; n < keyDim; n++) {
              const one = pool[from + n]!;
              asked += asking[n]! * one;
              held += holding[n]! * one;
            }
            asked *= left;
            held *= left;
            for (let n = 0, from = earlier + own; n < headDim; n++) {
              const one = pool[from + n]!;
              answered[n]! += asked * one;
              known[n]! += held * one;
            }
          });
          // The correction is the value, less what the memory already has for the key.
          const [value, strength] = [2 * kvHeads * keyDim + head * headDim, sigmoid(writing[at]!)];
          for (let n = 0; n < headDim; n++) pool[row + own + n] = strength * (active[value + n]! - known[n]!);
          recalled.set(answered, at * headDim);
          addAt(recalled, at * headDim, pool, row + own, headDim, dotAt(active, query, pool, row + key, keyDim));
        }
      }
    }
    return [recalled];
  }

  /** From the gradient of what was recalled and the operands, the gradient of each operand. The tokens' rows must be filled. */
  backward([dRecalled, ...arrays]: readonly Float32Array[]): Float32Array[] {
    const [{ fading, writing, filter, logRate, fadingBias }, { pool, layout }] = [named(arrays), this];
    const { heads, kvHeads, headDim, recurrence } = this.sizes;
    const [{ channels, width }, { keyDim }] = [layout, recurrence];
    const gradients = arrays.map(({ length }) => new Float32Array(length));
    const d = named(gradients);
    let start = 0;
    for (const { first, count, slots } of this.stretches) {
      // Of the queries, keys and corrections, laid out as channels. The last row takes those of tokens before the stretch.
      const dActive = new Float32Array((count + 1) * channels);
      // Of the logarithm of all the fading up to each token, and of that at one token.
      const [dFaded, dFade] = [new Float64Array((count + 1) * heads), new Float64Array(heads)];
      for (let i = count - 1; i >= 0; i--) {
        const [position, mine] = [first + i, i * channels];
        const row = slots[position]! * width;
        const activated = this.activate(slots, position, filter);
        for (let head = 0; head < heads; head++) {
          const at = (start + i) * heads + head;
          const query = Math.floor(head / (heads / kvHeads)) * keyDim;
          const [key, own] = [layout.keys + query, layout.corrections + head * headDim];
          const [dKey, dOwn] = [kvHeads * keyDim + query, 2 * kvHeads * keyDim + head * headDim];
          /** Through what the token recalls of one term. It gives the gradient of the logarithm of the term's share. */
          const recall = (term: number, theirs: number, left: number): number => {
            const asked = dotAt(activated.active, query, pool, term + key, keyDim);
            const effect = dotAt(dRecalled!, at * headDim, pool, term + own, headDim);
            addAt(dActive, theirs + dOwn, dRecalled!, at * headDim, headDim, left * asked);
            addAt(dActive, mine + query, pool, term + key, keyDim, left * effect);
            addAt(dActive, theirs + dKey, activated.active, query, keyDim, left * effect);
            return left * asked * effect;
          };
          recall(row, mine, 1);
          const strength = sigmoid(writing[at]!);
          d.writing[at] = (1 - strength) * dotAt(dActive, mine + dOwn, pool, row + own, headDim);
          // From here on it is the gradient of the value.
          for (let n = 0; n < headDim; n++) dActive[mine + dOwn + n]! *= strength;
          this.eachEarlier(slots, position, head, (earlier, left, place) => {
            const j = place < first ? count : place - first;
            const held = dotAt(pool, row + key, pool, earlier + key, keyDim);
            const effect = -dotAt(dActive, mine + dOwn, pool, earlier + own, headDim);
            addAt(dActive, j * channels + dOwn, dActive, mine + dOwn, headDim, -left * held);
            addAt(dActive, mine + dKey, pool, earlier + key, keyDim, left * effect);
            addAt(dActive, j * channels + dKey, pool, row + key, keyDim, left * effect);
            const dShare = recall(earlier, j * channels, left) + left * held * effect;
            dFaded[i * heads + head]! += dShare;
            dFaded[j * heads + head]! -= dShare;
          });
          dFade[head]! += dFaded[i * heads + head]!;
          const [shifted, slope] = [fading[at]! + fadingBias[head]!, -Math.exp(logRate[head]!) * dFade[head]!];
          d.fadingBias[head]! += d.fading[at] = slope * sigmoid(shifted);
          d.logRate[head]! += slope * softplus(shifted);
        }
        const dMixed = this.deactivate(activated, dActive.subarray(mine, mine + channels));
        this.eachTap(position, (tap, place) => {
          for (let channel = 0, { taps } = recurrence; channel < channels; channel++) {
            d.filter[channel * taps + tap]! += dMixed[channel]! * pool[slots[place]! * width + channel]!;
            if (place >= first)
              d.qkv[(start + place - first) * channels + channel]! += dMixed[channel]! * filter[channel * taps + tap]!;
          }
        });
      }
      start += count;
    }
    return gradients;
  }

  /** The rows of the tokens before a position, the nearest first, with the share of each one's term that is left. */
  private eachEarlier(
    slots: readonly number[],
    position: number,
    head: number,
    visit: (row: number, left: number, place: number) => void,
  ): void {
    const { width, fades } = this.layout;
    for (let place = position - 1, left = 1; place >= 0; place--) {
      left *= this.pool[slots[place + 1]! * width + fades + head]!;
      if (left < FADED) return;
      visit(slots[place]! * width, left, place);
    }
  }

  private eachTap(position: number, visit: (tap: number, place: number) => void): void {
    const { taps } = this.sizes.recurrence;
    for (let tap = Math.max(0, taps - 1 - position); tap < taps; tap++) visit(tap, position - (taps - 1) + tap);
  }

  /** A token's queries, keys and values: its projections mixed with those just before, through SiLU. Queries and keys get set lengths. */
  private activate(slots: readonly number[], position: number, filter: Float32Array) {
    const [{ channels, width }, { kvHeads, recurrence }] = [this.layout, this.sizes];
    const [{ keyDim, taps }, mixed] = [recurrence, new Float32Array(channels)];
    this.eachTap(position, (tap, place) => {
      for (let channel = 0, row = slots[place]! * width; channel < channels; channel++)
        mixed[channel]! += filter[channel * taps + tap]! * this.pool[row + channel]!;
    });
    const active = mixed.map((x) => x * sigmoid(x));
    const scalings = Array.from({ length: 2 * kvHeads }, (_, i) => {
      const [at, length] = [i * keyDim, i < kvHeads ? keyDim ** -0.5 : 1];
      const factor = length / Math.sqrt(dotAt(active, at, active, at, keyDim) + EPSILON);
      for (let n = 0; n < keyDim; n++) active[at + n]! *= factor;
      return { at, length, factor };
    });
    return { mixed, active, scalings };
  }

  /** The gradient of `mixed`, from that of `active`. */
  private deactivate(
    { mixed, active, scalings }: ReturnType<DeltaRule['activate']>,
    dActive: Float32Array,
  ): Float32Array {
    const [{ keyDim }, dPlain] = [this.sizes.recurrence, dActive.slice()];
    for (const { at, length, factor } of scalings) {
      addAt(dPlain, at, active, at, keyDim, -dotAt(dActive, at, active, at, keyDim) / length ** 2);
      for (let n = 0; n < keyDim; n++) dPlain[at + n]! *= factor;
    }
    return mixed.map((x, i) => dPlain[i]! * sigmoid(x) * (1 + x * (1 - sigmoid(x))));
  }
}
