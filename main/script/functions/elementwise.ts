// Functions of each value, or of each pair of values.
import { sameShape } from '../../tensor/array';
import { broadcastShape, broadcastTo, filled, mapArray, widest, zipArrays } from '../array-math';
import type { Context } from '../context';
import type { Dense, Dtype } from '../layout';
import { arithmetic } from '../operators';
import { fixed } from '../show';
import { arrayValue, asInteger, asNumber, dtypeOf, is, isScalar, scalarOf, type Value } from '../values';
import { type Builtin, define, METHOD } from './define';
import { asWhole } from './python';
import { nonzero } from './searching';

/** Without `dtype`, the result has the type of x. A plain number keeps its double precision. */
async function mapped(context: Context, x: Value, apply: (x: number) => number, dtype?: Dtype): Promise<Value> {
  if (isScalar(x)) {
    const [type, result] = [dtype ?? dtypeOf(x), apply(Number(x))];
    return type === 'float' ? result : type === 'int' ? asWhole(result) : scalarOf(type, result);
  }
  const array = await context.dense(x, 'x');
  return arrayValue(mapArray(array, dtype ?? array.dtype, apply, context.meter));
}

export const elementwise = (name: string, summary: string, apply: (x: number) => number, dtype?: Dtype): Builtin =>
  define(`${name}(x)`, summary, (context, x) => mapped(context, x, apply, dtype));

async function paired(context: Context, a: Value, b: Value, apply: (a: number, b: number) => number, dtype?: Dtype) {
  const [left, right] = [await context.dense(a, 'a'), await context.dense(b, 'b')];
  return arrayValue(zipArrays(left, right, dtype ?? widest(left.dtype, right.dtype), apply, context.meter));
}

const pairwise = (name: string, summary: string, apply: (a: number, b: number) => number, dtype?: Dtype): Builtin =>
  define(`${name}(a, b)`, summary, (context, a, b) => paired(context, a, b, apply, dtype));

