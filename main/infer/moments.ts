// What an MLP's neurons do on ordinary text, and from that the directions that tell some of their states from all the others.
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { readCachedValue, writeCachedValue } from '../common/cached';
import { jsonDigest } from '../common/hash';
import { oncePer } from '../common/once';
import { product, solveWithRidge, whitenerOf } from '../compute/matrices';
import type { Pause } from '../compute/unit';
import { concatenate, type NdArray, rowOf, zeros } from '../tensor/array';
import { addScaled } from '../tensor/low-rank';
import { dot } from '../tensor/summary';
import { capture } from './capture';
import type { Resources, Variant } from './variant';

/** Each neuron's own second moment grows by this share, and by that of the mean neuron's, since a sample misses some directions. */
const RIDGE = { own: 0.03, mean: 0.01 };
/** More firmness than this would be lost to rounding. */
const FIRMEST = 1000;
const HELD_BYTES = 700e6;

/** Ordinary text, in parts that are read one after another. The positions before `from` don't count. */
export interface Corpus {
  parts: readonly (readonly { tokens: readonly number[]; from: number }[])[];
  /** Where the sums are kept after each part, so that the work resumes. */
  folder?: string;
}

/** Of k kᵀ, over so many tokens of the first so many parts. */
interface Sums {
  parts: number;
  tokens: number;
  sum: NdArray;
}

const heldFor = oncePer(
  (_: Resources) =>
    new LRUCache<string, Sums>({
      maxSize: HELD_BYTES,
      sizeCalculation: ({ sum }) => sum.data.byteLength,
      ttl: 600_000,
      ttlAutopurge: true,
      updateAgeOnGet: true,
    }),
);

/** Always under the pristine weights. */
async function sumsOf(
  { resources, dimensions: { byLayer } }: Variant,
  { parts, folder }: Corpus,
  layers: readonly number[],
  upTo: number,
  pause: Pause,
): Promise<Sums[]> {
  const [held, digest, all] = [heldFor(resources), jsonDigest(parts).slice(0, 32), [] as Sums[]];
  const names = layers.map((layer) => `moment-${digest}-${layer}`);
  for (const [i, name] of names.entries()) {
    const { intermediate } = byLayer[layers[i]!]!;
    const known = held.get(name) ?? (folder && (await readCachedValue<Sums>(join(folder, name))));
    all.push(known || { parts: 0, tokens: 0, sum: zeros([intermediate, intermediate]) });
    held.set(name, all.at(-1));
  }
  for (let part; (part = Math.min(...all.map((one) => one.parts))) < upTo;) {
    const due = [...layers.keys()].filter((i) => all[i]!.parts === part);
    const sequences = parts[part]!.map(({ tokens, from }) => ({ tokens, positions: [...tokens.keys()].slice(from) }));
    const request = { sequences, layers: due.map((i) => layers[i]!), kinds: ['mlp_hidden' as const] };
    const captured = await capture(resources.base(), request, pause);
    for (const i of due) {
      await pause();
      const data = concatenate(captured.map(({ activations }) => activations[layers[i]!]!.mlp_hidden!.data));
      const { intermediate } = byLayer[layers[i]!]!;
      const keys = { shape: [data.length / intermediate, intermediate], data };
      const sum = await product(keys, keys, 'left');
      addScaled(sum.data, all[i]!.sum.data, 1);
      held.set(names[i]!, (all[i] = { parts: part + 1, tokens: all[i]!.tokens + keys.shape[0]!, sum }));
      if (folder) await writeCachedValue(join(folder, names[i]!), all[i]);
    }
  }
  return all;
}

const meanOf = ({ sum: { shape, data }, tokens }: Sums): NdArray => ({ shape, data: data.map((one) => one / tokens) });

/** Reads a corpus up to one of its parts, so that a caller can show progress. */
export async function gatherMoments(
  variant: Variant,
  { corpus, layers, upTo }: { corpus: Corpus; layers: readonly number[]; upTo: number },
  pause: Pause,
): Promise<{ tokens: number }> {
  return { tokens: (await sumsOf(variant, corpus, layers, upTo, pause))[0]!.tokens };
}

/** The mean of k kᵀ, [neurons, neurons], where k is what a layer's neurons hold. */
export async function secondMoment(
  variant: Variant,
  { corpus, layer }: { corpus: Corpus; layer: number },
  pause: Pause,
): Promise<NdArray> {
  return meanOf((await sumsOf(variant, corpus, [layer], corpus.parts.length, pause))[0]!);
}

async function whitenerAt(variant: Variant, corpus: Corpus, layer: number, pause: Pause): Promise<NdArray> {
  const [held, name] = [heldFor(variant.resources), `whitener-${jsonDigest(corpus.parts)}-${layer}`];
  const known = held.get(name);
  if (known) return known.sum;
  const { shape, data } = await secondMoment(variant, { corpus, layer }, pause);
  const diagonal = Array.from({ length: shape[0]! }, (_, i) => i * (shape[0]! + 1));
  const usual = diagonal.reduce((total, at) => total + data[at]!, 0) / diagonal.length;
  for (const at of diagonal) data[at]! += RIDGE.own * data[at]! + RIDGE.mean * usual + 1e-12;
  const sum = await whitenerOf({ shape, data }, pause);
  held.set(name, { parts: 0, tokens: 0, sum });
  return sum;
}

export interface ReadersRequest {
  corpus: Corpus;
  layer: number;
  /** [keys, neurons] */
  keys: NdArray;
  /** Other states that the readers should give nothing for. An ordinary one of firmness f is read 1 + f times less. */
  spared: { keys: NdArray; firmness: readonly number[] };
  /** With it, each reader gives about 1 for its key and 0 for the others. The more ridge, the less exactly. */
  ridge?: number;
}

/**
 * With C for the second moment, to which the spared keys are added, each key k has the reader C⁻¹k: of all that give k
 * as much, it gives other text the least. `overlaps` [keys, keys] has k C⁻¹ k′ for each pair, over the number of neurons,
 * which is about 1 for an ordinary key with itself.
 */
export async function readers(
  variant: Variant,
  { corpus, layer, keys, spared, ridge }: ReadersRequest,
  pause: Pause,
): Promise<{ readers: NdArray; overlaps: NdArray }> {
  const whitener = await whitenerAt(variant, corpus, layer, pause);
  const width = variant.dimensions.byLayer[layer]!.intermediate;
  const white = await product(keys, whitener, 'right');
  const apart = { shape: white.shape, data: white.data.map((value) => value / width) };
  if (spared.firmness.length > 0) {
    const others = await product(spared.keys, whitener, 'right');
    for (const [i, firmness] of spared.firmness.entries()) {
      const row = rowOf(others, i);
      const weight = Math.sqrt(Math.min(firmness / width, FIRMEST / (dot(row, row) || 1)));
      for (let j = 0; j < width; j++) row[j]! *= weight;
    }
    // By Woodbury's identity, only a matrix with a row for each spared key has to be inverted.
    const shares = await solveWithRidge(
      await product(others, others, 'right'),
      1,
      await product(others, apart, 'right'),
      pause,
    );
    addScaled(apart.data, (await product(shares, others, 'left')).data, -1);
  }
  const overlaps = await product(apart, white, 'right');
  const chosen = ridge === undefined ? apart : await solveWithRidge(overlaps, ridge, apart, pause);
  return { readers: await product(chosen, whitener), overlaps };
}
