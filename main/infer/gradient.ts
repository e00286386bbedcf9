// The gradient of a loss for sites, weights and low-rank factors. It runs no layer below them and no token before them.
import { UserError } from '../common/errors';
import { sum } from '../common/lists';
import { discard } from '../compute/discard';
import { cacheBytes } from '../compute/execution';
import { factorInputs } from '../compute/graph';
import type { Feeds } from '../compute/runtime';
import { productsOf } from '../compute/sessions';
import { NonFiniteError, type Pause } from '../compute/unit';
import { allFinite, type NdArray, sizeOf, zeros } from '../tensor/array';
import { addScaled } from '../tensor/low-rank';
import type { AttentionPlan, Step } from './attention';
import { type Baseline, baselinesOf, type Branch } from './baseline';
import {
  affineBefore,
  applyAffine,
  checkPlace,
  entryOf,
  firstChanged,
  isInner,
  type Place,
  widthAt,
} from './interventions';
import { changesOf, type MeasureRequest, type Scored, valuesOf } from './loss';
import { Sums } from './sums';
import type { Variant } from './variant';

/** A text goes backward in one step, whose attention takes memory by the square of this. */
export const MAX_GRADIENT_TOKENS = 1024;

/** So much of a gradient's memory may go to the products of its forward pass. */
const TAPE_SHARE = 0.2;
/** About so many arrays of the size of the attention pattern are alive in a layer's backward pass. */
const PATTERNS_AT_ONCE = 8;

export interface GradientRequest extends MeasureRequest {
  /** `positions` are those whose sites' gradients are wanted. Without them, all. */
  sequences: readonly (Scored & { positions?: readonly number[] })[];
  sites?: readonly Place[];
  /** With `rows`, only that range of the first dimension. */
  weights?: readonly { tensor: string; rows?: readonly [start: number, stop: number] }[];
  /** Those of the request's low-rank interventions. */
  factors?: boolean;
  /**
   * Many more steps on these texts will follow. The layers that they skip then give their memory to a faster backward
   * pass. That takes about as long as a dozen steps, and changes the gradient's last bits.
   */
  isSearch?: boolean;
}

/** Of the sum of all terms, each times its weight. A site's gradient is for its value after any change to it. */
export interface Gradients {
  /** By sequence and term, before the weights. */
  values: number[][];
  /** By sequence and site: [positions, width], or for a pattern [heads, positions, keys]. */
  sites: NdArray[][];
  weights: NdArray[];
  factors: { left: NdArray; right: NdArray }[];
}

interface Run extends Branch, Pick<Scored, 'terms'> {
  positions: readonly number[];
  sites: NdArray[];
  values: number[];
  /** The base's last residual for each term that is a KL. */
  baseStates: Map<number, Float32Array>;
}

class Differentiation {
  readonly sums: Sums;
  /** The lowest layer that is run backward. */
  readonly lowest: number;
  private readonly places: readonly Place[];

  constructor(
    private readonly variant: Variant,
    private readonly request: GradientRequest,
    private readonly pause: Pause,
  ) {
    const { sites = [], weights = [], factors } = request;
    const stacked = factors ? variant.lowRank.map(({ tensor }) => tensor) : [];
    this.places = sites;
    this.sums = new Sums(variant, weights, stacked);
    this.lowest = Math.min(variant.dimensions.layers, ...sites.map(entryOf), ...this.sums.layers);
  }

