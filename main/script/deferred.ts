// Sums, multiples and thin products that a write can carry as they are, so that they cost an episode no read.
import { concatenate, sameShape } from '../tensor/array';
import { childrenOf, type Expression, EXPRESSION_LIMITS, scaled } from '../patch/expression';
import { MAX_RANK } from '../patch/operation';
import { asFloats, floats, matmulShape, transpose, widest } from './array-math';
import type { Arithmetic } from './ast';
import type { Context } from './context';
import type { Dense } from './layout';
import { isTransposedView, sliceAt } from './pieces';
import { type Deferred, dtypeOf, is, isArrayLike, isScalar, type Scalar, type Value } from './values';

const isStoredTransposed = (value: Value): boolean =>
  is(value, 'tensor') ? isTransposedView(value.view) : is(value, 'expression') && value.isTransposed;

/** Weights, or a sum of them, as a write can name them. A write can't transpose, so they must lie the way that is asked. */
export function expressionOf(value: Value, isTransposed: boolean): Expression | undefined {
  if (is(value, 'tensor')) return sliceAt(value.tensor, value.view, isTransposed);
  return is(value, 'expression') && value.isTransposed === isTransposed ? value.expression : undefined;
}

/** Leaves room for the one node that `-=` adds. */
function deferExpression(
  shape: readonly number[],
  expression: Expression,
  isTransposed: boolean,
): Deferred | undefined {
  const nodes = (node: Expression): number => childrenOf(node).reduce<number>((sum, child) => sum + nodes(child), 1);
  const depth = (node: Expression): number => Math.max(0, ...childrenOf(node).map((child) => 1 + depth(child)));
  const fits = nodes(expression) < EXPRESSION_LIMITS.nodes && depth(expression) < EXPRESSION_LIMITS.depth;
  return fits ? { kind: 'expression', shape, expression, isTransposed } : undefined;
}

/** The product of two matrices, if it is thin enough for one low-rank write. */
export function deferProduct(left: Dense, right: Dense): Deferred | undefined {
  const [rank, dtype] = [right.shape[0]!, widest(left.dtype, right.dtype)];
  if (left.shape.length !== 2 || right.shape.length !== 2 || rank < 1 || rank > MAX_RANK || dtype === 'bool')
    return undefined;
  const [a, b] = [left, right].map((array) => ({ ...array, data: array.data.slice() }));
  return { kind: 'product', shape: matmulShape(left.shape, right.shape), left: a!, right: b!, factor: 1, dtype };
}

export function deferScale(value: Value, factor: Scalar): Deferred | undefined {
  if (is(value, 'product'))
    return { ...value, factor: value.factor * Number(factor), dtype: widest(value.dtype, dtypeOf(factor)) };
  const isTransposed = isStoredTransposed(value);
  const left = expressionOf(value, isTransposed);
  return left && isArrayLike(value)
    ? deferExpression(value.shape, { op: 'scale', left, factor: Number(factor) }, isTransposed)
    : undefined;
}

async function deferSum(left: Value, right: Value, sign: 1 | -1, context: Context): Promise<Deferred | undefined> {
  const { meter } = context;
  if (!isArrayLike(left) || !isArrayLike(right) || !sameShape(left.shape, right.shape)) return undefined;
  if (is(left, 'product') && is(right, 'product')) {
    if (widest(left.dtype, right.dtype) !== 'float') return undefined;
    const rank = left.right.shape[0]! + right.right.shape[0]!;
    const columns = concatenate([left, right].map((product) => asFloats(transpose(product.left, meter), meter).data));
    const rows = concatenate([
      scaled(asFloats(left.right, meter).data, left.factor),
      scaled(asFloats(right.right, meter).data, sign * right.factor),
    ]);
    return deferProduct(
      transpose(floats({ shape: [rank, left.shape[0]!], data: columns }), meter),
      floats({ shape: [rank, left.shape[1]!], data: rows }),
    );
  }
  const isTransposed = isStoredTransposed(left) || isStoredTransposed(right);
  const [a, b] = [expressionOf(left, isTransposed), expressionOf(right, isTransposed)];
  if ((!a && !b) || (!a && !is(left, 'array')) || (!b && !is(right, 'array'))) return undefined;
  const literal = async (value: Value) => {
    const array = await context.array(value);
    const { shape, data } = isTransposed ? asFloats(transpose(floats(array), meter), meter) : array;
    return { values: { shape, data: data.slice() } };
  };
  const op = sign > 0 ? 'add' : 'subtract';
  return deferExpression(
    left.shape,
    { op, left: a ?? (await literal(left)), right: b ?? (await literal(right)) },
    isTransposed,
  );
}

export async function defer(
  operator: Arithmetic,
  left: Value,
  right: Value,
  context: Context,
): Promise<Deferred | undefined> {
  if (operator === '+' || operator === '-') return deferSum(left, right, operator === '+' ? 1 : -1, context);
  if (operator === '*' && isScalar(left)) return deferScale(right, left);
  if (operator === '*' && isScalar(right)) return deferScale(left, right);
  return operator === '/' && isScalar(right) ? deferScale(left, 1 / Number(right)) : undefined;
}
