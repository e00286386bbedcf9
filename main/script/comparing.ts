// Equality, order and membership: Python's for plain values, and NumPy's for arrays.
import { UserError } from '../common/errors';
import { zipArrays } from './array-math';
import type { Comparison } from './ast';
import type { Context } from './context';
import { COST } from './meter';
import {
  arrayValue,
  asString,
  describe,
  dtypeNamed,
  is,
  isArrayLike,
  isScalar,
  isString,
  keyOf,
  type Value,
} from './values';

const HOLDS = {
  '<': (a: number, b: number) => a < b,
  '<=': (a: number, b: number) => a <= b,
  '>': (a: number, b: number) => a > b,
  '>=': (a: number, b: number) => a >= b,
  '==': (a: number, b: number) => a === b,
  '!=': (a: number, b: number) => a !== b,
};

const MAX_DEPTH = 32;

/** Each mention of a tensor or a layer makes a new value, so those are told apart by what they stand for. */
function isSame(a: Value, b: Value): boolean {
  if (is(a, 'tensor') && is(b, 'tensor'))
    return a.tensor === b.tensor && JSON.stringify(a.view) === JSON.stringify(b.view);
  if (is(a, 'function') && is(b, 'function') && dtypeNamed(a)) return a.name === b.name;
  return is(a, 'module', 'head', 'package', 'ellipsis') && is(b, a.kind)
    ? JSON.stringify(a) === JSON.stringify(b)
    : a === b;
}

export function equal(a: Value, b: Value, context: Context, depth = 0): boolean {
  context.meter.spend('arithmetic', COST.item);
  if (isScalar(a) && isScalar(b)) return order(a, b, context) === 0;
  if (isString(a) && isString(b)) return asString(a, '') === asString(b, '');
  if (isSame(a, b) || (dtypeNamed(a) && dtypeNamed(a) === dtypeNamed(b))) return true;
  if ((isArrayLike(a) || isArrayLike(b)) && !(is(a, 'tensor') && is(b, 'tensor')))
    throw new UserError('This asks whether an array equals an item, which has no one answer. Use array_equal(a, b).');
  if (depth > MAX_DEPTH) throw new UserError('These lists hold themselves, so comparing them would never end.');
  const inner = (left: Value, right: Value | undefined): boolean =>
    right !== undefined && equal(left, right, context, depth + 1);
  if (is(a, 'dict') && is(b, 'dict'))
    return a.entries.size === b.entries.size && [...a.entries].every(([id, [, x]]) => inner(x, b.entries.get(id)?.[1]));
  if (!is(a, 'list', 'tuple') || !is(b, a.kind)) return false;
  return a.items.length === b.items.length && a.items.every((item, i) => inner(item, b.items[i]));
}

/** Negative if `a` comes first, in Python's order for numbers, strings, and lists of them. */
export function order(a: Value, b: Value, context: Context, depth = 0): number {
  context.meter.spend('arithmetic', COST.item);
  if (isScalar(a) && isScalar(b)) return a < b ? -1 : a > b ? 1 : Number.isNaN(a) || Number.isNaN(b) ? NaN : 0;
  // UTF-8's order is that of the code points.
  if (isString(a) && isString(b)) return Buffer.compare(Buffer.from(asString(a, '')), Buffer.from(asString(b, '')));
  if (!is(a, 'list', 'tuple') || !is(b, a.kind) || depth > MAX_DEPTH)
    throw new UserError(`${describe(a)} and ${describe(b)} can't be put in order.`);
  const first = a.items.findIndex((item, i) => i < b.items.length && !equal(item, b.items[i]!, context));
  return first < 0 ? a.items.length - b.items.length : order(a.items[first]!, b.items[first]!, context, depth + 1);
}

async function contains(container: Value, item: Value, context: Context): Promise<boolean> {
  if (isString(container)) return asString(container, '').includes(asString(item, 'The left side of `in`'));
  if (is(container, 'dict')) return container.entries.has(keyOf(item));
  if (isArrayLike(container))
    return (await context.dense(await compare('==', container, item, context))).data.includes(1);
  return (await context.iterate(container, 'The right side of `in`')).some((member) => equal(member, item, context));
}

export async function compare(operator: Comparison, left: Value, right: Value, context: Context): Promise<Value> {
  if (operator === 'is' || operator === 'is not') return isSame(left, right) === (operator === 'is');
  if (operator === 'in' || operator === 'not in') return (await contains(right, left, context)) === (operator === 'in');
  const holds = HOLDS[operator];
  if (isArrayLike(left) || isArrayLike(right)) {
    const [a, b] = [await context.dense(left, 'The left side'), await context.dense(right, 'The right side')];
    return arrayValue(zipArrays(a, b, 'bool', (x, y) => Number(holds(x, y)), context.meter));
  }
  return operator === '==' || operator === '!='
    ? equal(left, right, context) === (operator === '==')
    : holds(order(left, right, context), 0);
}