  async run(step: Step<Run>, { cache }: Baseline, from: { layer: number; residual: Float32Array }): Promise<void> {
    const { variant, pause, lowest, sums } = this;
    const { layers, hidden } = variant.dimensions;
    const shaped = (data: Float32Array) => ({ shape: [step.tokens.length, data.length / step.tokens.length], data });

    // Each layer's input is kept, and its products while there is room. A layer without them is run again.
    const tape = new Map<number, { x: Float32Array; products?: Record<string, Float32Array> }>();
    const budget = cacheBytes(variant.checkpoint.parameters, variant.resources.execution.lowMemory).gradient;
    let taken = 0;
    const productNames = (layer: number): string[] => productsOf(variant.layers[layer]!);
    const last = await variant.forward(step, cache, pause, {
      from,
      wants: (layer) => (layer >= lowest && taken < TAPE_SHARE * budget ? productNames(layer) : []),
      sees(layer, { y: _y, held: _held, new_keys: _keys, new_values: _values, ...products }, _plan, x) {
        if (layer < lowest) return;
        const bytes = sum(Object.values(products).map(({ byteLength }) => byteLength));
        tape.set(layer, { x: x.slice(), products: bytes > 0 ? products : undefined });
        taken += bytes + x.byteLength;
      },
    });

    const plan = variant.planOf(step, true);
    const packedFrom = await this.makeRoom(
      budget - taken - PATTERNS_AT_ONCE * 4 * sizeOf(plan.patternShape),
      from.layer,
    );
    let dy = await this.throughHead(step, last, packedFrom <= layers);
    for (let layer = layers; ; layer--) {
      // `dy` is now the gradient of what enters `layer`.
      this.keep(
        ({ site, layer: at }) => !isInner(site) && entryOf({ site, layer: at }) === layer,
        step,
        plan,
        () => dy,
      );
      applyAffine(dy, { scale: affineBefore(layer, step, plan)?.scale });
      if (layer === 0) sums.addEmbedding(step, dy);
      if (layer === lowest) return;

      await pause();
      const at = layer - 1;
      const inner = this.places.filter((place) => place.layer === at && isInner(place.site)).map(({ site }) => site);
      const goesOn =
        at > lowest || sums.wantsEmbedding || this.places.some((one) => !isInner(one.site) && entryOf(one) === at);
      const wanted = [...new Set([...(goesOn ? ['x'] : []), ...inner, ...sums.namesIn(at)])];
      const { x, products: kept } = tape.get(at)!;
      const names = productNames(at);
      const products = kept ?? (await variant.runLayer(at, x, { step, plan: variant.planOf(step), cache }, names));
      const feeds: Feeds = { ...variant.feedsOf(at, x, { step, plan, cache }), dy: shaped(dy) };
      for (const name of names) feeds[name] = shaped(products[name]!);
      const gradients = await variant.resources.backward.run(variant.layers[at]!, feeds, wanted, at >= packedFrom);
      this.keep(
        (place) => place.layer === at && isInner(place.site),
        step,
        plan,
        (site) => gradients[site]!,
      );
      for (const name of sums.namesIn(at)) sums.add(name, gradients[name]!);
      if (!goesOn) return;
      const dx = gradients.x!.slice(0, step.tokens.length * hidden);
      discard(x, dy, ...names.map((name) => products[name]), ...Object.values(gradients));
      dy = dx;
    }
  }

  /** Readies the backward sessions to keep so many bytes. Gives the lowest layer that gets packed weights, after the head. */
  private async makeRoom(room: number, firstRun: number): Promise<number> {
    const { checkpoint, dimensions, resources, layers } = this.variant;
    const isWorthIt = this.request.isSearch && !resources.execution.lowMemory;
    const unused = isWorthIt ? layers.slice(0, firstRun) : [];
    const head = dimensions.vocab * dimensions.hidden;
    const layer = sum(
      [...checkpoint.architecture.shapes].map(([name, shape]) =>
        name.startsWith(layers[0]!.prefix!) ? sizeOf(shape) : 0,
      ),
    );
    const [all, stored] = [room + 4 * layer * unused.length, checkpoint.storedBytes / checkpoint.parameters];
    const bytesWith = (from: number): number =>
      4 * (head + layer * (layers.length - from)) + stored * layer * (from - this.lowest);
    const packedFrom = [...Array(layers.length + 1).keys()].find(
      (from) => isWorthIt && from >= this.lowest && bytesWith(from) <= all,
    );
    if (packedFrom !== undefined) await resources.forward.release(unused.map(({ key }) => key));
    await resources.backward.startPass(packedFrom === undefined ? room : all);
    return packedFrom ?? Infinity;
  }

  /** Notes the terms' values, and gives the gradient of the last residual. */
  private async throughHead({ parts }: Step<Run>, last: Float32Array, isPacked: boolean): Promise<Float32Array> {
    const { variant, pause, sums } = this;
    const { hidden } = variant.dimensions;
    const reached = parts.flatMap(({ sequence, row, first }) =>
      sequence.terms.map((term, i) => {
        const start = (row + term.position - first) * hidden;
        return {
          sequence,
          term,
          start,
          state: last.subarray(start, start + hidden),
          baseState: sequence.baseStates.get(i),
        };
      }),
    );
    const dy = new Float32Array(last.length);
    const values = await valuesOf(variant, reached, pause, async (first, states, dLogits) => {
      const dStates = await variant.head.backward(states, dLogits, sums, isPacked, pause);
      for (let i = 0; i * hidden < dStates.length; i++)
        addScaled(dy.subarray(reached[first + i]!.start).subarray(0, hidden), dStates.subarray(i * hidden), 1);
    });
    reached.forEach(({ sequence }, i) => sequence.values.push(values[i]!));
    return dy;
  }

