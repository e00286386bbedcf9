// Reading and writing slices of the weights. Each writing statement becomes one or more `write_weights` calls here.
import { type NdArray, sameShape, sizeOf } from '../../tensor/array';
import type { Expression } from '../expression';
import { expressionsOf, type Operation } from '../operation';
import { resolveSelection, type Selection } from '../selection';
import { broadcastTo, gather, scatter } from './array-math';
import type { Arithmetic } from './ast';
import { type Context, placeOf } from './context';
import { type IndexPlan, type Piece, piecesOf } from './indexing';
import { arithmetic, checkDivisor, expressionOf } from './operators';
import { arrayValue, is, isArrayLike, type TensorValue, type Value } from './values';

const isOnePiece = (plan: IndexPlan): boolean =>
  sizeOf(plan.shape) > 0 && plan.axes.every(({ contiguous }) => contiguous);

async function readPlan(view: TensorValue, plan: IndexPlan, context: Context): Promise<Value> {
  const deferred = ({ selection }: Piece): Value => ({
    kind: 'expression',
    shape: resolveSelection(view.tensor.shape, selection).shape,
    expression: placeOf(view, selection),
  });
  if (isOnePiece(plan)) {
    const [piece] = piecesOf(plan, view.region);
    return plan.shape.length > 0 ? deferred(piece!) : context.settle(deferred(piece!));
  }
  const data = context.meter.floats(plan.shape);
  for (const piece of piecesOf(plan, view.region))
    scatter(data, piece.layout, (await context.array(deferred(piece))).data);
  return arrayValue({ shape: plan.shape, data });
}

export const readTensor = (view: TensorValue, indices: readonly Value[], context: Context): Promise<Value> =>
  readPlan(view, context.plan(view.shape, indices), context);

function literalBytes(expression: Expression): number {
  if (typeof expression === 'number' || 'tensor' in expression || 'handle' in expression) return 0;
  if ('values' in expression) return expression.values.data.byteLength;
  return literalBytes(expression.left) + ('right' in expression ? literalBytes(expression.right) : 0);
}

async function send(view: TensorValue, selection: Selection, operation: Operation, context: Context): Promise<void> {
  const write = { ...placeOf(view, selection), ...operation };
  context.meter.spend('writes', 1);
  context.chargeSlice(write.tensor, write.selection);
  // The target keeps every write, as the record of how the patch was made.
  context.meter.retain(expressionsOf(write).reduce((sum, [, expression]) => sum + literalBytes(expression), 0));
  await context.meter.breathe();
  await context.target.write(write, context.statement);
}

/** The operation that needs no values computed here, if there is one. */
function directOperation(operator: Arithmetic | '=', value: Value, plan: IndexPlan): Operation | undefined {
  if (typeof value === 'number') {
    if (operator === '=') return { operation: 'fill', value };
    return operator === '*' || operator === '/'
      ? { operation: 'scale', factor: operator === '*' ? value : 1 / value }
      : undefined;
  }
  if (!isOnePiece(plan) || !isArrayLike(value) || !sameShape(value.shape, plan.shape)) return undefined;
  if (is(value, 'product')) {
    if (operator !== '+' && operator !== '-') return undefined;
    return {
      operation: 'low_rank_add',
      left: { values: value.left },
      right: { values: value.right },
      factor: operator === '+' ? value.factor : -value.factor,
    };
  }
  if (is(value, 'array')) return undefined;
  const expression = expressionOf(value)!;
  if (operator === '+') return { operation: 'add', value: expression };
  if (operator === '-') return { operation: 'add', value: { op: 'scale', left: expression, factor: -1 } };
  if (operator !== '=') return undefined;
  return typeof expression === 'object' && 'tensor' in expression
    ? { operation: 'copy', source: expression }
    : { operation: 'replace', value: expression };
}

/** `view[indices] = value`, or `view[indices] += value` and its like. */
export async function writeTensor(
  view: TensorValue,
  indices: readonly Value[],
  operator: Arithmetic | '=',
  value: Value,
  context: Context,
): Promise<void> {
  const { meter } = context;
  if (operator !== '=') checkDivisor(operator, value);
  const plan = context.plan(view.shape, indices);
  if (sizeOf(plan.shape) === 0) return context.warn('This selects nothing, so nothing is written.');
  // As in NumPy, a place that is listed twice is written once, with its last value.
  const pieces = new Map<string, Piece>();
  for (const piece of piecesOf(plan, view.region)) {
    meter.spend('steps', 1);
    pieces.set(JSON.stringify(piece.selection), piece);
  }

  const direct = directOperation(operator, value, plan);
  if (direct) {
    for (const { selection } of pieces.values()) await send(view, selection, direct, context);
    return;
  }
  const adds = operator === '+' || operator === '-';
  let result = value;
  if (operator === '-') result = await arithmetic('*', arrayValue(await context.array(value)), -1, context);
  else if (operator !== '=' && !adds)
    result = await arithmetic(operator, await readPlan(view, plan, context), value, context);
  const values: NdArray = broadcastTo(await context.array(result), plan.shape, meter);
  for (const { selection, layout } of pieces.values()) {
    await send(
      view,
      selection,
      { operation: adds ? 'add' : 'replace', value: { values: gather(values.data, layout, meter) } },
      context,
    );
  }
}
