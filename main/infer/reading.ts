// How residual vectors become tokens. The vectors may come from other weights than those that read them.
import { concatenate, rowOf } from '../tensor/array';
import { normOf, topIndices } from '../tensor/summary';
import { discard } from '../compute/discard';
import { capture } from './capture';
import { generate } from './generate';
import { lastResiduals } from './pristine/states';
import type { Sampling } from './sampling';
import type { Pause } from '../compute/unit';
import type { Variant } from './variant';

/** Bounds the logits held at once. */
const MAX_LOGITS = 1 << 22;

export interface UnembedRequest {
  /** [vectors, hidden] */
  vectors: Float32Array;
  k: number;
}

/** Best first. */
export interface TopTokens {
  ids: number[];
  logits: number[];
}

/** Each vector's likeliest tokens through the final norm and the output matrix, with none of the rules of decoding. */
export async function unembed(variant: Variant, { vectors, k }: UnembedRequest, pause: Pause): Promise<TopTokens[]> {
  const { hidden, vocab } = variant.dimensions;
  const size = Math.ceil(MAX_LOGITS / vocab) * hidden;
  const tops: TopTokens[] = [];
  for (let from = 0; from < vectors.length; from += size) {
    const all = await variant.head.logits(vectors.subarray(from, from + size), pause);
    for (let row = 0; row < all.shape[0]!; row++) {
      const logits = rowOf(all, row);
      const ids = topIndices(logits, k);
      tops.push({ ids, logits: ids.map((id) => logits[id]!) });
    }
    discard(all.data);
  }
  return tops;
}

export interface DescribeRequest {
  /** [vectors, hidden] */
  vectors: Float32Array;
  prompt: readonly number[];
  /** Where in the prompt each vector is put. */
  place: {
    positions: readonly number[];
    /** The layer that it enters. At 0 it replaces the embedding. */
    layer: number;
    /** Scales it to so many times the norm of what it replaces. Without this, it enters as it is. */
    gain?: number;
  };
  maxNewTokens: number;
  /** Tokens that end an answer, besides the checkpoint's. */
  stopIds: readonly number[];
  /** With a seed for each vector. Without it, answers are greedy. */
  sampling?: Sampling & { seeds: readonly string[] };
}

/** How the model continues one prompt with each vector in it. */
export async function describe(variant: Variant, request: DescribeRequest, pause: Pause): Promise<number[][]> {
  const { vectors, prompt, place, maxNewTokens, stopIds, sampling } = request;
  const { hidden } = variant.dimensions;
  variant.checkInput(prompt, maxNewTokens);
  const { positions, layer, gain } = place;
  const at = layer === 0 ? ({ site: 'embedding', layer } as const) : ({ site: 'residual', layer: layer - 1 } as const);
  const read = { sequences: [{ tokens: prompt, positions }], layers: [at.layer], kinds: [at.site] };
  const replaced =
    gain === undefined ? undefined : (await capture(variant, read, pause))[0]!.activations[at.layer]![at.site];
  const jobs = Array.from({ length: vectors.length / hidden }, (_, index) => {
    const vector = vectors.subarray(index * hidden, (index + 1) * hidden);
    const scales = positions.map((_, i) =>
      replaced ? (gain! * normOf(rowOf(replaced, i))) / (normOf(vector) || 1) : 1,
    );
    const data = concatenate(scales.map((scale) => vector.map((value) => scale * value)));
    const values = { shape: [positions.length, hidden], data };
    return {
      index,
      prompt,
      seed: sampling?.seeds[index],
      changes: [{ ...at, action: 'set' as const, positions, values }],
    };
  });
  // Guesses would come from the prompt's examples, and seldom hold.
  return generate(variant, jobs, { maxNewTokens, stopIds, sampling, pause, plain: true });
}

/** The mean of what the output matrix reads, over each sequence's positions from `from` on. */
export async function meanState(
  variant: Variant,
  { sequences }: { sequences: readonly { tokens: number[]; from: number }[] },
  pause: Pause,
): Promise<Float32Array> {
  const { hidden } = variant.dimensions;
  for (const { tokens } of sequences) variant.checkInput(tokens);
  const readings = sequences.map(({ tokens, from }) => ({ tokens, ownFrom: from }));
  const states = await variant.head.normed(concatenate(await lastResiduals(variant, readings, pause)), pause);
  const mean = new Float32Array(hidden);
  states.forEach((value, i) => (mean[i % hidden]! += (value * hidden) / states.length));
  return mean;
}