  /** Copies the wanted positions of some sites out of a step's gradients. */
  private keep(
    isHere: (place: Place) => boolean,
    { parts }: Step<Run>,
    plan: AttentionPlan,
    gradientAt: (site: string) => Float32Array,
  ): void {
    for (const [i, { site }] of [...this.places.entries()].filter(([, place]) => isHere(place))) {
      const all = gradientAt(site);
      for (const { sequence, row, first } of parts) {
        const [{ shape, data }, { positions }] = [sequence.sites[i]!, sequence];
        const width = shape.at(-1)!;
        for (const [j, position] of positions.entries()) {
          const token = row + position - first;
          if (site !== 'pattern') data.set(all.subarray(token * width, (token + 1) * width), j * width);
          for (let head = 0; site === 'pattern' && head < shape[0]!; head++)
            data.set(
              all.subarray(plan.patternAt(token, head)).subarray(0, position + 1),
              (head * positions.length + j) * width,
            );
        }
      }
    }
  }
}

/** Neighbouring sequences, as many as have `MAX_GRADIENT_TOKENS` tokens together. */
function grouped<T extends { tokens: readonly number[] }>(sequences: readonly T[]): T[][] {
  const groups: T[][] = [];
  let room = 0;
  for (const sequence of sequences) {
    if (sequence.tokens.length > room) [groups[groups.length], room] = [[], MAX_GRADIENT_TOKENS];
    groups.at(-1)!.push(sequence);
    room -= sequence.tokens.length;
  }
  return groups;
}

export async function gradient(variant: Variant, request: GradientRequest, pause: Pause): Promise<Gradients> {
  const { dimensions, resources } = variant;
  const { sites = [] } = request;
  for (const place of sites) checkPlace(place, dimensions);
  // Only one group's baseline is kept, so several would need the lower layers at every step.
  const isSearch = request.isSearch && grouped(request.sequences).length === 1;
  const differentiation = new Differentiation(variant, { ...request, isSearch }, pause);
  const { sums, lowest } = differentiation;

  const runs = request.sequences.map((sequence) => {
    const { tokens, terms, positions: named = [...tokens.keys()] } = sequence;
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
    const shapeAt = ({ site }: Place): number[] =>
      site === 'pattern'
        ? [dimensions.heads, positions.length, tokens.length]
        : [positions.length, widthAt(site, dimensions)];
    return {
      tokens,
      terms,
      changes,
      positions,
      from: isWhole ? 0 : Math.min(firstChanged({ changes }), ...read),
      to: Math.max(...read) + 1,
      sites: sites.map((place) => zeros(shapeAt(place))),
      values: [] as number[],
      baseStates: new Map<number, Float32Array>(),
    };
  });

  const entries = runs.flatMap(({ changes }) => changes.map(entryOf));
  const layer = Math.min(lowest, variant.firstAdaptedLayer, ...new Set(entries));
  for (const group of grouped(runs)) {
    const [texts, branches] = [group.map(({ tokens }) => tokens), group.map((run, text) => ({ ...run, text }))];
    for (const { text, terms, baseStates } of branches) {
      for (const [i, { kind, position }] of terms.entries()) {
        if (kind !== 'kl') continue;
        const read = (base: Baseline): Promise<Float32Array> =>
          base.entering(dimensions.layers, [{ text, position }], pause);
        baseStates.set(i, await baselinesOf(resources).use(resources.base(), texts, read));
      }
    }
    await baselinesOf(resources).use(variant.unadapted, texts, (baseline) =>
      baseline.branch(branches, layer, pause, (step, residual) =>
        differentiation.run(step, baseline, { layer, residual }),
      ),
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
    weights: sums.weights,
    factors,
  };
  const arrays = [...result.sites.flat(), ...result.weights, ...factors.flatMap(({ left, right }) => [left, right])];
  if (!arrays.every(({ data }) => allFinite(data))) throw new NonFiniteError('the gradient');
  return result;
}
