// One step of a gradient: forward from its first layer, through the loss, and back.
import { sum } from '../common/lists';
import { discard } from '../compute/discard';
import { cacheBytes, fitsInMemory, memoryFor } from '../compute/execution';
import { SHARED_INPUTS } from '../compute/graph';
import type { Feeds } from '../compute/runtime';
import { productsOf } from '../compute/sessions';
import type { Pause } from '../compute/unit';
import { type NdArray, sizeOf, zeros } from '../tensor/array';
import { addScaled } from '../tensor/low-rank';
import type { AttentionPlan, Step } from './attention';
import type { Baseline, Branch } from './baseline';
import { affineBefore, applyAffine, entryOf, isInner, type Place } from './interventions';
import { type OnGradient, type Scored, valuesOf } from './loss';
import { Sums } from './sums';
import type { Variant } from './variant';

/** So much of a gradient's memory may go to the products of its forward pass. */
const TAPE_SHARE = 0.2;
/** About so many arrays of the size of the attention pattern are alive in a layer's backward pass. */
const PATTERNS_AT_ONCE = 8;

export interface Wanted {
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
  /** Where the machine has room for the weights twice, such a search takes that room, and unloads nothing. */
  mayDouble?: boolean;
  /** Also give the sites' own values. */
  activations?: boolean;
  /** Follow only the residual to the logits, with each norm's scale held. A site's values times that are its direct contribution. */
  isDirect?: boolean;
}

export interface Run extends Branch, Pick<Scored, 'terms'> {
  positions: readonly number[];
  sites: NdArray[];
  activations: NdArray[];
  values: number[];
  /** The base's last residual for each term that is a KL. */
  baseStates: Map<number, Float32Array>;
}

export class Differentiation {
  readonly sums: Sums;
  /** The lowest layer that is run backward. */
  readonly lowest: number;
  private readonly places: readonly Place[];

  constructor(
    private readonly variant: Variant,
    private readonly request: Wanted,
    private readonly pause: Pause,
    /** What a KL is measured from. */
    private readonly reference: Variant,
  ) {
    const { sites = [], weights = [], factors } = request;
    const stacked = factors ? variant.lowRank.map(({ tensor }) => tensor) : [];
    this.places = sites;
    this.sums = new Sums(variant, weights, stacked);
    this.lowest = Math.min(variant.dimensions.layers, ...sites.map(entryOf), ...this.sums.layers);
  }

  async run(step: Step<Run>, baseline: Baseline, start: number): Promise<void> {
    const { variant, pause, lowest, sums } = this;
    const [{ layers, byLayer }, { cache }, { activations, isDirect }] = [variant.dimensions, baseline, this.request];
    const residual = start === 0 ? variant.embed(step) : await baseline.entering(start, step.parts, pause);
    const shaped = (data: Float32Array) => ({ shape: [step.tokens.length, data.length / step.tokens.length], data });

    // Each layer's input is kept, and its products while there is room. A layer without them is run again.
    const tape = new Map<number, { x: Float32Array; products?: Record<string, Float32Array> }>();
    const budget = cacheBytes(variant.checkpoint.parameters, variant.resources.execution.lowMemory).gradient;
    let taken = 0;
    const productNames = (layer: number): string[] => productsOf(variant.layers[layer]!);
    const last = await variant.forward(step, cache, pause, {
      from: { layer: start, residual },
      wants: (layer) => [
        ...(layer >= lowest && taken < TAPE_SHARE * budget ? productNames(layer) : []),
        ...(activations ? this.sitesIn(layer) : []),
      ],
      sees: (layer, outputs, forwardPlan, x) => {
        if (activations) this.keep('activations', step, forwardPlan, layer, x, outputs);
        if (layer < lowest) return;
        const products = taken < TAPE_SHARE * budget ? outputs : undefined;
        tape.set(layer, { x: x.slice(), products });
        taken += x.byteLength + sum(productNames(layer).map((name) => products?.[name]!.byteLength ?? 0));
      },
    });

    const plan = variant.planOf(step, true);
    if (activations) this.keep('activations', step, plan, layers, last);
    const pattern = Math.max(...byLayer.map((_, layer) => sizeOf(plan.patternShape(layer))));
    const packedFrom = await this.makeRoom(budget - taken - PATTERNS_AT_ONCE * 4 * pattern, start);
    /** By the layer that owns them, the gradients of keys and values from the layers that share them. */
    const owed = new Map<number, Record<string, NdArray>>();
    let dy = await this.throughHead(step, last, packedFrom <= layers);
    for (let layer = layers; ; layer--) {
      // `dy` is now the gradient of what enters `layer`.
      this.keep('sites', step, plan, layer, dy);
      applyAffine(dy, { scale: affineBefore(layer, step, plan)?.scale });
      if (layer === 0) sums.addEmbedding(step, dy);
      if (layer === lowest) return;

      await pause();
      const at = layer - 1;
      const goesOn =
        at > lowest || sums.wantsEmbedding || this.places.some((one) => !isInner(one.site) && entryOf(one) === at);
      const { keysFrom = -1, kvHeads, headDim } = byLayer[at]!;
      const shared = keysFrom >= lowest ? Object.values(SHARED_INPUTS) : [];
      const embeddings = sums.ofLayerEmbeddings(at, step);
      const wanted = [
        ...new Set([
          ...(goesOn ? ['x'] : []),
          ...this.sitesIn(at),
          ...sums.namesIn(at),
          ...shared,
          ...embeddings.keys(),
        ]),
      ];
      const { x, products: kept } = tape.get(at)!;
      const names = productNames(at);
      const products = kept ?? (await variant.runLayer(at, x, { step, plan: variant.planOf(step), cache }, names));
      const feeds: Feeds = { ...variant.feedsOf(at, x, { step, plan, cache }), ...owed.get(at), dy: shaped(dy) };
      for (const name of names) feeds[name] = shaped(products[name]!);
      const gradients = await variant.resources.backward.run(
        variant.layers[at]!,
        feeds,
        wanted,
        { isPacked: at >= packedFrom, isDirect },
        (operands) => variant.ruleOf(at, { step, plan, cache }).backward(operands),
      );
      for (const [name, add] of embeddings) add(gradients[name]!);
      for (const name of shared) {
        const total = owed.get(keysFrom)?.[name] ?? zeros([step.tokens.length, kvHeads, headDim]);
        addScaled(total.data, gradients[name]!, 1);
        owed.set(keysFrom, { ...owed.get(keysFrom), [name]: total });
      }
      this.keep('sites', step, plan, at, undefined, gradients);
      for (const name of sums.namesIn(at)) sums.add(name, gradients[name]!);
      if (!goesOn) return;
      const dx = gradients.x!.slice();
      discard(x, dy, ...names.map((name) => products[name]), ...Object.values(gradients));
      dy = dx;
    }
  }

