// Rearranging and joining arrays. What is a view in NumPy is one here.
import { UserError } from '../../common/errors';
import { formatShape } from '../../common/text';
import { sameShape, sizeOf } from '../../tensor/array';
import { filled, permute, widest } from '../array-math';
import type { Context } from '../context';
import { type Dense, isPacked, permuted, reshaped, shapeOf, steps, type View } from '../layout';
import { arrayValue, asInteger, is, list, mismatch, type Value, viewing, wrapIndex } from '../values';
import { asShape, copyOf } from './arrays';
import { type Builtin, define, METHOD } from './define';

/** Another view of x, whose axes may be moved, added or reversed. Weights stay unread, and a write reaches them. */
export async function viewedAs(x: Value, change: (view: View) => View, context: Context): Promise<Value> {
  if (is(x, 'tensor')) {
    const view = change(x.view);
    if (view.axes.length > 0) return { ...x, view, shape: shapeOf(view) };
  }
  const { store, view } = await context.inMemory(x, 'x');
  return viewing(store, change(view));
}

/** One axis or a tuple of them, counted from 0. `None` is all. */
export function asAxes(value: Value, rank: number): number[] {
  if (value === null) return steps(rank);
  const items = is(value, 'list', 'tuple') ? value.items : [value];
  const axes = items.map((item) => wrapIndex(asInteger(item, 'axis'), rank, 'axis'));
  if (new Set(axes).size < axes.length) throw mismatch('axis', value, 'each axis once');
  return axes;
}

const asAxis = (value: Value, rank: number): number => wrapIndex(asInteger(value, 'axis'), rank, 'axis');

async function reshape(context: Context, x: Value, lengths: Value): Promise<Value> {
  const array = await context.inMemory(x, 'x');
  const [asked, size] = [asShape(lengths, -1), sizeOf(array.shape)];
  const shape = asked.map((length) => (length === -1 ? size / -sizeOf(asked) + 0 : length));
  if (sizeOf(shape) !== size || !shape.every((length) => Number.isInteger(length) && length >= 0))
    throw new UserError(`${formatShape(array.shape)} has ${size} values, which don't fit ${formatShape(asked)}.`);
  const view = reshaped(array.view, shape);
  return view ? viewing(array.store, view) : arrayValue({ ...(await context.dense(array)), shape });
}

const flatten = async (context: Context, x: Value): Promise<Value> => reshape(context, await copyOf(context, x), -1n);

function joinAlong(parts: readonly Dense[], axis: Value, { meter }: Context): Value {
  const first = parts[0];
  if (!first) throw new UserError('The list is empty; expected at least one array.');
  const at = asAxis(axis, first.shape.length);
  const fits = ({ shape }: Dense): boolean => sameShape(shape, first.shape.with(at, shape[at] ?? -1));
  const stray = parts.find((part) => !fits(part));
  if (stray) {
    throw new UserError(
      `The list has the shapes ${formatShape(first.shape)} and ${formatShape(stray.shape)}; they may differ only along axis ${at}.`,
    );
  }
  const length = parts.reduce((sum, part) => sum + part.shape[at]!, 0);
  const [shape, dtype] = [first.shape.with(at, length), widest(...new Set(parts.map((part) => part.dtype)))];
  const data = meter.allocate(dtype, shape);
  for (let offset = 0, block = 0; offset < data.length; block++) {
    for (const part of parts) {
      const size = sizeOf(part.shape.slice(at));
      data.set(part.data.subarray(block * size, (block + 1) * size), offset);
      offset += size;
    }
  }
  return arrayValue({ dtype, shape, data });
}

/** Each with at least `rank` dimensions. */
async function partsOf(context: Context, arrays: Value, rank = 0): Promise<Dense[]> {
  const parts: Dense[] = [];
  for (const item of await context.iterate(arrays, 'arrays')) {
    const part = await context.dense(item, 'An item');
    parts.push({ ...part, shape: [...steps(Math.max(0, rank - part.shape.length), 0, 1), ...part.shape] });
  }
  return parts;
}

