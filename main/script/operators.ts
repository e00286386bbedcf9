// Arithmetic: Python's on numbers, strings and lists, and NumPy's on arrays.
import { UserError } from '../common/errors';
import { mapArray, matmul, widest, zipArrays } from './array-math';
import type { Arithmetic } from './ast';
import type { Context } from './context';
import { defer, deferProduct, deferScale } from './deferred';
import type { Dense, Dtype } from './layout';
import type { Meter } from './meter';
import { joinTexts } from './text';
import { arrayValue, asString, describe, is, isArrayLike, isScalar, isString, type Scalar, type Value } from './values';

type Operator = Exclude<Arithmetic, '@'>;

/** The remainder takes the divisor's sign. */
function remainder(a: number, b: number): number {
  const rest = a % b;
  return rest !== 0 && rest < 0 !== b < 0 ? rest + b : rest;
}

const ON_INTEGERS: Record<Exclude<Operator, '/'>, (a: bigint, b: bigint) => bigint> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '//': (a, b) => (a - ON_INTEGERS['%'](a, b)) / b,
  '%': (a, b) => ((a % b) + b) % b,
  '**': (a, b) => a ** b,
  '&': (a, b) => a & b,
  '|': (a, b) => a | b,
  '^': (a, b) => a ^ b,
};

const onBits = (operator: '&' | '|' | '^', small: (a: number, b: number) => number) => (a: number, b: number) =>
  (a | 0) === a && (b | 0) === b ? small(a, b) : Number(ON_INTEGERS[operator](BigInt(a), BigInt(b)));

const ON_NUMBERS: Record<Operator, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '//': (a, b) => (b === 0 ? a / b : Math.round((a - remainder(a, b)) / b)),
  '%': remainder,
  '**': (a, b) => (a === 1 ? 1 : a ** b),
  '&': onBits('&', (a, b) => a & b),
  '|': onBits('|', (a, b) => a | b),
  '^': onBits('^', (a, b) => a ^ b),
};

const isBitwise = (operator: string): boolean => '&|^~'.includes(operator);

const needsTruths = (operator: string): UserError =>
  new UserError(
    `${operator} got floats; expected masks or whole numbers. It binds tighter than a comparison, so write ${operator === '~' ? '~(x > 0)' : `(x > 0) ${operator} (x < 1)`}.`,
  );

export function checkDivisor(operator: Arithmetic, right: Value): void {
  if (['/', '//', '%'].includes(operator) && isScalar(right) && Number(right) === 0)
    throw new UserError('This divides by zero.');
}

function onScalars(operator: Operator, left: Scalar, right: Scalar): Scalar {
  const areTruths = typeof left === 'boolean' && typeof right === 'boolean';
  // One truth value of an array looks like one of Python's here.
  if (areTruths && operator === '+') {
    throw new UserError(
      'Python adds two truth values as numbers, and NumPy takes + for `or`. Write int(a) + int(b), or a | b.',
    );
  }
  const areWhole = typeof left !== 'number' && typeof right !== 'number';
  if (isBitwise(operator) && !areWhole) throw needsTruths(operator);
  const [a, b] = [Number(left), Number(right)];
  const rough = ON_NUMBERS[operator](a, b);
  if (operator === '**' && a === 0 && b < 0) throw new UserError('This divides by zero.');
  if (operator === '**' && a < 0 && b % 1) throw new UserError(`${a} ** ${b} is not a real number.`);
  if (!areWhole || operator === '/' || (operator === '**' && b < 0)) return rough;
  if (!Number.isFinite(rough)) throw new UserError('This whole number has over 300 digits. Use smaller numbers.');
  // A huge power of 0, 1 or -1 is small, but BigInt would try to work it out.
  const result = ON_INTEGERS[operator](
    BigInt(left),
    operator === '**' && b > 2000 ? 2n + (BigInt(right) % 2n) : BigInt(right),
  );
  return areTruths && isBitwise(operator) ? result !== 0n : result;
}