function roundHalfEven(x: number): number {
  const nearest = Math.round(x);
  return Math.abs(x % 1) === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

function rounding(digits: number): (x: number) => number {
  const scale = 10 ** Math.min(300, Math.abs(digits));
  if (digits < 0) return (x) => roundHalfEven(x / scale) * scale;
  return (x) => (Number.isInteger(x) ? x : roundHalfEven(x * scale) / scale);
}

const PYTHON_ROUND = define('round(x, digits=None)', '', (context, x, digits) => {
  if (digits === null) return asWhole(roundHalfEven(asNumber(x, 'x')));
  const places = asInteger(digits, 'digits');
  const isDecimal = typeof x === 'number' && Number.isFinite(x) && places >= 0 && places < 90;
  return isDecimal ? Number(fixed(x, places)) : mapped(context, x, rounding(places));
});

function isClose(context: Context, a: Value, b: Value, rtol: Value, atol: Value): Promise<Value> {
  const [relative, absolute] = [asNumber(rtol, 'rtol'), asNumber(atol, 'atol')];
  const holds = (x: number, y: number): boolean =>
    x === y || (Number.isFinite(y) && Math.abs(x - y) <= absolute + relative * Math.abs(y));
  return paired(context, a, b, (x, y) => Number(holds(x, y)), 'bool');
}

const allTrue = async (context: Context, truths: Value): Promise<boolean> =>
  !(await context.dense(truths)).data.includes(0);

export const ELEMENTWISE_FUNCTIONS: Builtin[] = [
  { ...elementwise('abs', 'Each value without its sign.', Math.abs), ...METHOD },
  elementwise('sign', '-1, 0 or 1 for each value.', Math.sign),
  elementwise('floor', 'Each value rounded down.', Math.floor),
  elementwise('ceil', 'Each value rounded up.', Math.ceil),
  define(
    'round(x, digits=0)',
    'Each value to a number of decimal places.',
    (context, x, digits) => {
      const isMask = typeof x === 'boolean' || (is(x, 'array') && x.store.dtype === 'bool');
      return mapped(context, x, rounding(asInteger(digits, 'digits')), isMask ? 'float' : undefined);
    },
    { ...METHOD, bare: ([x]) => (isScalar(x) ? PYTHON_ROUND : undefined) },
  ),
  elementwise('sqrt', 'The square root of each value.', Math.sqrt, 'float'),
  define('square(x)', 'The square of each value.', async (context, x) =>
    arithmetic('**', isScalar(x) ? x : await context.inMemory(x, 'x'), 2n, context),
  ),
  elementwise('exp', 'e to the power of each value.', Math.exp, 'float'),
  elementwise('log', 'The natural logarithm of each value.', Math.log, 'float'),
  elementwise('log2', 'The logarithm of each value to base 2.', Math.log2, 'float'),
  elementwise('log10', 'The logarithm of each value to base 10.', Math.log10, 'float'),
  elementwise('sin', 'The sine of each value.', Math.sin, 'float'),
  elementwise('cos', 'The cosine of each value.', Math.cos, 'float'),
  elementwise('arccos', 'The angle whose cosine is each value.', Math.acos, 'float'),
  elementwise('tanh', 'The hyperbolic tangent of each value.', Math.tanh, 'float'),
  pairwise('maximum', 'The larger of each pair of values.', Math.max),
  pairwise('minimum', 'The smaller of each pair of values.', Math.min),
  define(
    'clip(x, low=None, high=None)',
    'Each value kept between low and high.',
    async (context, x, low, high) => {
      const raised = await paired(context, x, low ?? x, Math.max);
      return high === null ? raised : paired(context, raised, high, Math.min);
    },
    METHOD,
  ),
  define(
    'where(condition, a=None, b=None)',
    'a where the condition holds, and b elsewhere. Without them, the same as nonzero.',
    async (context, ...args) => {
      if (args[1] === null && args[2] === null) return nonzero(context, args[0]!);
      const arrays: Dense[] = [];
      for (const arg of args) arrays.push(await context.dense(arg, 'The argument'));
      const shape = arrays.map((array) => [...array.shape]).reduce((a, b) => broadcastShape(a, b));
      const [condition, a, b] = arrays.map((array) => broadcastTo(array, shape, context.meter).data);
      const dtype = widest(arrays[1]!.dtype, arrays[2]!.dtype);
      return arrayValue(filled(dtype, shape, (i) => (condition![i] !== 0 ? a![i]! : b![i]!), context.meter));
    },
  ),
  elementwise('logical_not', 'Where x is false.', (x) => Number(x === 0), 'bool'),
  pairwise('logical_and', 'Where both are true.', (a, b) => Number(a !== 0 && b !== 0), 'bool'),
  pairwise('logical_or', 'Where either is true.', (a, b) => Number(a !== 0 || b !== 0), 'bool'),
  elementwise('isnan', 'Where a value is not a number.', (x) => Number(Number.isNaN(x)), 'bool'),
  elementwise('isfinite', 'Where a value is a finite number.', (x) => Number(Number.isFinite(x)), 'bool'),
  define('isclose(a, b, rtol=1e-5, atol=1e-8)', 'Where a and b are nearly equal.', isClose),
  define(
    'allclose(a, b, rtol=1e-5, atol=1e-8)',
    'Whether all of a and b are nearly equal.',
    async (context, a, b, rtol, atol) => allTrue(context, await isClose(context, a, b, rtol, atol)),
  ),
  define('array_equal(a, b)', 'Whether a and b have the same shape and values.', async (context, a, b) => {
    const [left, right] = [await context.inMemory(a, 'a'), await context.inMemory(b, 'b')];
    if (!sameShape(left.shape, right.shape)) return false;
    return allTrue(context, await paired(context, left, right, (x, y) => Number(x === y), 'bool'));
  }),
];
