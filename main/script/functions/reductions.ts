// Functions that make one value of many. Python has a `sum`, `min` and `max` of its own, which a bare call on a list means.
import { UserError } from '../../common/errors';
import { sizeOf } from '../../tensor/array';
import { alongAxis, filled, permute } from '../array-math';
import { order } from '../comparing';
import type { Context } from '../context';
import { type Data, type Dense, type Dtype, steps } from '../layout';
import { COST } from '../meter';
import { arithmetic } from '../operators';
import { arrayValue, asInteger, asNumber, is, isArrayLike, isScalar, mismatch, truthOf, type Value } from '../values';
import { type Builtin, define, METHOD } from './define';
import { keyed } from './python';
import { asAxes } from './shapes';

/** The result's type: one that is named, that of the values, or that of their sum, which counts truth values. */
type Typing = Dtype | 'same' | 'counted';

const resultType = (typing: Typing, dtype: Dtype): Dtype =>
  typing === 'same' ? dtype : typing !== 'counted' ? typing : dtype === 'bool' ? 'int' : dtype;

export async function reduce(
  context: Context,
  [x, axis, keepdims]: readonly [Value, Value, Value],
  typing: Typing,
  apply: (line: Data) => number,
): Promise<Value> {
  const { meter } = context;
  if (!isScalar(keepdims)) throw mismatch('keepdims', keepdims, 'True or False. To change the type, use .astype()');
  let array = await context.dense(x, 'x');
  const [before, dtype] = [array.shape, resultType(typing, array.dtype)];
  const axes = asAxes(axis, before.length);
  const kept = steps(before.length).filter((at) => !axes.includes(at));
  const shape = before.flatMap((length, at) => (kept.includes(at) ? [length] : truthOf(keepdims) ? [1] : []));
  if (kept.length === 0) {
    meter.spend('arithmetic', COST.elementwise * array.data.length);
    return arrayValue(filled(dtype, shape, () => apply(array.data), meter));
  }
  if (axes.length !== 1) {
    const sizes = [kept, axes].map((group) => sizeOf(group.map((at) => before[at]!)));
    array = { ...permute(array, [...kept, ...axes], meter), shape: sizes };
  }
  const along = axes.length === 1 ? axes[0]! : 1;
  return arrayValue({ ...alongAxis(array, along, { length: 1, dtype }, (line) => [apply(line)], meter), shape });
}

const reduction = (name: string, summary: string, typing: Typing, apply: (line: Data) => number): Builtin =>
  define(
    `${name}(x, axis=None, keepdims=False)`,
    summary,
    (context, x, axis, keepdims) => reduce(context, [x, axis, keepdims], typing, apply),
    METHOD,
  );

function nonEmpty(line: Data): Data {
  if (line.length === 0) throw new UserError('The array is empty; expected at least one value.');
  return line;
}

export function sumOf(line: Data, term = (x: number): number => x): number {
  let sum = 0;
  for (let i = 0; i < line.length; i++) sum += term(line[i]!);
  return sum;
}

const meanOf = (line: Data): number => sumOf(line) / nonEmpty(line).length;

/** Where the largest of `sign` × the values is. As in NumPy, a NaN wins. */
function extremeAt(line: Data, sign: 1 | -1): number {
  let best = 0;
  for (let i = 0; i < line.length; i++) {
    if (Number.isNaN(line[i])) return i;
    if (sign * line[i]! > sign * line[best]!) best = i;
  }
  return best;
}

const spread = (name: string, summary: string, finish: (variance: number) => number): Builtin =>
  define(
    `${name}(x, axis=None, keepdims=False, ddof=0)`,
    summary,
    (context, x, axis, keepdims, ddof) =>
      reduce(context, [x, axis, keepdims], 'float', (line) => {
        const mean = meanOf(line);
        return finish(sumOf(line, (value) => (value - mean) ** 2) / Math.max(0, line.length - asNumber(ddof, 'ddof')));
      }),
    METHOD,
  );

/** Between the two nearest values, in a straight line. */
function quantileOf(line: Data, share: number, { meter }: Context): number {
  meter.spend('arithmetic', COST.item * line.length);
  const sorted = nonEmpty(line).toSorted();
  const at = share * (sorted.length - 1);
  const [low, high] = [sorted[Math.floor(at)]!, sorted[Math.ceil(at)]!];
  return Number.isNaN(sorted.at(-1)) ? NaN : low === high ? low : low + (high - low) * (at % 1);
}

const quantile = (name: string, whole: number): Builtin =>
  define(
    `${name}(x, q, axis=None, keepdims=False)`,
    `The value that q of the values lie below, for one q from 0 to ${whole}.`,
    (context, x, q, axis, keepdims) => {
      const share = isScalar(q) ? Number(q) / whole : NaN;
      if (!(share >= 0 && share <= 1)) throw mismatch('q', q, `one number from 0 to ${whole}`);
      return reduce(context, [x, axis, keepdims], 'float', (line) => quantileOf(line, share, context));
    },
  );

const namesAnAxis = (keywords: ReadonlyMap<string, Value>): boolean => keywords.has('axis') || keywords.has('keepdims');

const PYTHON_SUM = define('sum(items, start=0)', '', async (context, items, start) => {
  let total = start;
  for (const item of await context.iterate(items)) {
    total = await context.settle(await arithmetic('+', total, item, context));
    await context.meter.breathe();
  }
  return total;
});

