// Sorting, and finding the places of values.
import { sizeOf, stridesOf } from '../../tensor/array';
import { alongAxis, filled, mapArray } from '../array-math';
import type { Context } from '../context';
import { type Data, type Dense, steps } from '../layout';
import { COST } from '../meter';
import { arrayValue, asInteger, mismatch, tuple, type Value } from '../values';
import { asShape } from './arrays';
import { type Builtin, define, METHOD } from './define';

/** Equal values keep their order, and NaN comes last. */
export const sortedPlaces = (line: Data): number[] =>
  steps(line.length).sort(
    (a, b) => line[a]! - line[b]! || Number(Number.isNaN(line[a])) - Number(Number.isNaN(line[b])),
  );

async function sortAlong(context: Context, x: Value, axis: Value, wantsPlaces: boolean): Promise<Value> {
  const given = await context.dense(x, 'x');
  const array = axis === null ? { ...given, shape: [given.data.length] } : given;
  context.meter.spend('arithmetic', COST.item * array.data.length);
  const [dtype, sort] = wantsPlaces ? ['int' as const, sortedPlaces] : [array.dtype, (line: Data) => line.toSorted()];
  return arrayValue(alongAxis(array, asInteger(axis ?? 0n, 'axis'), { dtype }, sort, context.meter));
}

function truePlaces({ data }: Dense, { meter }: Context): Dense {
  let [count, at] = [0, 0];
  for (let i = 0; i < data.length; i++) if (data[i] !== 0) count++;
  const next = (): number => {
    while (data[at] === 0) at++;
    return at++;
  };
  return filled('int', [count], next, meter);
}

const unravelled = (places: Dense, shape: readonly number[], { meter }: Context): Value =>
  tuple(
    stridesOf(shape).map((stride, axis) =>
      arrayValue(mapArray(places, 'int', (place) => Math.floor(place / stride) % shape[axis]!, meter)),
    ),
  );

export async function nonzero(context: Context, x: Value): Promise<Value> {
  const array = await context.dense(x, 'x');
  if (array.shape.length === 0) throw mismatch('x', x, 'an array');
  return unravelled(truePlaces(array, context), array.shape, context);
}

export const SEARCH_FUNCTIONS: Builtin[] = [
  define('sort(x, axis=-1)', 'A sorted copy, smallest value first.', (context, x, axis) =>
    sortAlong(context, x, axis, false),
  ),
  define(
    'argsort(x, axis=-1)',
    'The indices that sort an axis, smallest value first.',
    (context, x, axis) => sortAlong(context, x, axis, true),
    METHOD,
  ),
  define('unique(x)', 'The distinct values, in order.', async (context, x) => {
    const { dtype, data } = await context.dense(await sortAlong(context, x, null, false));
    const distinct = data.filter((value, i) => value !== data[i - 1] && !Object.is(value, data[i - 1]));
    return arrayValue({ dtype, shape: [distinct.length], data: distinct });
  }),
  define('nonzero(x)', 'The indices of the true values: a tuple with an array for each axis.', nonzero, METHOD),
  define('flatnonzero(x)', 'The indices of the true values, as if x were one vector.', async (context, x) =>
    arrayValue(truePlaces(await context.dense(x, 'x'), context)),
  ),
  define('isin(x, values)', 'Where x has one of these values.', async (context, x, values) => {
    const [array, { data }] = [await context.dense(x, 'x'), await context.dense(values, 'values')];
    context.meter.items(data.length);
    const wanted = new Set(array.dtype === 'float' ? Float32Array.from(data) : data);
    wanted.delete(NaN);
    return arrayValue(mapArray(array, 'bool', (value) => Number(wanted.has(value)), context.meter));
  }),
  define(
    'unravel_index(indices, shape)',
    'Where flat indices lie in an array of this shape.',
    async (context, x, lengths) => {
      const [places, shape] = [await context.dense(x, 'indices'), asShape(lengths)];
      if (places.dtype !== 'int' || places.data.some((place) => place < 0 || place >= sizeOf(shape)))
        throw mismatch('indices', x, `whole numbers from 0 to ${sizeOf(shape) - 1}`);
      return unravelled(places, shape, context);
    },
  ),
  define('ix_(*lists)', 'An index that takes each item of one list with each of the next.', async (context, lists) => {
    const items = await context.iterate(lists);
    const axes: Value[] = [];
    for (const [axis, item] of items.entries()) {
      const given = await context.dense(item, 'A list');
      if (given.shape.length !== 1) throw mismatch('A list', item, 'one dimension');
      const places = given.dtype === 'bool' || given.data.length === 0 ? truePlaces(given, context) : given;
      axes.push(arrayValue({ ...places, shape: steps(items.length, 0, 1).with(axis, places.data.length) }));
    }
    return tuple(axes);
  }),
];
