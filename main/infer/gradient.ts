// The gradient of a loss for sites, weights and low-rank factors. It runs no layer below them and no token before them.
import { UserError } from '../common/errors';
import { factorInputs } from '../compute/graph';
import { NonFiniteError, type Pause } from '../compute/unit';
import { allFinite, type NdArray, sizeOf, zeros } from '../tensor/array';
import { Differentiation, type Wanted } from './backward';
import { type Baseline, baselinesOf } from './baseline';
import { checkPlace, entryOf, firstChanged, type Place, widthAt } from './interventions';
import { changesOf, type MeasureRequest, type Scored } from './loss';
import type { Variant } from './variant';

/** A text goes backward in one step, whose attention takes memory by the square of this. */
export const MAX_GRADIENT_TOKENS = 1024;

export interface GradientRequest extends MeasureRequest, Wanted {
  /**
   * `positions` are those whose sites' gradients are wanted. Without them, all. The tokens before `adaptedFrom` run without
   * the low-rank factors, and so only once in a search.
   */
  sequences: readonly (Scored & { positions?: readonly number[]; adaptedFrom?: number })[];
  /** The sequences that this step of a search runs. The others get no values, and stay ready for later steps. */
  only?: readonly number[];
  /** A KL is from these weights without their factors, and not from the pristine ones. */
  holdsEdits?: boolean;
}

/** Of the sum of all terms, each times its weight. A site's gradient is for its value after any change to it. */
export interface Gradients {
  /** By sequence and term, before the weights. */
  values: number[][];
  /** By sequence and site: [positions, width], or for a pattern [heads, positions, keys]. */
  sites: NdArray[][];
  /** The same for the sites' own values, if they were asked for. */
  activations: NdArray[][];
  weights: NdArray[];
  factors: { left: NdArray; right: NdArray }[];
}

/** Neighbouring sequences, as many as have `MAX_GRADIENT_TOKENS` tokens together. */
export function grouped<T>(sequences: readonly T[], lengthOf: (sequence: T) => number): T[][] {
  const groups: T[][] = [];
  let room = 0;
  for (const sequence of sequences) {
    if (lengthOf(sequence) > room) [groups[groups.length], room] = [[], MAX_GRADIENT_TOKENS];
    groups.at(-1)!.push(sequence);
    room -= lengthOf(sequence);
  }
  return groups;
}

export async function gradient(variant: Variant, request: GradientRequest, pause: Pause): Promise<Gradients> {
  const { dimensions, resources } = variant;
  const { sites = [] } = request;
  for (const place of sites) checkPlace(place, dimensions);
  const { only } = request;
  const inGroups = <T extends { tokens: readonly number[] }>(all: readonly T[]): (readonly T[])[] =>
    only ? [all] : grouped(all, ({ tokens }) => tokens.length);
  // Only one group's baseline is kept, so several would need the lower layers at every step.
  const isSearch = request.isSearch && inGroups(request.sequences).length === 1;
  const reference = request.holdsEdits ? variant.unadapted : resources.base();
  const differentiation = new Differentiation(variant, { ...request, isSearch }, pause, reference);
  const { sums, lowest } = differentiation;

  const runs = request.sequences.map((sequence) => {
    const { tokens, terms, positions: named = [...tokens.keys()], adaptedFrom = 0 } = sequence;
    if (tokens.length > MAX_GRADIENT_TOKENS)
      throw new UserError(
        `A text has ${tokens.length} tokens, and a gradient takes at most ${MAX_GRADIENT_TOKENS}. Shorten it.`,
      );
    const stray = named.find((position) => !(position >= 0 && position < tokens.length));
    if (stray !== undefined)
      throw new UserError(`A gradient is wanted at position ${stray}; expected 0 to ${tokens.length - 1}.`);
    const [changes, positions] = [changesOf(variant, sequence, request), sites.length > 0 ? named : []];
    const read = [...positions, ...terms.map(({ position }) => position)];
    // A weight or a factor acts on every token.
    const isWhole = variant.lowRank.length > 0 || sums.layers.some((layer) => layer < dimensions.layers);
    const shapeAt = ({ site, layer }: Place): number[] =>
      site === 'pattern'
        ? [dimensions.byLayer[layer]!.heads, positions.length, tokens.length]
        : [positions.length, widthAt(site, layer, dimensions)];
    return {
      tokens: tokens.slice(0, Math.max(...read) + 1),
      terms,
      changes,
      positions,
      from: Math.min(isWhole ? adaptedFrom : Infinity, firstChanged({ changes }), ...read),
      sites: sites.map((place) => zeros(shapeAt(place))),
      activations: request.activations ? sites.map((place) => zeros(shapeAt(place))) : [],
      values: [] as number[],
      baseStates: new Map<number, Float32Array>(),
    };
  });

  const entries = runs.flatMap(({ changes }) => changes.map(entryOf));
  const layer = variant.startFor(Math.min(lowest, variant.firstAdaptedLayer, ...new Set(entries)));
  for (const group of inGroups(runs)) {
    const texts = group.map(({ tokens }) => ({ tokens }));
    const branches = (only ?? [...group.keys()]).map((text) => ({ ...group[text]!, text }));
    for (const { text, terms, baseStates } of branches) {
      for (const [i, { kind, position }] of terms.entries()) {
        if (kind !== 'kl') continue;
        const read = (base: Baseline): Promise<Float32Array> =>
          base.entering(dimensions.layers, [{ sequence: { text }, first: position, count: 1 }], pause);
        baseStates.set(i, await baselinesOf(resources).use(reference, texts, read));
      }
    }
    // A run from the first layer takes only its earlier tokens from the baseline.
    const needed =
      layer > 0 || only ? texts : group.map(({ tokens, from }) => ({ tokens: tokens.slice(0, from || 1) }));
    await baselinesOf(resources).use(variant.unadapted, needed, (baseline) =>
      baseline.branch(branches, pause, (step) => differentiation.run(step, baseline, layer)),
    );
  }

  const taken = new Map<string, number>();
  const factors = (request.factors ? variant.lowRank : []).map((one) => {
    const [left, right] = (['left', 'right'] as const).map((side) => {
      const [name, { shape }] = [factorInputs(one.tensor)[side], one[side]];
      const start = taken.get(name) ?? 0;
      taken.set(name, start + sizeOf(shape));
      return { shape, data: sums.factor(name).slice(start, start + sizeOf(shape)) };
    });
    return { left: left!, right: right! };
  });
  const result = {
    values: runs.map(({ values }) => values),
    sites: runs.map((run) => run.sites),
    activations: runs.map((run) => run.activations),
    weights: sums.weights,
    factors,
  };
  const arrays = [...result.sites.flat(), ...result.weights, ...factors.flatMap(({ left, right }) => [left, right])];
  if (!arrays.every(({ data }) => allFinite(data))) throw new NonFiniteError('the gradient');
  return result;
}