const bareSum: Builtin['bare'] = ([x, second, ...more], keywords, { importsNumpy, warn }) => {
  if (namesAnAxis(keywords) || more.length > 0) return undefined;
  if (isArrayLike(x) && x.shape.length > 1) {
    const advice = 'Write sum(x, axis=0) for its rows, or x.sum() for all its values.';
    if (importsNumpy) throw new UserError(`Python's sum and NumPy's differ on a matrix. ${advice}`);
    if (second === undefined) warn(`This gives one number, where Python's sum would add the rows. ${advice}`);
  }
  if (!is(x, 'list', 'tuple', 'dict')) return undefined;
  if (!is(x, 'dict') && x.items.some(isArrayLike) && typeof second === 'bigint' && second !== 0n)
    throw new UserError(
      `${second} could be an axis or a value to start from. Write axis=${second} or start=${second}.`,
    );
  // Python can't add lists to a number, so there only NumPy's meaning is left.
  const hasLists = !is(x, 'dict') && x.items.some((item) => is(item, 'list', 'tuple'));
  return hasLists && !is(second ?? keywords.get('start'), 'list', 'tuple') ? undefined : PYTHON_SUM;
};

function extreme(name: 'min' | 'max', summary: string): Builtin {
  const sign = name === 'max' ? 1 : -1;
  const python = define(`${name}(*items, key=None, default=None)`, '', async (context, given, key, fallback) => {
    const items = await context.iterate(given);
    const candidates = await keyed(items.length === 1 ? items[0]! : given, key, context);
    if (candidates.length === 0 && fallback === null)
      throw new UserError(`${name} got no items; expected at least one, or a default.`);
    const isBetter = (next: Value, best: Value): boolean => sign * order(next, best, context) > 0;
    return candidates.length === 0 ? fallback : candidates.reduce((a, b) => (isBetter(b.key, a.key) ? b : a)).item;
  });
  return {
    ...reduction(name, summary, 'same', (line) => line[extremeAt(nonEmpty(line), sign)]!),
    bare([x, second], keywords, { importsNumpy }) {
      if (keywords.has('key') || keywords.has('default')) return python;
      const isAxis = typeof second === 'bigint' && isArrayLike(x) && x.shape.length > 1 && !importsNumpy;
      if (isArrayLike(x) && second !== undefined && second !== null && !isAxis)
        throw new UserError(
          `${name} can't order arrays. For each pair of values write ${name}imum(a, b), and for an axis write axis=.`,
        );
      const isList = is(x, 'list', 'tuple');
      const hasAxis = namesAnAxis(keywords) || (isList && typeof second === 'bigint');
      return hasAxis || isArrayLike(x) || (isList && x.items.some(isArrayLike)) ? undefined : python;
    },
  };
}

function truthTest(name: 'any' | 'all', summary: string): Builtin {
  const holds = (truths: boolean[]): boolean => (name === 'any' ? truths.includes(true) : !truths.includes(false));
  const python = define(`${name}(items)`, '', async (context, items) =>
    holds((await context.iterate(items)).map(truthOf)),
  );
  return {
    ...reduction(name, summary, 'bool', (line) =>
      Number(name === 'any' ? line.some((x) => x !== 0) : !line.includes(0)),
    ),
    bare: (args, keywords) => (isArrayLike(args[0]) || args.length + keywords.size > 1 ? undefined : python),
  };
}

const MEAN = reduction('mean', 'The mean of all values, or along an axis.', 'float', meanOf);

export const REDUCTIONS: Builtin[] = [
  {
    ...reduction(
      'sum',
      'The sum of all values, or along an axis. Of a list of vectors, their sum.',
      'counted',
      (line) => sumOf(line),
    ),
    bare: bareSum,
  },
  {
    ...MEAN,
    run(context, x, axis, keepdims) {
      if (axis === null && is(x, 'list', 'tuple') && x.items.some(isArrayLike)) {
        throw new UserError(
          'The mean of a list of vectors needs its axis. Pass axis=0 for their average, or write stack(x).mean() for one number.',
        );
      }
      return MEAN.run(context, x, axis, keepdims);
    },
  },
  reduction('prod', 'The product of the values.', 'counted', (line) =>
    (line as Float64Array).reduce((a, b) => a * b, 1),
  ),
  spread('std', 'The standard deviation: of the population, or with ddof=1 of a sample.', Math.sqrt),
  spread('var', 'The variance: of the population, or with ddof=1 of a sample.', (variance) => variance),
  define('median(x, axis=None, keepdims=False)', 'The middle value.', (context, x, axis, keepdims) =>
    reduce(context, [x, axis, keepdims], 'float', (line) => quantileOf(line, 0.5, context)),
  ),
  quantile('quantile', 1),
  quantile('percentile', 100),
  extreme('min', 'The smallest value.'),
  extreme('max', 'The largest value.'),
  reduction('argmin', 'Where the smallest value is.', 'int', (line) => extremeAt(nonEmpty(line), -1)),
  reduction('argmax', 'Where the largest value is.', 'int', (line) => extremeAt(nonEmpty(line), 1)),
  truthTest('any', 'Whether some value is true.'),
  truthTest('all', 'Whether every value is true.'),
  {
    ...reduction('count_nonzero', 'How many values are not 0.', 'int', (line) => sumOf(line, (x) => Number(x !== 0))),
    isMethod: false,
  },
  define(
    'cumsum(x, axis=None)',
    'The sums of the first value, the first two, and so on.',
    async (context, x, axis) => {
      const given = await context.dense(x, 'x');
      const array: Dense = axis === null ? { ...given, shape: [given.data.length] } : given;
      const sums = (line: Data): Float64Array => {
        let sum = 0;
        return Float64Array.from(line, (value) => (sum += value));
      };
      const dtype = resultType('counted', array.dtype);
      return arrayValue(alongAxis(array, asInteger(axis ?? 0n, 'axis'), { dtype }, sums, context.meter));
    },
    METHOD,
  ),
];
