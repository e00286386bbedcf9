import { z } from 'zod';
import { UserError } from '../common/errors';
import { isRecord, parseWith } from '../common/parse';
import { formatCount, formatShape, quote } from '../common/text';
import { allFinite, fromNested, type NdArray, sameShape, scalar, sizeOf, sliceArray, toNested } from '../tensor/array';
import type { Weights } from '../tensor/weights';
import { resolveSelection, type Selection, selectionSchema } from './selection';

/** A recipe for an FP32 array. On the wire it is the same, with `values` as nested lists. */
export type Expression =
  | number
  | { tensor: string; selection?: Selection }
  | { handle: string; selection?: Selection }
  | { values: NdArray }
  | { op: 'scale'; left: Expression; factor: number }
  | { op: 'add' | 'subtract' | 'outer'; left: Expression; right: Expression };

export const EXPRESSION_LIMITS = { nodes: 32, depth: 8 } as const;

/** Clients that serialise a typed record send absent fields as null. */
export const withoutNulls = (input: unknown): unknown =>
  isRecord(input) ? Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)) : input;

const child = z.unknown().refine((value) => value !== undefined, 'expected an expression, but it is missing');
const FORMS = {
  op: z.discriminatedUnion('op', [
    z.strictObject({ op: z.literal('scale'), left: child, factor: z.number() }),
    z.strictObject({ op: z.enum(['add', 'subtract', 'outer']), left: child, right: child }),
  ]),
  tensor: z.strictObject({ tensor: z.string(), selection: selectionSchema.optional() }),
  handle: z.strictObject({ handle: z.string(), selection: selectionSchema.optional() }),
  values: z.strictObject({ values: z.unknown() }),
};

/** Reads an expression off the wire. `field` is what errors call it. */
export function parseExpression(input: unknown, field: string): Expression {
  let nodes = 0;
  const parse = (raw: unknown, path: string, depth: number): Expression => {
    if (depth > EXPRESSION_LIMITS.depth || ++nodes > EXPRESSION_LIMITS.nodes) {
      throw new UserError(
        `${field} is too large: an expression has at most ${EXPRESSION_LIMITS.nodes} nodes and depth ${EXPRESSION_LIMITS.depth}. Split it over several writes.`,
      );
    }
    if (typeof raw === 'number') return raw;
    const node = withoutNulls(raw);
    const form = isRecord(node) && (Object.keys(FORMS) as (keyof typeof FORMS)[]).find((key) => key in node);
    if (!form)
      throw new UserError(`${path} is not an expression; expected a number, {tensor}, {handle}, {values} or {op}.`);
    const parsed = parseWith(FORMS[form], node, path);
    if ('values' in parsed) return { values: fromNested(parsed.values) };
    if (!('op' in parsed)) return parsed;
    const left = parse(parsed.left, `${path}.left`, depth + 1);
    return parsed.op === 'scale'
      ? { ...parsed, left }
      : { ...parsed, left, right: parse(parsed.right, `${path}.right`, depth + 1) };
  };
  return parse(input, field, 0);
}

export function childrenOf(expression: Expression): Expression[] {
  if (typeof expression === 'number' || !('op' in expression)) return [];
  return expression.op === 'scale' ? [expression.left] : [expression.left, expression.right];
}

export function expressionToWire(expression: Expression): unknown {
  if (typeof expression === 'number') return expression;
  if ('values' in expression) return { values: toNested(expression.values) };
  if (!('op' in expression)) return expression;
  const [left, right] = childrenOf(expression).map(expressionToWire);
  return expression.op === 'scale' ? { ...expression, left } : { ...expression, left, right };
}

/** What an expression is evaluated against. */
export interface Scope {
  weights: Weights;
  handles: ReadonlyMap<string, NdArray>;
  /** The largest slice, literal or intermediate. */
  maxElements: number;
}

export function checkSize(shape: readonly number[], limit: number): void {
  if (sizeOf(shape) <= limit) return;
  throw new UserError(
    `The shape ${formatShape(shape)} has ${formatCount(sizeOf(shape))} elements; the limit is ${formatCount(limit)}. Work on smaller slices.`,
  );
}

export function heldArray({ handles }: Scope, handle: string): NdArray {
  const array = handles.get(handle);
  if (array) return array;
  throw new UserError(
    `There is no handle ${quote(handle)}. Every successful write drops all handles: read the values again.`,
  );
}

export function scaled(values: Float32Array, factor: number): Float32Array {
  const single = Math.fround(factor);
  const result = new Float32Array(values.length);
  for (let i = 0; i < result.length; i++) result[i] = values[i]! * single;
  return result;
}

export function added(left: Float32Array, right: Float32Array, sign: 1 | -1 = 1): Float32Array {
  const result = new Float32Array(left.length);
  for (let i = 0; i < result.length; i++) result[i] = left[i]! + sign * right[i]!;
  return result;
}

function compute(expression: Expression, scope: Scope): NdArray {
  if (typeof expression === 'number') return scalar(expression);
  if ('values' in expression) {
    checkSize(expression.values.shape, scope.maxElements);
    return expression.values;
  }
  if ('tensor' in expression) {
    const tensor = scope.weights.tensor(expression.tensor);
    const { region, shape } = resolveSelection(tensor.shape, expression.selection);
    checkSize(shape, scope.maxElements);
    return { shape, data: scope.weights.read(tensor, region) };
  }
  if ('handle' in expression) {
    const array = heldArray(scope, expression.handle);
    const { region, shape } = resolveSelection(array.shape, expression.selection);
    return { shape, data: sliceArray(array, region) };
  }
  const left = evaluate(expression.left, scope);
  if (expression.op === 'scale') return { shape: left.shape, data: scaled(left.data, expression.factor) };
  const right = evaluate(expression.right, scope);
  const found = `${formatShape(left.shape)} and ${formatShape(right.shape)}`;
  if (expression.op === 'outer') {
    if (left.shape.length !== 1 || right.shape.length !== 1)
      throw new UserError(`outer got ${found}; expected two vectors.`);
    const shape = [left.data.length, right.data.length];
    checkSize(shape, scope.maxElements);
    const data = new Float32Array(sizeOf(shape));
    left.data.forEach((factor, row) => data.set(scaled(right.data, factor), row * right.data.length));
    return { shape, data };
  }
  if (!sameShape(left.shape, right.shape)) {
    throw new UserError(`${expression.op} got ${found}; expected equal shapes, since nothing is broadcast.`);
  }
  return { shape: left.shape, data: added(left.data, right.data, expression.op === 'add' ? 1 : -1) };
}

/** In FP32, against the current weights. */
export function evaluate(expression: Expression, scope: Scope): NdArray {
  const result = compute(expression, scope);
  if (!allFinite(result.data))
    throw new UserError(
      'An expression gave a value that is not finite in FP32. Check for a division by zero or a root of a negative number, or use smaller numbers.',
    );
  return result;
}
