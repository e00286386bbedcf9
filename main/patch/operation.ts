import { z } from 'zod';
import { UserError } from '../common/errors';
import { parseWith } from '../common/parse';
import { formatShape } from '../common/text';
import { type NdArray, sameShape, sizeOf } from '../tensor/array';
import type { TensorInfo, Undo } from '../tensor/weights';
import {
  added,
  checkSize,
  evaluate,
  type Expression,
  expressionToWire,
  parseExpression,
  scaled,
  type Scope,
  withoutNulls,
} from './expression';
import { resolveSelection, type Selected, type Selection, selectionSchema } from './selection';

export type Operation =
  | { operation: 'replace' | 'add'; value: Expression }
  | { operation: 'copy'; source: Expression }
  | { operation: 'fill'; value: number }
  | { operation: 'scale'; factor: number }
  | { operation: 'low_rank_add'; left: Expression; right: Expression; factor: number };

/** One `write_weights` call. */
export type Write = { tensor: string; selection?: Selection } & Operation;

export const MAX_RANK = 8;
export const MAX_LOW_RANK_ELEMENTS = 67_108_864;

const writeSchema = z.strictObject({
  tensor: z.string(),
  operation: z.enum(['replace', 'copy', 'add', 'fill', 'scale', 'low_rank_add']),
  selection: selectionSchema.optional(),
  value: z.unknown().optional(),
  source: z.unknown().optional(),
  factor: z.number().optional(),
  left: z.unknown().optional(),
  right: z.unknown().optional(),
});

/** Reads a write off the wire. */
export function parseWrite(input: unknown): Write {
  const fields = parseWith(writeSchema, withoutNulls(input), 'write_weights');
  const { tensor, selection, operation } = fields;
  const need = (field: 'value' | 'source' | 'factor' | 'left' | 'right'): Expression => {
    if (fields[field] === undefined) throw new UserError(`The operation ${operation} needs the field ${field}.`);
    return parseExpression(fields[field], field);
  };
  const number = (field: 'value' | 'factor'): number =>
    parseWith(z.number(), need(field), `The ${field} of ${operation}`);
  const place = { tensor, ...(selection && { selection }) };
  switch (operation) {
    case 'replace':
    case 'add':
      return { ...place, operation, value: need('value') };
    case 'copy':
      return { ...place, operation, source: need('source') };
    case 'fill':
      return { ...place, operation, value: number('value') };
    case 'scale':
      return { ...place, operation, factor: number('factor') };
    case 'low_rank_add':
      return { ...place, operation, left: need('left'), right: need('right'), factor: fields.factor ?? 1 };
  }
}

export function expressionsOf(write: Write): [field: string, Expression][] {
  return Object.entries(write).filter(([field]) => ['value', 'source', 'left', 'right'].includes(field)) as [
    string,
    Expression,
  ][];
}

export const writeToWire = (write: Write): Record<string, unknown> => ({
  ...write,
  ...Object.fromEntries(expressionsOf(write).map(([field, expression]) => [field, expressionToWire(expression)])),
});

/** current + factor × left · right, rounding to FP32 after the product and after each further step. */
function addLowRank(current: Float32Array, left: NdArray, right: NdArray, factor: number): Float32Array {
  const [rows, rank] = left.shape as [number, number];
  const width = right.shape[1]!;
  const single = Math.fround(factor);
  const product = new Float64Array(width);
  for (let row = 0; row < rows; row++) {
    product.fill(0);
    for (let r = 0; r < rank; r++) {
      const coefficient = left.data[row * rank + r]!;
      for (let j = 0; j < width; j++) product[j]! += coefficient * right.data[r * width + j]!;
    }
    for (let j = 0; j < width; j++) current[row * width + j]! += Math.fround(single * Math.fround(product[j]!));
  }
  return current;
}

function newValues(write: Write, tensor: TensorInfo, { region, shape }: Selected, scope: Scope): Float32Array {
  const current = (): Float32Array => scope.weights.read(tensor, region);
  const matching = (expression: Expression): Float32Array => {
    const array = evaluate(expression, scope);
    if (sameShape(array.shape, shape)) return array.data;
    throw new UserError(
      `The value has the shape ${formatShape(array.shape)}; the selected slice has ${formatShape(shape)}. They must be equal.`,
    );
  };
  checkSize(
    shape,
    write.operation === 'low_rank_add' ? Math.max(scope.maxElements, MAX_LOW_RANK_ELEMENTS) : scope.maxElements,
  );
  switch (write.operation) {
    case 'replace':
      return matching(write.value);
    case 'copy':
      return matching(write.source);
    case 'add':
      return added(current(), matching(write.value));
    case 'fill':
      return new Float32Array(sizeOf(shape)).fill(write.value);
    case 'scale':
      return scaled(current(), write.factor);
    case 'low_rank_add': {
      const [left, right] = [evaluate(write.left, scope), evaluate(write.right, scope)];
      const rank = left.shape[1] ?? 0;
      const fits =
        shape.length === 2 && sameShape(left.shape, [shape[0]!, rank]) && sameShape(right.shape, [rank, shape[1]!]);
      if (fits && rank >= 1 && rank <= MAX_RANK) return addLowRank(current(), left, right, write.factor);
      throw new UserError(
        `low_rank_add got left ${formatShape(left.shape)} and right ${formatShape(right.shape)} for the slice ${formatShape(shape)}; expected [m, r] and [r, n] for [m, n], with r from 1 to ${MAX_RANK}.`,
      );
    }
  }
}

/** Computes in FP32, rounds to the tensor's dtype and stores the result. A refused write changes nothing. */
export function applyWrite(write: Write, scope: Scope): { undo: Undo; selected: number; wanted: Float32Array } {
  const tensor = scope.weights.tensor(write.tensor);
  const slice = resolveSelection(tensor.shape, write.selection);
  const wanted = newValues(write, tensor, slice, scope);
  return { undo: scope.weights.write(tensor, slice.region, wanted), selected: sizeOf(slice.shape), wanted };
}
