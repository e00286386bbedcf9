import { UserError } from '../../common/errors';
import { concatenate, type NdArray, sameShape } from '../../tensor/array';
import { childrenOf, type Expression, EXPRESSION_LIMITS, scaled } from '../expression';
import { MAX_RANK } from '../operation';
import { mapArray, matmul, matmulShape, transpose, zipArrays } from './array-math';
import type { Arithmetic, Comparison } from './ast';
import { type Context, wholeOf } from './context';
import { COST } from './meter';
import { arrayValue, asKey, type Deferred, describe, is, isArrayLike, type Value } from './values';

const ARITHMETIC: Record<Exclude<Arithmetic, '@'>, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '//': (a, b) => Math.floor(a / b),
  '%': (a, b) => a - b * Math.floor(a / b),
  '**': (a, b) => a ** b,
};

const ORDER = {
  '<': <T>(a: T, b: T) => a < b,
  '<=': <T>(a: T, b: T) => a <= b,
  '>': <T>(a: T, b: T) => a > b,
  '>=': <T>(a: T, b: T) => a >= b,
  '==': <T>(a: T, b: T) => a === b,
  '!=': <T>(a: T, b: T) => a !== b,
};

const isScalar = (value: Value): value is number | boolean => typeof value === 'number' || typeof value === 'boolean';

/** A value as a write can carry it without reading anything. */
export function expressionOf(value: Value): Expression | undefined {
  if (is(value, 'tensor')) return wholeOf(value);
  if (is(value, 'expression')) return value.expression;
  return is(value, 'array') ? { values: { shape: value.shape, data: value.data.slice() } } : undefined;
}

/** Leaves room for the one node that `-=` adds. */
function fitsOneWrite(expression: Expression): boolean {
  const nodes = (node: Expression): number => childrenOf(node).reduce<number>((sum, child) => sum + nodes(child), 1);
  const depth = (node: Expression): number => Math.max(0, ...childrenOf(node).map((child) => 1 + depth(child)));
  return nodes(expression) < EXPRESSION_LIMITS.nodes && depth(expression) < EXPRESSION_LIMITS.depth;
}

export function deferProduct(left: NdArray, right: NdArray): Deferred {
  const [a, b] = [left, right].map(({ shape, data }) => ({ shape, data: data.slice() }));
  return { kind: 'product', shape: matmulShape(left.shape, right.shape), left: a!, right: b!, factor: 1 };
}

function deferScale(value: Value, factor: number): Deferred | undefined {
  if (is(value, 'product')) return { ...value, factor: value.factor * factor };
  if (!is(value, 'tensor', 'expression')) return undefined;
  const expression: Expression = { op: 'scale', left: expressionOf(value)!, factor };
  return fitsOneWrite(expression) ? { kind: 'expression', shape: value.shape, expression } : undefined;
}

function deferSum(left: Value, right: Value, sign: 1 | -1, context: Context): Deferred | undefined {
  if (!isArrayLike(left) || !isArrayLike(right) || !sameShape(left.shape, right.shape)) return undefined;
  if (is(left, 'product') && is(right, 'product')) {
    const rank = left.right.shape[0]! + right.right.shape[0]!;
    if (rank > MAX_RANK) return undefined;
    const columns = concatenate([left, right].map((product) => transpose(product.left, context.meter).data));
    const rows = concatenate([scaled(left.right.data, left.factor), scaled(right.right.data, sign * right.factor)]);
    return deferProduct(transpose({ shape: [rank, left.shape[0]!], data: columns }, context.meter), {
      shape: [rank, left.shape[1]!],
      data: rows,
    });
  }
  if (is(left, 'product') || is(right, 'product') || (is(left, 'array') && is(right, 'array'))) return undefined;
  const expression: Expression = {
    op: sign > 0 ? 'add' : 'subtract',
    left: expressionOf(left)!,
    right: expressionOf(right)!,
  };
  return fitsOneWrite(expression) ? { kind: 'expression', shape: left.shape, expression } : undefined;
}

function defer(operator: Arithmetic, left: Value, right: Value, context: Context): Deferred | undefined {
  if (operator === '+' || operator === '-') return deferSum(left, right, operator === '+' ? 1 : -1, context);
  if (operator === '*' && typeof left === 'number') return deferScale(right, left);
  if (operator === '*' && typeof right === 'number') return deferScale(left, right);
  return operator === '/' && typeof right === 'number' ? deferScale(left, 1 / right) : undefined;
}

