// Changes to what a model computes that leave its weights alone.
import { UserError } from '../common/errors';
import { formatShape, plural } from '../common/text';
import { factorInputs, type InnerSite, siteInputs } from '../compute/graph';
import type { Feeds } from '../compute/runtime';
import { CAPTURE_KINDS, type Dimensions } from '../model/architectures/types';
import { allFinite, concatenate, type NdArray } from '../tensor/array';
import type { AttentionPlan, Step } from './attention';

/** `embedding` is what enters the first layer, and `residual` is what leaves a layer. */
export const SITES = ['embedding', ...CAPTURE_KINDS, 'pattern'] as const;

export type Site = (typeof SITES)[number];

export interface Place {
  site: Site;
  /** It is 0 for the embedding. */
  layer: number;
}

/** Sets, adds to or scales the values at a site. */
export interface Change extends Place {
  action: 'set' | 'add' | 'scale';
  /** Only for `attention_heads` and `pattern`. Without it, all heads. */
  head?: number;
  /** Only for `mlp_hidden`. Without it, all neurons. */
  neuron?: number;
  /** A negative one counts from the end of the prompt. Without them, every token, and those that are generated. */
  positions?: readonly number[];
  /** Repeated to [positions, width], or for a pattern to [heads, positions, keys]. */
  values: NdArray;
}

/** Runs as if the sum of `left[k]` [rows] times `right[k]` [columns] were added to a layer's matrix, in FP32. */
export interface LowRank {
  tensor: string;
  /** [rank, rows] */
  left: NdArray;
  /** [rank, columns] */
  right: NdArray;
}

export type Intervention = Change | LowRank;

export interface Intervened {
  /** Those at one place act in this order. */
  interventions?: readonly Intervention[];
}

/** Changes that `placeChanges` has fitted to one sequence. */
export interface Changed {
  readonly changes?: readonly Change[];
}

export const isLowRank = (one: Intervention): one is LowRank => 'tensor' in one;

/** The first layer that depends on a place. */
export const entryOf = ({ site, layer }: Place): number => (site === 'residual' ? layer + 1 : layer);

export const isInner = (site: Site): site is InnerSite => site !== 'embedding' && site !== 'residual';

export function widthAt(site: Exclude<Site, 'pattern'>, layer: number, { hidden, byLayer }: Dimensions): number {
  const { intermediate, heads, headDim } = byLayer[layer]!;
  return site === 'mlp_hidden' ? intermediate : site === 'attention_heads' ? heads * headDim : hidden;
}

/** The first position that depends on more than the tokens. */
export const firstChanged = ({ changes = [] }: Changed): number =>
  changes.reduce((first, { positions = [0] }) => Math.min(first, ...positions), Infinity);

export function checkPlace({ site, layer }: Place, { layers, byLayer }: Dimensions): void {
  const count = site === 'embedding' ? 1 : layers;
  if (!(Number.isInteger(layer) && layer >= 0 && layer < count))
    throw new UserError(`The layer of ${site} is ${layer}; expected 0 to ${count - 1}.`);
  if (site === 'pattern' && byLayer[layer]!.recurrence) {
    const others = byLayer.flatMap(({ recurrence }, at) => (recurrence ? [] : at));
    throw new UserError(
      `Layer ${layer} is recurrent, so it has no attention pattern. These layers have one: ${others.join(', ')}.`,
    );
  }
}

/** Checks the changes against a prompt of `given` tokens that grows to `total` at most, and counts their positions from 0. */
export function placeChanges(
  interventions: readonly Intervention[] = [],
  dimensions: Dimensions,
  given: number,
  total = given,
): Change[] {
  return interventions.flatMap((change) => {
    if (isLowRank(change)) return [];
    const { site, layer, head, neuron, values } = change;
    checkPlace(change, dimensions);
    const { heads, headDim, intermediate } = dimensions.byLayer[layer]!;
    if (head !== undefined && site !== 'pattern' && site !== 'attention_heads')
      throw new UserError(`A change to ${site} names a head; only attention_heads and pattern have heads.`);
    if (head !== undefined && !(head >= 0 && head < heads))
      throw new UserError(`A change names head ${head}; expected 0 to ${heads - 1}.`);
    if (neuron !== undefined && !(site === 'mlp_hidden' && neuron >= 0 && neuron < intermediate))
      throw new UserError(
        `A change to ${site} names neuron ${neuron}; expected mlp_hidden, and 0 to ${intermediate - 1}.`,
      );
    if (!allFinite(values.data)) throw new UserError(`A change to ${site} has a value that is not finite.`);

    const spansText = (length = 1): boolean => length >= given && length <= total;
    const rows = values.shape.at(-2) ?? 1;
    const positions =
      change.positions?.map((position) => {
        if (position >= -given && position < total) return position < 0 ? position + given : position;
        throw new UserError(
          `A change to ${site} is at position ${position}, and the text has ${plural(given, 'token')}; expected ${-given} to ${total - 1}.`,
        );
      }) ?? (rows > 1 && spansText(rows) ? [...Array(rows).keys()] : undefined);
    if (positions && new Set(positions).size < positions.length)
      throw new UserError(`A change to ${site} names a position twice. Name each once.`);

    const keys = spansText(values.shape.at(-1)) ? values.shape.at(-1)! : given;
    const count = positions?.length ?? given;
    const full =
      site === 'pattern'
        ? [...(head === undefined ? [heads] : []), count, keys]
        : [count, head !== undefined ? headDim : neuron !== undefined ? 1 : widthAt(site, layer, dimensions)];
    const extra = full.length - values.shape.length;
    if (extra < 0 || values.shape.some((length, axis) => length !== 1 && length !== full[extra + axis])) {
      const axes =
        site !== 'pattern' ? 'positions and width' : `${head === undefined ? 'heads, ' : ''}positions and keys`;
      throw new UserError(
        `A change to ${site} has values of shape ${formatShape(values.shape)}; expected ${formatShape(full)}, by ${axes}, or a number or an array that repeats to that.`,
      );
    }
    return [{ ...change, positions }];
  });
}