  /** Readies the backward sessions to keep so many bytes. Gives the lowest layer that gets packed weights, after the head. */
  private async makeRoom(room: number, firstRun: number): Promise<number> {
    const { checkpoint, dimensions, resources, layers } = this.variant;
    const isWorthIt = this.request.isSearch && !resources.execution.lowMemory;
    const { parameters } = checkpoint;
    if (isWorthIt && this.request.mayDouble && fitsInMemory(memoryFor(parameters) + 4 * parameters)) {
      await resources.backward.startPass(Infinity);
      return this.lowest;
    }
    const unused = isWorthIt ? layers.slice(0, firstRun) : [];
    const head = dimensions.vocab * dimensions.hidden;
    const sizes = layers.map(({ prefix }) =>
      sum([...checkpoint.architecture.shapes].map(([name, shape]) => (name.startsWith(prefix!) ? sizeOf(shape) : 0))),
    );
    const [all, stored] = [
      room + 4 * sum(sizes.slice(0, unused.length)),
      checkpoint.storedBytes / checkpoint.parameters,
    ];
    const bytesWith = (from: number): number =>
      4 * (head + sum(sizes.slice(from))) + stored * sum(sizes.slice(this.lowest, from));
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
    const onGradient: OnGradient = async (head, first, states, dLogits) => {
      const dStates = await head.backward(states, dLogits, sums, { isPacked, isDirect: this.request.isDirect }, pause);
      for (let i = 0; i * hidden < dStates.length; i++)
        addScaled(dy.subarray(reached[first + i]!.start).subarray(0, hidden), dStates.subarray(i * hidden), 1);
    };
    const values = await valuesOf(variant, reached, pause, onGradient, this.reference);
    reached.forEach(({ sequence }, i) => sequence.values.push(values[i]!));
    return dy;
  }

  private sitesIn(layer: number): string[] {
    return this.places.filter((place) => place.layer === layer && isInner(place.site)).map(({ site }) => site);
  }

  /** Copies the wanted positions out of a step's arrays, for what enters a layer and for the sites inside it. */
  private keep(
    into: 'sites' | 'activations',
    { parts }: Step<Run>,
    plan: AttentionPlan,
    layer: number,
    entering?: Float32Array,
    inside?: Record<string, Float32Array>,
  ): void {
    for (const [i, place] of this.places.entries()) {
      const { site } = place;
      const all = entryOf(place) === layer && (isInner(site) ? inside?.[site] : entering);
      if (!all) continue;
      for (const { sequence, row, first } of parts) {
        const [{ shape, data }, { positions }] = [sequence[into][i]!, sequence];
        const width = shape.at(-1)!;
        for (const [j, position] of positions.entries()) {
          const token = row + position - first;
          if (site !== 'pattern') data.set(all.subarray(token * width, (token + 1) * width), j * width);
          for (let head = 0; site === 'pattern' && head < shape[0]!; head++)
            data.set(
              all.subarray(plan.patternAt(layer, token, head)).subarray(0, position + 1),
              (head * positions.length + j) * width,
            );
        }
      }
    }
  }
}
