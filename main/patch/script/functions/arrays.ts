// Making, reshaping and reducing arrays.
import { UserError } from '../../../common/errors';
import { formatShape } from '../../../common/text';
import { Random } from '../../../common/random';
import { type NdArray, sameShape, sizeOf } from '../../../tensor/array';
import { argmax, normOf, softmax, summarize, topIndices } from '../../../tensor/summary';
import { alongAxis, broadcastShape, broadcastTo, mapArray, permute, steps, zipArrays } from '../array-math';
import type { Context } from '../context';
import { COST } from '../meter';
import { arrayValue, asInteger, asNumber, is, list, mismatch, truthOf, tuple, type Value, wrapIndex } from '../values';
import { type Builtin, define } from './define';

/** Takes `f(2, 3)` and `f((2, 3))` alike. */
function asShape(value: Value, least = 0): number[] {
  const items = is(value, 'list', 'tuple') ? value.items : [value];
  if (items.length === 1 && is(items[0], 'list', 'tuple') && items[0].items.every((item) => typeof item === 'number'))
    return asShape(items[0], least);
  const shape = items.map((item) => asInteger(item, 'A length'));
  if (shape.length > 8 || shape.some((length) => length < least || length > 2 ** 28))
    throw mismatch('The shape', value, 'up to 8 lengths from 0 to 268,435,456');
  return shape;
}

function filled(context: Context, shape: number[], valueAt: (index: number) => number): Value {
  const data = context.meter.floats(shape);
  for (let i = 0; i < data.length; i++) data[i] = valueAt(i);
  return arrayValue({ shape, data });
}

const elementwise = (name: string, summary: string, apply: (x: number) => number): Builtin =>
  define(`${name}(x)`, summary, async (context, x) =>
    typeof x === 'number' ? apply(x) : arrayValue(mapArray(await context.array(x, 'x'), apply, context.meter)),
  );

const pairwise = (name: string, summary: string, apply: (a: number, b: number) => number): Builtin =>
  define(`${name}(a, b)`, summary, async (context, a, b) =>
    arrayValue(zipArrays(await context.array(a, 'a'), await context.array(b, 'b'), apply, context.meter)),
  );

async function reduce(
  context: Context,
  x: Value,
  axis: Value,
  keepdims: Value,
  apply: (line: Float32Array) => number,
): Promise<Value> {
  const array = await context.array(x, 'x');
  if (axis === null) {
    context.meter.spend('arithmetic', COST.elementwise * array.data.length);
    const result = apply(array.data);
    return truthOf(keepdims)
      ? filled(
          context,
          array.shape.map(() => 1),
          () => result,
        )
      : result;
  }
  const at = wrapIndex(asInteger(axis, 'axis'), array.shape.length, 'axis');
  const { shape, data } = alongAxis(array, at, 1, (line) => [apply(line)], context.meter);
  return arrayValue({ shape: truthOf(keepdims) ? shape : shape.toSpliced(at, 1), data });
}

const reduction = (name: string, summary: string, apply: (line: Float32Array) => number): Builtin =>
  define(`${name}(x, axis=None, keepdims=False)`, summary, (context, x, axis, keepdims) =>
    reduce(context, x, axis, keepdims, apply),
  );

const nonEmpty =
  (apply: (line: Float32Array) => number) =>
  (line: Float32Array): number => {
    if (line.length === 0) throw new UserError('The array is empty; expected at least one value.');
    return apply(line);
  };

/** Python's `max(1, 2)` as well as NumPy's `x.max(axis)`. */
const extreme = (name: 'min' | 'max', summary: string): Builtin =>
  define(`${name}(x, axis=None, keepdims=False)`, summary, (context, x, axis, keepdims) => {
    if (typeof x === 'number')
      return Math[name](
        x,
        ...[axis, keepdims]
          .filter((other) => other !== null && other !== false)
          .map((other) => asNumber(other, 'The argument')),
      );
    if (
      is(x, 'list', 'tuple') &&
      axis === null &&
      x.items.length > 0 &&
      x.items.every((item) => typeof item === 'number')
    )
      return x.items.reduce((a, b) => Math[name](a, b));
    return reduce(
      context,
      x,
      axis,
      keepdims,
      nonEmpty((line) => summarize([line])[name]),
    );
  });