/** All the changes of a step at one place, as x × scale + shift. Each is missing if nothing needs it. */
export interface Affine {
  shape: readonly number[];
  scale?: Float32Array;
  shift?: Float32Array;
}

export function affineAt(place: Place, { tokens, parts }: Step<Changed>, plan: AttentionPlan): Affine | undefined {
  const { site, layer } = place;
  const { heads, headDim } = plan.dimensions.byLayer[layer]!;
  let affine: Affine | undefined;
  for (const { sequence, row, first, count } of parts) {
    for (const { action, head, neuron, positions, values, ...at } of sequence.changes ?? []) {
      if (at.site !== site || at.layer !== layer) continue;
      const width = site === 'pattern' ? 0 : widthAt(site, layer, plan.dimensions);
      const shape = site === 'pattern' ? plan.patternShape(layer) : [tokens.length, width];
      const filled = (value: number): Float32Array => new Float32Array(shape.reduce((a, b) => a * b)).fill(value);
      const [ownHeads, ownRows, ownWidth] = [1, 1, 1, ...values.shape].slice(-3) as [number, number, number];
      const changedHeads = head === undefined && site === 'pattern' ? [...Array(heads).keys()] : [head ?? 0];

      for (const [i, position] of (positions ?? Array.from({ length: count }, (_, j) => first + j)).entries()) {
        if (position < first || position >= first + count) continue;
        affine ??= { shape };
        const scale = action === 'add' ? undefined : (affine.scale ??= filled(1));
        const shift = action === 'scale' ? affine.shift : (affine.shift ??= filled(-0));
        for (const one of changedHeads) {
          const token = row + position - first;
          // A token can't be made to see later ones.
          const [start, length] =
            site === 'pattern'
              ? [plan.patternAt(layer, token, one), Math.min(position + 1, ownWidth > 1 ? ownWidth : Infinity)]
              : [
                  token * width + (neuron ?? one * headDim),
                  head !== undefined ? headDim : neuron !== undefined ? 1 : width,
                ];
          const from = ((one % ownHeads) * ownRows + (i % ownRows)) * ownWidth;
          for (let j = 0; j < length; j++) {
            const value = values.data[from + (j % ownWidth)]!;
            if (scale) scale[start + j]! *= action === 'set' ? 0 : value;
            if (!shift) continue;
            const before = shift[start + j]!;
            shift[start + j] = action === 'set' ? value : action === 'add' ? before + value : before * value;
          }
        }
      }
    }
  }
  return affine;
}

/** The changes to the residual that enters a layer. */
export const affineBefore = (layer: number, step: Step<Changed>, plan: AttentionPlan): Affine | undefined =>
  affineAt(layer === 0 ? { site: 'embedding', layer } : { site: 'residual', layer: layer - 1 }, step, plan);

export function applyAffine(x: Float32Array, { scale, shift }: Omit<Affine, 'shape'> = {}): void {
  for (let i = 0; scale && i < x.length; i++) x[i]! *= scale[i]!;
  for (let i = 0; shift && i < x.length; i++) x[i]! += shift[i]!;
}

/** The inputs that make a step's changes inside a layer. */
export function changeFeeds(layer: number, step: Step<Changed>, plan: AttentionPlan): Feeds {
  const feeds: Feeds = {};
  const changes = step.parts.flatMap(({ sequence }) => sequence.changes?.filter((one) => one.layer === layer) ?? []);
  for (const site of new Set(changes.map((one) => one.site).filter(isInner))) {
    const { shape = [], ...arrays } = affineAt({ site, layer }, step, plan) ?? ({} as Partial<Affine>);
    for (const which of ['scale', 'shift'] as const)
      if (arrays[which]) feeds[siteInputs(site)[which]] = { shape, data: arrays[which] };
  }
  return feeds;
}

/** Factors for one matrix are stacked, in their order. */
export function factorFeeds(all: readonly LowRank[]): Feeds {
  const feeds: Feeds = {};
  for (const { tensor } of all) {
    for (const side of ['left', 'right'] as const) {
      const arrays = all.flatMap((one) => (one.tensor === tensor ? [one[side]] : []));
      const [data, width] = [concatenate(arrays.map((array) => array.data)), arrays[0]!.shape[1]!];
      feeds[factorInputs(tensor)[side]] = { shape: [data.length / width, width], data };
    }
  }
  return feeds;
}
