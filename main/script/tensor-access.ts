// Reading and writing slices of the weights. Each writing statement becomes one or more `write_weights` calls here.
import { sameShape, sizeOf } from '../tensor/array';
import type { TensorInfo } from '../tensor/weights';
import { added, type Expression, scaled } from '../patch/expression';
import { expressionsOf, type Operation, type Write } from '../patch/operation';
import { resolveSelection } from '../patch/selection';
import { asFloats, broadcastTo, floats, gather, transpose } from './array-math';
import type { Arithmetic } from './ast';
import { type Context, VALUES_A_READ } from './context';
import { expressionOf } from './deferred';
import type { IndexPlan } from './indexing';
import { isView, scatter } from './layout';
import { arithmetic, checkDivisor } from './operators';
import { boxAround, countPieces, insideBox, isTransposedView, type Piece, piecesOf, placeOf, sliceAt } from './pieces';
import { arrayValue, is, isArrayLike, isScalar, type TensorValue, type Value } from './values';

/** So many rectangles get a write each. More may be written as one, which takes a read first. */
const SEPARATE_WRITES = { episode: 16, sandbox: 1024 };

async function readPlan(tensor: TensorInfo, plan: IndexPlan, context: Context): Promise<Value> {
  if (isView(plan) && plan.shape.length > 0)
    return { kind: 'tensor', tensor, view: plan, shape: plan.shape, isSlice: true };
  return arrayValue({ ...(await context.read(tensor, plan)), shape: plan.shape });
}

export const readTensor = async ({ tensor, view }: TensorValue, indices: readonly Value[], context: Context) =>
  readPlan(tensor, await context.plan(view, indices), context);

function literalBytes(expression: Expression): number {
  if (typeof expression === 'number' || 'tensor' in expression || 'handle' in expression) return 0;
  if ('values' in expression) return expression.values.data.byteLength;
  return literalBytes(expression.left) + ('right' in expression ? literalBytes(expression.right) : 0);
}

export async function send(write: Write, context: Context): Promise<void> {
  context.meter.spend('writes', 1);
  context.chargeSlice(write.tensor, write.selection);
  // The target keeps every write, as the record of how the patch was made.
  context.meter.retain(expressionsOf(write).reduce((sum, [, expression]) => sum + literalBytes(expression), 0));
  await context.meter.breathe();
  await context.target.write(write, context.statement, context.quoted);
}

function scalarOperation(operator: Arithmetic | '=', value: Value): Operation | undefined {
  if (!isScalar(value)) return undefined;
  if (operator === '=') return { operation: 'fill', value: Number(value) };
  if (operator !== '*' && operator !== '/') return undefined;
  return { operation: 'scale', factor: operator === '*' ? Number(value) : 1 / Number(value) };
}

/** The operation that carries a value of the slice's own shape without computing it here, if there is one. */
function deferredOperation(
  operator: Arithmetic | '=',
  value: Value,
  isTransposed: boolean,
  { meter }: Context,
): Operation | undefined {
  if (is(value, 'product')) {
    if (operator !== '+' && operator !== '-') return undefined;
    const [left, right] = isTransposed
      ? [transpose(value.right, meter), transpose(value.left, meter)]
      : [value.left, value.right];
    return {
      operation: 'low_rank_add',
      left: { values: asFloats(left, meter) },
      right: { values: asFloats(right, meter) },
      factor: operator === '+' ? value.factor : -value.factor,
    };
  }
  const expression = expressionOf(value, isTransposed);
  if (!expression) return undefined;
  if (operator === '+') return { operation: 'add', value: expression };
  if (operator === '-') return { operation: 'add', value: { op: 'scale', left: expression, factor: -1 } };
  if (operator !== '=') return undefined;
  return is(value, 'tensor') ? { operation: 'copy', source: expression } : { operation: 'replace', value: expression };
}

/** `weights[indices] = value`, or `weights[indices] += value` and its like. */
export async function writeTensor(
  { tensor, view }: TensorValue,
  indices: readonly Value[],
  operator: Arithmetic | '=',
  value: Value,
  context: Context,
): Promise<void> {
  const { meter } = context;
  if (operator !== '=') checkDivisor(operator, value);
  const plan = await context.plan(view, indices);
  const adds = operator === '+' || operator === '-';
  /** What to add to the places, or else to put there. */
  const computed = async (current: () => Promise<Value>): Promise<Float32Array> => {
    let result = value;
    if (operator === '-') result = await arithmetic('*', await context.inMemory(value), -1, context);
    else if (operator !== '=' && !adds) result = await arithmetic(operator, await current(), value, context);
    return broadcastTo(floats(await context.array(result)), plan.shape, meter).data as Float32Array;
  };
  const isTransposed = isTransposedView(plan);
  const isWhole = isArrayLike(value) && sameShape(value.shape, plan.shape) && sliceAt(tensor, plan, isTransposed);
  const direct = isWhole ? deferredOperation(operator, value, isTransposed, context) : scalarOperation(operator, value);
  const count = countPieces(plan);
  const box = count > SEPARATE_WRITES[context.target.mode] && boxAround(tensor, plan);

  if (count === 0) {
    await computed(() => readPlan(tensor, plan, context));
    context.warn('This selects nothing, so nothing is written.');
  } else if (box && box.size < (count - 1) * VALUES_A_READ) {
    const data = await context.compute(placeOf(tensor, box.selection));
    const places = insideBox(tensor, plan, box.selection, meter);
    const current = (): Float32Array => gather({ dtype: 'float', data }, places, meter).data as Float32Array;
    const values =
      direct?.operation === 'scale'
        ? scaled(current(), direct.factor)
        : await computed(async () => arrayValue({ shape: plan.shape, data: current() }));
    scatter(data, places, adds ? added(current(), values) : values);
    const { shape } = resolveSelection(tensor.shape, box.selection);
    await send(
      { ...placeOf(tensor, box.selection), operation: 'replace', value: { values: { shape, data } } },
      context,
    );
  } else {
    meter.spend('steps', count);
    // As in NumPy, a place that is listed twice is written once, with its last value.
    const pieces = new Map(piecesOf(tensor, plan).map((piece) => [JSON.stringify(piece.selection), piece]));
    if (operator === '=' && !isScalar(value) && sizeOf(plan.shape) < sizeOf(tensor.shape)) {
      if (!context.replaced.has(tensor)) context.replaced.set(tensor, []);
      for (const { selection } of pieces.values()) context.replaced.get(tensor)!.push(selection);
    }
    const data = direct ? undefined : await computed(() => readPlan(tensor, plan, context));
    const operationFor = ({ layout }: Piece): Operation => ({
      operation: adds ? 'add' : 'replace',
      value: { values: asFloats(gather({ dtype: 'float', data: data! }, layout, meter), meter) },
    });
    for (const piece of pieces.values())
      await send({ ...placeOf(tensor, piece.selection), ...(direct ?? operationFor(piece)) }, context);
  }
  context.copies.wroteWeights();
}
