// Interventions as values, which a script passes to the functions that run the model.
import { UserError } from '../../common/errors';
import { didYouMean, formatShape, quote } from '../../common/text';
import { type Change, type Intervention, type Site, SITES } from '../../infer/interventions';
import { allFinite, type NdArray, type Region } from '../../tensor/array';
import { transpose } from '../array-math';
import type { Context } from '../context';
import { scatter, type View, viewOfRegion } from '../layout';
import { boxAround } from '../pieces';
import { asInteger, asString, is, mismatch, type TensorValue, type Value, wrapIndex } from '../values';
import { type Builtin, define, SANDBOX_ONLY } from './define';
import { oneOrMany } from './texts';

/** None, an intervention, or a list of them, however nested. */
export function interventionsIn(value: Value, depth = 0): Intervention[] {
  if (value === null) return [];
  if (is(value, 'intervention')) return [...value.parts];
  if (is(value, 'list', 'tuple') && depth < 8) return value.items.flatMap((item) => interventionsIn(item, depth + 1));
  throw mismatch('interventions', value, 'what add_activation or one of its relatives gives, or a list of those');
}

export function siteNamed(value: Value, what = 'site'): Site {
  const name = is(value, 'function') ? value.name.replace('attention_pattern', 'pattern') : asString(value, what);
  const site = SITES.find((one) => one === name);
  if (site) return site;
  throw new UserError(
    `There is no site ${quote(name)}; expected one of ${SITES.join(', ')}.${didYouMean(name, SITES)}`,
  );
}

/** One index or several, each counted from 0. */
export async function indicesIn(value: Value, length: number, what: string, context: Context): Promise<number[]> {
  const indices = (await oneOrMany(value, context)).map((item) => wrapIndex(asInteger(item, what), length, what));
  if (indices.length === 0) throw mismatch(what, value, `at least one ${what}`);
  if (new Set(indices).size < indices.length) throw new UserError(`A ${what} is named twice. Name each once.`);
  return indices;
}

export async function layersOf(site: Site, layer: Value, context: Context): Promise<number[]> {
  const { layers } = context.target.model.checkpoint.architecture.dimensions;
  if (site === 'embedding') {
    if (layer === null) return [0];
    throw mismatch('layer', layer, 'None, since the embedding comes before the layers');
  }
  if (layer !== null) return indicesIn(layer, layers, 'layer', context);
  throw new UserError(
    `The site ${site} needs a layer. Add layer=${layers >> 1}, say, or layer=range(${layers}) for all.`,
  );
}

/** A copy, since the script may go on to change its own array. */
async function kept(value: Value, what: string, context: Context): Promise<NdArray> {
  const { shape, data } = await context.array(value, what);
  if (!allFinite(data)) throw new UserError(`${what} has a value that is not finite.`);
  context.meter.reserve(data.byteLength);
  return { shape, data: data.slice() };
}

/** For each axis of a matrix, the axis of the stored tensor that it runs along, and its place in that axis's [rank, length]. */
export function factorPlaces({ tensor, view }: TensorValue, rank: number): { axis: number; view: View }[] {
  const region = boxAround(tensor, view).selection as Region;
  return view.axes.map(({ along }) => ({
    axis: along!,
    view: viewOfRegion([rank, tensor.shape[along!]!], [[0, rank], region[along!]!]),
  }));
}

const change = (action: Change['action'], values: string, summary: string): Builtin =>
  define(
    `${action}_activation(site, ${values}, layer=None, position=None, head=None)`,
    summary,
    async (context, name, given, layer, position, head) => {
      const site = siteNamed(name);
      const positions =
        position === null ? undefined : (await oneOrMany(position, context)).map((item) => asInteger(item, 'position'));
      if (positions?.length === 0) throw mismatch('position', position, 'at least one position');
      const common = { site, action, positions, values: await kept(given, values, context) };
      const { byLayer } = context.target.model.checkpoint.architecture.dimensions;
      const parts: Change[] = [];
      for (const at of await layersOf(site, layer, context)) {
        const heads = head === null ? [undefined] : await indicesIn(head, byLayer[at]!.heads, 'head', context);
        parts.push(...heads.map((one) => ({ ...common, layer: at, head: one })));
      }
      return { kind: 'intervention', parts };
    },
    SANDBOX_ONLY,
  );

export const INTERVENTION_FUNCTIONS: Builtin[] = [
  change('set', 'values', 'An intervention that replaces the values at a site.'),
  change('add', 'values', 'An intervention that adds to the values at a site.'),
  change('scale', 'factor', 'An intervention that multiplies the values at a site.'),
  define(
    'low_rank(matrix, left, right)',
    "An intervention that acts as if left @ right were added to a layer's matrix, without rounding.",
    async (context, matrix, givenLeft, givenRight) => {
      const isMatrix = is(matrix, 'tensor') && matrix.shape.length === 2 && matrix.tensor.shape.length === 2;
      if (!isMatrix) throw mismatch('matrix', matrix, "a layer's or a head's matrix, such as layers[3].mlp.out");
      const [left, right] = [await kept(givenLeft, 'left', context), await kept(givenRight, 'right', context)];
      const [[rows, columns], rank] = [matrix.shape as [number, number], left.shape[1]];
      const expected =
        rank === undefined
          ? [[rows], [columns]]
          : [
              [rows, rank],
              [rank, columns],
            ];
      if (rank === 0 || [left, right].some(({ shape }, i) => String(shape) !== String(expected[i])))
        throw new UserError(
          `left is ${formatShape(left.shape)} and right is ${formatShape(right.shape)}; expected [${rows}, rank] and [rank, ${columns}], or two vectors of those lengths.`,
        );
      const turned = transpose({ dtype: 'float', shape: [rows, rank ?? 1], data: left.data }, context.meter);
      // The engine takes a factor for each axis of the whole stored tensor, so they are zero outside this part of it.
      const stored = matrix.tensor.shape.map((length) => ({
        shape: [rank ?? 1, length],
        data: context.meter.floats([rank ?? 1, length]),
      }));
      for (const [i, { axis, view }] of factorPlaces(matrix, rank ?? 1).entries())
        scatter(stored[axis]!.data, view, [turned, right][i]!.data);
      const part = { tensor: matrix.tensor.name, left: stored[0]!, right: stored[1]! };
      return { kind: 'intervention', parts: [part], factorsOf: { matrix, areVectors: rank === undefined } };
    },
    SANDBOX_ONLY,
  ),
];