function roundHalfEven(x: number): number {
  const nearest = Math.round(x);
  return Math.abs(x % 1) === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

function concatenateAlong(parts: readonly NdArray[], axis: number, context: Context): NdArray {
  const first = parts[0];
  if (!first) throw new UserError('The list is empty; expected at least one array.');
  const at = wrapIndex(axis, first.shape.length, 'axis');
  const stray = parts.find(({ shape }) => !sameShape(shape.toSpliced(at, 1, 0), first.shape.toSpliced(at, 1, 0)));
  if (stray)
    throw new UserError(
      `The list has the shapes ${formatShape(first.shape)} and ${formatShape(stray.shape)}; they may differ only along axis ${at}.`,
    );
  const shape = first.shape.with(
    at,
    parts.reduce((length, part) => length + part.shape[at]!, 0),
  );
  const data = context.meter.floats(shape);
  for (let block = 0, offset = 0; block < sizeOf(shape.slice(0, at)); block++) {
    for (const part of parts) {
      const size = sizeOf(part.shape.slice(at));
      data.set(part.data.subarray(block * size, (block + 1) * size), offset);
      offset += size;
    }
  }
  return { shape, data };
}

async function copyOf(context: Context, x: Value): Promise<Value> {
  return arrayValue(
    mapArray(await context.array(x, 'x'), (value) => value, context.meter),
    is(x, 'array') && x.mask,
  );
}

/** These are also methods, as in `x.mean(axis=0)`. */
export const ARRAY_METHODS: Builtin[] = [
  reduction('sum', 'The sum of all values, or along an axis. Use axis=0 to add up a list of vectors.', (line) =>
    line.reduce((a, b) => a + b, 0),
  ),
  reduction(
    'mean',
    'The mean of all values, or along an axis. Use axis=0 to average a list of vectors.',
    nonEmpty((line) => summarize([line]).mean),
  ),
  reduction(
    'std',
    'The population standard deviation.',
    nonEmpty((line) => summarize([line]).std),
  ),
  reduction('norm', 'The Euclidean length of all values, or along an axis.', normOf),
  extreme('min', 'The smallest value.'),
  extreme('max', 'The largest value.'),
  reduction('argmax', 'Where the largest value is.', nonEmpty(argmax)),
  reduction(
    'argmin',
    'Where the smallest value is.',
    nonEmpty((line) => argmax(line.map((x) => -x))),
  ),
  elementwise('abs', 'Each value without its sign.', Math.abs),
  define('copy(x)', 'A copy that later writes leave alone.', copyOf),
  define(
    'reshape(x, *shape)',
    'The same values in another shape. One length may be -1.',
    async (context, x, lengths) => {
      const array = await context.array(await copyOf(context, x));
      const asked = asShape(lengths, -1);
      const shape = asked.map((length) => (length === -1 ? array.data.length / -sizeOf(asked) : length));
      if (sizeOf(shape) === array.data.length && shape.every((length) => Number.isInteger(length) && length >= 0))
        return arrayValue({ shape, data: array.data });
      throw new UserError(
        `${formatShape(array.shape)} has ${array.data.length} values, which don't fit ${formatShape(asked)}.`,
      );
    },
  ),
  define(
    'topk(x, k, largest=True)',
    'The k largest values along the last axis, and their indices: values, indices = topk(x, 5).',
    async (context, x, count, largest) => {
      const [array, k] = [await context.array(x, 'x'), asInteger(count, 'k')];
      if (k < 1 || k > (array.shape.at(-1) ?? 0)) throw mismatch('k', count, `1 to ${array.shape.at(-1) ?? 0}`);
      const top = (line: Float32Array): number[] =>
        topIndices(truthOf(largest) ? line : line.map((value) => -value), k);
      const values = alongAxis(array, -1, k, (line) => top(line).map((i) => line[i]!), context.meter);
      return tuple([arrayValue(values), arrayValue(alongAxis(array, -1, k, top, context.meter))]);
    },
  ),
  define('argsort(x)', 'The indices that sort the last axis, smallest value first.', async (context, x) => {
    const array = await context.array(x, 'x');
    const length = array.shape.at(-1) ?? 0;
    context.meter.spend('arithmetic', COST.item * array.data.length);
    return arrayValue(
      alongAxis(
        array,
        -1,
        length,
        (line) =>
          topIndices(
            line.map((value) => -value),
            length,
          ),
        context.meter,
      ),
    );
  }),
  define('tolist(x)', 'The rows or values as a list.', async (context, x) => list(await context.iterate(x, 'x'))),
];

export const ARRAY_FUNCTIONS: Builtin[] = [
  ...ARRAY_METHODS,
  define('array(x)', 'An array from nested lists of numbers.', copyOf),
  define('zeros(*shape)', 'An array of zeros.', (context, shape) => filled(context, asShape(shape), () => 0)),
  define('ones(*shape)', 'An array of ones.', (context, shape) => filled(context, asShape(shape), () => 1)),
  define('eye(n)', 'The identity matrix.', (context, n) => {
    const [size] = asShape(asInteger(n, 'n')) as [number];
    return filled(context, [size, size], (i) => Number(i % (size + 1) === 0));
  }),
  define('arange(n)', 'The array 0, 1, …, n − 1.', (context, n) =>
    filled(context, asShape(asInteger(n, 'n')), (i) => i),
  ),
  define(
    'randn(*shape, seed=0)',
    'Standard normal values. The same seed always gives the same ones.',
    (context, shape, seed) => {
      const random = new Random(`randn ${asInteger(seed, 'seed')}`);
      context.meter.spend('arithmetic', COST.item * sizeOf(asShape(shape)));
      return filled(context, asShape(shape), () => random.normal());
    },
  ),
  define('stack(arrays, axis=0)', 'Joins arrays of one shape along a new axis.', async (context, arrays, axis) => {
    const array = await context.array(arrays, 'arrays');
    const order = steps(array.shape.length - 1, 1, 1).toSpliced(
      wrapIndex(asInteger(axis, 'axis'), array.shape.length, 'axis'),
      0,
      0,
    );
    return arrayValue(permute(array, order, context.meter));
  }),
  define('concatenate(arrays, axis=0)', 'Joins arrays along an axis that they have.', async (context, arrays, axis) => {
    const parts: NdArray[] = [];
    for (const item of await context.iterate(arrays, 'arrays')) parts.push(await context.array(item, 'An item'));
    return arrayValue(concatenateAlong(parts, asInteger(axis, 'axis'), context));
  }),
  elementwise('sqrt', 'The square root of each value.', Math.sqrt),
  elementwise('exp', 'e to the power of each value.', Math.exp),
  elementwise('log', 'The natural logarithm of each value.', Math.log),
  elementwise('tanh', 'The hyperbolic tangent of each value.', Math.tanh),
  elementwise('sign', '-1, 0 or 1 for each value.', Math.sign),
  elementwise('silu', "x × sigmoid(x), the MLP's activation.", (x) => x / (1 + Math.exp(-x))),
  pairwise('maximum', 'The larger of each pair of values.', Math.max),
  pairwise('minimum', 'The smaller of each pair of values.', Math.min),
  define('round(x, digits=0)', 'Each value to a number of decimal places.', async (context, x, digits) => {
    const scale = 10 ** asInteger(digits, 'digits');
    const apply = (value: number): number => roundHalfEven(value * scale) / scale;
    return typeof x === 'number' ? apply(x) : arrayValue(mapArray(await context.array(x, 'x'), apply, context.meter));
  }),
  define('clip(x, low, high)', 'Each value kept between low and high.', async (context, x, low, high) => {
    const [least, most] = [asNumber(low ?? -Infinity, 'low'), asNumber(high ?? Infinity, 'high')];
    return arrayValue(
      mapArray(await context.array(x, 'x'), (value) => Math.min(most, Math.max(least, value)), context.meter),
    );
  }),
  define('where(condition, a, b)', 'a where the condition holds, and b elsewhere.', async (context, ...args) => {
    const arrays: NdArray[] = [];
    for (const arg of args) arrays.push(await context.array(arg, 'The argument'));
    const shape = arrays.map((array) => [...array.shape]).reduce((a, b) => broadcastShape(a, b));
    const [condition, a, b] = arrays.map((array) => broadcastTo(array, shape, context.meter).data);
    return filled(context, shape, (i) => (condition![i] ? a![i]! : b![i]!));
  }),
  define('softmax(x, axis=-1)', 'Logits to probabilities.', async (context, x, axis) => {
    const [array, at] = [await context.array(x, 'x'), asInteger(axis, 'axis')];
    return arrayValue(alongAxis(array, at, array.shape.at(at) ?? 0, softmax, context.meter));
  }),
];