/** `+` and `*` on strings, lists and tuples. */
function onSequences(operator: Arithmetic, left: Value, right: Value, { meter }: Context): Value | undefined {
  if (operator === '+' && isString(left) && isString(right)) return joinTexts([left, right], '', meter);
  if (operator === '+' && is(left, 'list', 'tuple') && is(right, left.kind)) {
    meter.items(left.items.length + right.items.length);
    return { kind: left.kind, items: [...left.items, ...right.items] };
  }
  const [sequence, count] = isScalar(left) ? [right, left] : [left, right];
  if (operator !== '*' || !isScalar(count) || !Number.isInteger(Number(count))) return undefined;
  if (!isString(sequence) && !is(sequence, 'list', 'tuple')) return undefined;
  const { length } = isString(sequence) ? asString(sequence, '') : sequence.items;
  const times = length === 0 ? 0 : Math.max(0, Number(count));
  meter.items(length * times);
  if (isString(sequence)) return asString(sequence, '').repeat(times);
  return { kind: sequence.kind, items: Array.from({ length: length * times }, (_, i) => sequence.items[i % length]!) };
}

function onArrays(operator: Operator, a: Dense, b: Dense, meter: Meter): Dense {
  let dtype: Dtype = widest(a.dtype, b.dtype);
  if (isBitwise(operator) && dtype === 'float') throw needsTruths(operator);
  if (dtype === 'bool') {
    if (operator === '-')
      throw new UserError("Masks can't be subtracted. For the places in a and not in b, write a & ~b.");
    if (operator === '+') return onArrays('|', a, b, meter);
    if (operator !== '*' && !isBitwise(operator)) dtype = 'int';
  }
  if (operator === '/' || (operator === '**' && b.data.some((power) => power < 0))) dtype = 'float';
  return zipArrays(a, b, dtype, ON_NUMBERS[operator], meter);
}

export async function arithmetic(operator: Arithmetic, left: Value, right: Value, context: Context): Promise<Value> {
  checkDivisor(operator, right);
  if (operator !== '@' && isScalar(left) && isScalar(right)) return onScalars(operator, left, right);
  const simple = onSequences(operator, left, right, context) ?? (await defer(operator, left, right, context));
  if (simple !== undefined) return simple;
  if (!isArrayLike(left) && !isArrayLike(right)) {
    const hint = [left, right].some((side) => is(side, 'list')) ? ' For arithmetic on a list, use array(list).' : '';
    throw new UserError(`${operator} can't combine ${describe(left)} and ${describe(right)}.${hint}`);
  }
  const [a, b] = [await context.dense(left, 'The left side'), await context.dense(right, 'The right side')];
  if (operator !== '@') return arrayValue(onArrays(operator, a, b, context.meter));
  return deferProduct(a, b) ?? arrayValue(await matmul(a, b, context.meter));
}

export async function unary(operator: '-' | '+' | '~', value: Value, context: Context): Promise<Value> {
  if (!isScalar(value) && !isArrayLike(value)) throw new UserError(`${operator} can't go before ${describe(value)}.`);
  if (operator === '~' && typeof value === 'boolean')
    throw new UserError('Python makes a number of ~True, and NumPy a truth value. For one truth value, write not.');
  const sign = operator === '+' ? 1 : -1;
  if (isScalar(value)) {
    if (typeof value !== 'number') return operator === '~' ? ~BigInt(value) : BigInt(sign) * BigInt(value);
    if (operator === '~') throw needsTruths(operator);
    return sign * value;
  }
  const deferred = operator !== '~' && deferScale(value, BigInt(sign));
  if (deferred) return deferred;
  const array = await context.dense(value);
  if (operator === '~' && array.dtype === 'float') throw needsTruths(operator);
  if (operator !== '~' && array.dtype === 'bool')
    throw new UserError(`A mask has no sign. For its opposite, write ~mask, and for numbers, ${sign} * mask.`);
  const shift = operator !== '~' ? 0 : array.dtype === 'bool' ? 1 : -1;
  return arrayValue(mapArray(array, array.dtype, (x) => (shift ? shift - x : sign * x), context.meter));
}
