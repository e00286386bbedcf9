// Copies rows of one matrix into the columns of another, inside the writes themselves.
import { UserError } from '../../common/errors';
import { chunks } from '../../common/lists';
import { formatShape } from '../../common/text';
import { EXPRESSION_LIMITS, type Expression } from '../../patch/expression';
import { expressionOf } from '../deferred';
import type { Axis } from '../layout';
import { isTransposedView, sliceAt } from '../pieces';
import { readTensor, send } from '../tensor-access';
import { asInteger, is, mismatch, type TensorValue, type Value, wrapIndex } from '../values';
import { type Builtin, define } from './define';

/** A row takes three nodes of an expression, and a fourth to be added. */
const ROWS_A_WRITE = EXPRESSION_LIMITS.nodes / 4;

/** By halves, since an expression may not be deep. */
function sumOf(terms: readonly Expression[]): Expression {
  const half = terms.length >> 1;
  return half === 0 ? terms[0]! : { op: 'add', left: sumOf(terms.slice(0, half)), right: sumOf(terms.slice(half)) };
}

function asMatrix(value: Value, what: string): TensorValue {
  if (is(value, 'tensor') && value.shape.length === 2) return value;
  throw mismatch(what, value, 'a whole matrix of the model');
}

export const COPY_FUNCTION: Builtin = define(
  'copy_to_columns(target, first, source, rows)',
  "Copies these rows of one of the model's matrices into the columns of another, from the first on. It reads nothing, and takes one write for every eight distinct rows.",
  async (context, into, start, from, rows) => {
    const [target, source, first] = [asMatrix(into, 'target'), asMatrix(from, 'source'), asInteger(start, 'first')];
    const [length, width] = source.shape as [number, number];
    const ids = (await context.iterate(rows, 'rows')).map((row) => wrapIndex(asInteger(row, 'A row'), length, 'A row'));
    if (target.tensor.name === source.tensor.name)
      throw new UserError(
        `target and source are both in ${target.tensor.name}; expected two tensors. Assign with = instead.`,
      );
    if (target.shape[0] !== width || first < 0 || first + ids.length > target.shape[1]!)
      throw new UserError(
        `target has the shape ${formatShape(target.shape)}; expected ${width} rows, and the columns ${first} to ${first + ids.length - 1}.`,
      );
    const [down, across] = target.view.axes as [Axis, Axis];
    const columns = {
      offset: target.view.offset + first * across.stride,
      axes: [down, { ...across, length: ids.length }],
    };
    const isTransposed = isTransposedView(columns);
    const terms: Expression[] = [];
    for (const id of new Set(ids)) {
      const row = expressionOf(await readTensor(source, [BigInt(id)], context), false)!;
      const places = { values: { shape: [ids.length], data: Float32Array.from(ids, (one) => Number(one === id)) } };
      terms.push(isTransposed ? { op: 'outer', left: places, right: row } : { op: 'outer', left: row, right: places });
    }
    for (const [i, some] of chunks(terms, ROWS_A_WRITE).entries()) {
      const place = sliceAt(target.tensor, columns, isTransposed)!;
      await send({ ...place, operation: i === 0 ? 'replace' : 'add', value: sumOf(some) }, context);
    }
    context.copies.wroteWeights();
    return null;
  },
);