/** `+` and `*` on strings, lists and tuples. */
function onSequences(operator: Arithmetic, left: Value, right: Value, { meter }: Context): Value | undefined {
  if (operator === '+' && typeof left === 'string' && typeof right === 'string') {
    meter.items(left.length + right.length);
    return left + right;
  }
  if (operator === '+' && is(left, 'list', 'tuple') && is(right, left.kind)) {
    meter.items(left.items.length + right.items.length);
    return { kind: left.kind, items: [...left.items, ...right.items] };
  }
  const [sequence, times] = typeof left === 'number' ? [right, left] : [left, right];
  if (operator !== '*' || typeof times !== 'number' || !Number.isInteger(times)) return undefined;
  if (typeof sequence !== 'string' && !is(sequence, 'list', 'tuple')) return undefined;
  const { length } = typeof sequence === 'string' ? sequence : sequence.items;
  meter.items(length * Math.max(0, times));
  if (typeof sequence === 'string') return sequence.repeat(Math.max(0, times));
  return { kind: sequence.kind, items: Array.from({ length: length * times }, (_, i) => sequence.items[i % length]!) };
}

export function checkDivisor(operator: Arithmetic, right: Value): void {
  if (['/', '//', '%'].includes(operator) && isScalar(right) && Number(right) === 0)
    throw new UserError('This divides by zero.');
}

export async function arithmetic(operator: Arithmetic, left: Value, right: Value, context: Context): Promise<Value> {
  checkDivisor(operator, right);
  if (operator !== '@' && isScalar(left) && isScalar(right)) return ARITHMETIC[operator](Number(left), Number(right));
  const simple = defer(operator, left, right, context) ?? onSequences(operator, left, right, context);
  if (simple !== undefined) return simple;
  if (!isArrayLike(left) && !isArrayLike(right)) {
    const hint = [left, right].some((side) => is(side, 'list')) ? ' For arithmetic on a list, use array(list).' : '';
    throw new UserError(`${operator} can't combine ${describe(left)} and ${describe(right)}.${hint}`);
  }
  const [a, b] = [await context.array(left, 'The left side'), await context.array(right, 'The right side')];
  if (operator !== '@') return arrayValue(zipArrays(a, b, ARITHMETIC[operator], context.meter));
  const lowRank = a.shape.length === 2 && b.shape.length === 2 && b.shape[0]! >= 1 && b.shape[0]! <= MAX_RANK;
  return lowRank ? deferProduct(a, b) : arrayValue(await matmul(a, b, context.meter));
}

export async function negate(value: Value, context: Context): Promise<Value> {
  if (isScalar(value)) return -Number(value);
  return deferScale(value, -1) ?? arrayValue(mapArray(await context.array(value), (x) => -x, context.meter));
}

export function equal(a: Value, b: Value, context: Context, depth = 0): boolean {
  context.meter.spend('arithmetic', COST.item);
  if (isScalar(a) && isScalar(b)) return Number(a) === Number(b);
  if (a === b || depth > 32 || !is(a, 'list', 'tuple') || !is(b, a.kind)) return a === b;
  return a.items.length === b.items.length && a.items.every((item, i) => equal(item, b.items[i]!, context, depth + 1));
}

async function contains(container: Value, item: Value, context: Context): Promise<boolean> {
  if (typeof container === 'string' && typeof item === 'string') return container.includes(item);
  if (is(container, 'dict')) return container.entries.has(asKey(item));
  return (await context.iterate(container, 'The right side of `in`')).some((member) => equal(member, item, context));
}

/** Python's order for numbers, strings, and lists of them. */
export function order(a: Value, b: Value, depth = 0): number {
  if (isScalar(a) && isScalar(b)) return Number(a) === Number(b) ? 0 : Number(a) - Number(b);
  if (typeof a === 'string' && typeof b === 'string') return a < b ? -1 : Number(a > b);
  if (!is(a, 'list', 'tuple') || !is(b, a.kind) || depth > 2)
    throw new UserError(`${describe(a)} and ${describe(b)} can't be put in order.`);
  for (let i = 0; i < Math.min(a.items.length, b.items.length); i++) {
    const result = order(a.items[i]!, b.items[i]!, depth + 1);
    if (result !== 0) return result;
  }
  return a.items.length - b.items.length;
}

export async function compare(operator: Comparison, left: Value, right: Value, context: Context): Promise<Value> {
  if (operator === 'is' || operator === 'is not') return (left === right) === (operator === 'is');
  if (operator === 'in' || operator === 'not in') return (await contains(right, left, context)) === (operator === 'in');
  const holds = ORDER[operator];
  if (isArrayLike(left) || isArrayLike(right)) {
    const [a, b] = [await context.array(left, 'The left side'), await context.array(right, 'The right side')];
    return arrayValue(
      zipArrays(a, b, (x, y) => Number(holds(x, y)), context.meter),
      true,
    );
  }
  return operator === '==' || operator === '!='
    ? equal(left, right, context) === (operator === '==')
    : holds(order(left, right), 0);
}