export const SHAPE_FUNCTIONS: Builtin[] = [
  define('reshape(x, *shape)', 'The same values in another shape. One length may be -1.', reshape, METHOD),
  define('flatten(x)', 'A copy of the values as one vector.', flatten, METHOD),
  define(
    'ravel(x)',
    'The values as one vector.',
    async (context, x) => {
      const array = await context.inMemory(x, 'x');
      return isPacked(array.view) ? reshape(context, array, -1n) : flatten(context, array);
    },
    METHOD,
  ),
  define(
    'transpose(x, *axes)',
    'The axes in reverse, or in the order given.',
    (context, x, axes) =>
      viewedAs(
        x,
        (view) => {
          const order = asAxes(list(asShape(axes, -8)), view.axes.length);
          if (order.length === 0) return permuted(view);
          if (order.length === view.axes.length) return permuted(view, order);
          throw mismatch('axes', list(order), `all ${view.axes.length} axes. To exchange two, use swapaxes`);
        },
        context,
      ),
    METHOD,
  ),
  define(
    'swapaxes(x, axis1, axis2)',
    'The array with two axes exchanged.',
    (context, x, ...named) =>
      viewedAs(
        x,
        (view) => {
          const [a, b] = named.map((axis) => asAxis(axis, view.axes.length)) as [number, number];
          return permuted(view, steps(view.axes.length).with(a, b).with(b, a));
        },
        context,
      ),
    METHOD,
  ),
  define('expand_dims(x, axis)', 'The array with one more axis, of length 1.', (context, x, axis) =>
    viewedAs(
      x,
      ({ offset, axes }) => ({
        offset,
        axes: axes.toSpliced(asAxis(axis, axes.length + 1), 0, { length: 1, stride: 0 }),
      }),
      context,
    ),
  ),
  define(
    'squeeze(x, axis=None)',
    'The array without its axes of length 1.',
    (context, x, axis) =>
      viewedAs(
        x,
        ({ offset, axes }) => {
          const named = asAxes(axis, axes.length);
          if (axis !== null && named.some((at) => axes[at]!.length !== 1))
            throw mismatch('axis', axis, 'one of length 1');
          return { offset, axes: axes.filter(({ length }, at) => length !== 1 || !named.includes(at)) };
        },
        context,
      ),
    METHOD,
  ),
  define('stack(arrays, axis=0)', 'Joins arrays of one shape along a new axis.', async (context, arrays, axis) => {
    const array = await context.dense(arrays, 'arrays');
    const rank = array.shape.length;
    return arrayValue(permute(array, steps(rank - 1, 1, 1).toSpliced(asAxis(axis, rank), 0, 0), context.meter));
  }),
  define('concatenate(arrays, axis=0)', 'Joins arrays along an axis that they have.', async (context, arrays, axis) =>
    joinAlong(await partsOf(context, arrays), axis, context),
  ),
  define('vstack(arrays)', 'Joins vectors and matrices as rows.', async (context, arrays) =>
    joinAlong(await partsOf(context, arrays, 2), 0n, context),
  ),
  define('hstack(arrays)', 'Joins vectors end to end, or matrices side by side.', async (context, arrays) => {
    const parts = await partsOf(context, arrays, 1);
    return joinAlong(parts, parts[0]?.shape.length === 1 ? 0n : 1n, context);
  }),
  define(
    'diag(x)',
    "A matrix with this vector on its diagonal, or a copy of a matrix's diagonal.",
    async (context, x) => {
      const { dtype, shape, data } = await context.dense(x, 'x');
      const [height = 0, width = 0] = shape;
      if (shape.length === 2)
        return arrayValue(filled(dtype, [Math.min(height, width)], (i) => data[i * (width + 1)]!, context.meter));
      if (shape.length !== 1) throw mismatch('x', x, 'a vector or a matrix');
      const valueAt = (i: number): number => (i % (height + 1) === 0 ? data[i / (height + 1)]! : 0);
      return arrayValue(filled(dtype, [height, height], valueAt, context.meter));
    },
  ),
];
