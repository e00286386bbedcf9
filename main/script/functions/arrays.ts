// Making arrays, and changing their type.
import { UserError } from '../../common/errors';
import { formatShape } from '../../common/text';
import { sizeOf } from '../../tensor/array';
import { broadcastTo, converted, filled } from '../array-math';
import type { Context } from '../context';
import type { Dtype } from '../layout';
import {
  arrayValue,
  asInteger,
  asNumber,
  dtypeNamed,
  is,
  isArrayLike,
  isScalar,
  list,
  mismatch,
  scalarOf,
  type SequenceValue,
  truthOf,
  type Value,
} from '../values';
import { type Builtin, define, METHOD } from './define';

/** Takes `f(2, 3)` and `f((2, 3))` alike. */
export function asShape(value: Value, least = 0): number[] {
  const outer = is(value, 'list', 'tuple') ? value.items : [value];
  const items = outer.length === 1 && is(outer[0], 'list', 'tuple') ? outer[0].items : outer;
  const shape = items.map((item) => asInteger(item, 'A length'));
  if (shape.length > 8 || shape.some((length) => length < least || length > 2 ** 28))
    throw new UserError(`The shape is ${formatShape(shape)}; expected up to 8 lengths from 0 to 268,435,456.`);
  return shape;
}

function asDtype(value: Value, fallback: Dtype): Dtype {
  const dtype = value === null ? fallback : dtypeNamed(value);
  if (dtype) return dtype;
  throw mismatch(
    'dtype',
    value,
    'float, int or bool. Floats are FP32, though sums, solve and svd work in double precision',
  );
}

export async function copyOf(context: Context, x: Value, dtype: Value = null): Promise<Value> {
  const array = await context.dense(x, 'x');
  return arrayValue(converted(array, asDtype(dtype, array.dtype), context.meter));
}

/** A type such as `np.float32`, which is also a function. */
export const converter = (name: string): Builtin => define(`${name}(x)`, '', (context, x) => copyOf(context, x, name));

async function full(context: Context, shape: readonly number[], value: Value, dtype: Dtype): Promise<Value> {
  const given = await context.dense(value, 'The value');
  if (dtype !== 'float' && given.data.some((x) => !Number.isInteger(x)))
    throw mismatch('The value', value, `one that an array of ${dtype} can hold. Pass dtype=float`);
  return arrayValue(broadcastTo(converted(given, dtype, context.meter), shape, context.meter));
}

async function fullLike(context: Context, x: Value, value: Value, dtype: Value): Promise<Value> {
  // The shape of weights is known without reading them.
  const like = is(x, 'tensor') ? { shape: x.shape, dtype: 'float' as const } : await context.dense(x, 'x');
  return full(context, like.shape, value, asDtype(dtype, like.dtype));
}

const constant = (name: string, value: bigint): Builtin[] => [
  define(`${name}(*shape, dtype=None)`, `An array of ${name}.`, (context, lengths, dtype) => {
    const { items } = lengths as SequenceValue;
    const hasType = is(items.at(-1), 'function');
    const shape = asShape(list(hasType ? items.slice(0, -1) : items));
    return full(context, shape, value, asDtype(hasType ? items.at(-1)! : dtype, 'float'));
  }),
  define(`${name}_like(x, dtype=None)`, `An array of ${name} with the shape and type of x.`, (context, x, dtype) =>
    fullLike(context, x, value, dtype),
  ),
];

function nested(shape: readonly number[], valueAt: (i: number) => Value, first = 0): Value {
  if (shape.length === 0) return valueAt(first);
  const [inner, size] = [shape.slice(1), sizeOf(shape.slice(1))];
  return list(Array.from({ length: shape[0]! }, (_, i) => nested(inner, valueAt, first + i * size)));
}

export const ARRAY_FUNCTIONS: Builtin[] = [
  define('array(x, dtype=None)', 'A new array from nested lists of numbers.', copyOf),
  define('asarray(x, dtype=None)', 'x if it is an array already, and else a new one.', async (context, x, dtype) => {
    const own = is(x, 'array') ? x.store.dtype : 'float';
    return isArrayLike(x) && asDtype(dtype, own) === own ? x : copyOf(context, x, dtype);
  }),
  define('copy(x)', 'A copy that later writes leave alone.', copyOf, METHOD),
  define('astype(x, dtype)', 'A copy as float, int or bool.', copyOf, METHOD),
  define(
    'tolist(x)',
    'The values as nested lists.',
    async (context, x) => {
      const { dtype, shape, data } = await context.dense(x, 'x');
      context.meter.items(sizeOf(shape.map((length) => length || 1)));
      return nested(shape, (i) => scalarOf(dtype, data[i]!));
    },
    METHOD,
  ),
  define(
    'item(x)',
    'The one value of an array.',
    async (context, x) => {
      const { dtype, data } = await context.dense(x, 'x');
      if (data.length !== 1) throw mismatch('x', x, 'one value');
      return isScalar(x) ? x : scalarOf(dtype, data[0]!);
    },
    METHOD,
  ),
  ...constant('zeros', 0n),
  ...constant('ones', 1n),
  define('full(shape, fill_value, dtype=None)', 'An array of one value.', async (context, shape, value, dtype) =>
    full(context, asShape(shape), value, asDtype(dtype, (await context.dense(value, 'The value')).dtype)),
  ),
  define('full_like(x, fill_value, dtype=None)', 'An array of one value, with the shape and type of x.', fullLike),
  define('eye(n, columns=None, k=0, dtype=None)', 'The identity matrix.', ({ meter }, n, columns, k, dtype) => {
    const [height, width] = asShape(list([n, columns ?? n])) as [number, number];
    const shift = asInteger(k, 'k');
    const valueAt = (i: number): number => Number(i % width === Math.floor(i / width) + shift);
    return arrayValue(filled(asDtype(dtype, 'float'), [height, width], valueAt, meter));
  }),
  define(
    'arange(start, stop=None, step=1, dtype=None)',
    'The numbers from start up to stop, or from 0 with one argument.',
    ({ meter }, start, stop, step, dtype) => {
      const given = stop === null ? [0n, start, step] : [start, stop, step];
      const [from, to, stride] = given.map((value) => asNumber(value, 'The argument')) as [number, number, number];
      const length = Math.max(0, Math.ceil((to - from) / stride));
      if (stride === 0 || !Number.isFinite(length))
        throw new UserError('This range never ends; expected finite bounds and a step other than 0.');
      const type = asDtype(dtype, given.some((value) => typeof value === 'number') ? 'float' : 'int');
      if (type === 'bool') throw mismatch('dtype', dtype, 'float or int');
      return arrayValue(filled(type, [length], (i) => from + i * stride, meter));
    },
  ),
  define(
    'linspace(start, stop, num=50, endpoint=True, dtype=None)',
    'So many evenly spaced numbers from start to stop.',
    ({ meter }, start, stop, num, endpoint, dtype) => {
      const [from, to, shape] = [asNumber(start, 'start'), asNumber(stop, 'stop'), asShape(asInteger(num, 'num'))];
      const gaps = Math.max(1, shape[0]! - Number(truthOf(endpoint)));
      const type = asDtype(dtype, 'float');
      if (type === 'bool') throw mismatch('dtype', dtype, 'float or int');
      const valueAt = (i: number): number => (i === gaps ? to : from + i * ((to - from) / gaps));
      return arrayValue(filled(type, shape, type === 'int' ? (i) => Math.floor(valueAt(i)) : valueAt, meter));
    },
  ),
];
