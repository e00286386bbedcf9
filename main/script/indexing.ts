// NumPy's indexing: whole numbers, slices, lists, masks, None and `...`, and tokens by their text.
import { UserError } from '../common/errors';
import { formatShape, plural } from '../common/text';
import { sameShape } from '../tensor/array';
import { mapArray, zipArrays } from './array-math';
import { type Axis, type Dense, forEachPlace, type Layout, type Listed, shapeOf, type View } from './layout';
import { COST, type Meter } from './meter';
import { asInteger, asString, is, isString, type SliceValue, type Value, wrapIndex } from './values';

/** An array of places or a mask, a list that names tokens, or any other value as it was written. */
export type Index = { array: Dense } | { listed: Value[] } | { value: Value };

/** The places that an index picks. `shape` is the result's: index arrays of several dimensions share one axis. */
export interface IndexPlan extends Layout {
  shape: number[];
}

/** Finds a token's row, for a dimension of this length. */
export type TokenLookup = (text: string, length: number) => number;

/** Where a slice starts, its step, and how many items it takes. */
export function resolveSlice({ start, stop, step }: SliceValue, length: number) {
  const stride = step ?? 1;
  if (stride === 0) throw new UserError('The step of a slice is 0; expected any other whole number.');
  const [low, high] = stride > 0 ? [0, length] : [-1, length - 1];
  const bound = (index: number | null, fallback: number): number =>
    index === null ? fallback : Math.min(high, Math.max(low, index < 0 ? index + length : index));
  const [from, to] = [bound(start, stride > 0 ? low : high), bound(stop, stride > 0 ? high : low)];
  return { from, stride, count: Math.max(0, Math.ceil((to - from) / stride)) };
}

function dimensionsOf(index: Index): number {
  if ('array' in index) return index.array.dtype === 'bool' ? index.array.shape.length : 1;
  return 'value' in index && (index.value === null || is(index.value, 'ellipsis')) ? 0 : 1;
}

function maskedOffsets(mask: Dense, axes: readonly Axis[], meter: Meter): Dense {
  const covered = { offset: 0, axes };
  if (!sameShape(mask.shape, shapeOf(covered))) {
    throw new UserError(
      `The mask has the shape ${formatShape(mask.shape)}; expected ${formatShape(shapeOf(covered))}, as what it indexes has.`,
    );
  }
  let count = 0;
  for (let i = 0; i < mask.data.length; i++) count += mask.data[i]!;
  const data = meter.allocate('int', [count]);
  let next = 0;
  forEachPlace(covered, (offset, i) => {
    if (mask.data[i]) data[next++] = offset;
  });
  return { dtype: 'int', shape: [count], data };
}

function pairedUp(a: Dense, b: Dense, meter: Meter): Dense {
  if (a.shape.length === 1 && b.shape.length === 1 && ![1, b.shape[0]].includes(a.shape[0]) && b.shape[0] !== 1) {
    throw new UserError(
      `The index lists have the lengths ${a.shape[0]} and ${b.shape[0]}; they pair up, so they must be equal. For each row with each column, write x[ix_(rows, columns)].`,
    );
  }
  return zipArrays(a, b, 'int', (x, y) => x + y, meter);
}

export function planIndex(view: View, indices: readonly Index[], lookup: TokenLookup, meter: Meter): IndexPlan {
  const used = indices.reduce((sum, index) => sum + dimensionsOf(index), 0);
  if (used > view.axes.length) {
    throw new UserError(
      `Found ${plural(used, 'index', 'indices')}; the shape ${formatShape(shapeOf(view))} takes at most ${view.axes.length}.`,
    );
  }
  if (indices.filter((index) => 'value' in index && is(index.value, 'ellipsis')).length > 1)
    throw new UserError('Found ... twice in one index; expected it once at most.');

  let { offset } = view;
  const left = [...view.axes];
  const axes: (Axis | Listed)[] = [];
  // All lists and masks move together. Their axes stand where they do, or first if anything parts them.
  let listed: Dense | undefined;
  const picks: { written: number; place: number }[] = [];
  for (const [written, index] of indices.entries()) {
    const taken = left.splice(0, dimensionsOf(index));
    const { length = 0, stride = 0, along } = taken[0] ?? {};
    const one = (item: Value): number =>
      stride * (isString(item) ? lookup(asString(item, ''), length) : wrapIndex(asInteger(item, 'The index'), length));
    if ('value' in index) {
      const { value } = index;
      if (value === null) axes.push({ length: 1, stride: 0 });
      else if (is(value, 'ellipsis')) axes.push(...left.splice(0, view.axes.length - used));
      else if (is(value, 'slice')) {
        const slice = resolveSlice(value, length);
        offset += slice.count > 0 ? slice.from * stride : 0;
        axes.push({ length: slice.count, stride: slice.stride * stride, ...(slice.stride === 1 && { along }) });
      } else {
        offset += one(value);
        picks.push({ written, place: axes.length });
      }
      continue;
    }
    let offsets: Dense;
    if ('listed' in index) {
      meter.spend('arithmetic', COST.item * index.listed.length);
      offsets = { dtype: 'int', shape: [index.listed.length], data: Float64Array.from(index.listed, one) };
    } else if (index.array.dtype === 'bool') offsets = maskedOffsets(index.array, taken, meter);
    else offsets = mapArray(index.array, 'int', (at) => stride * wrapIndex(at, length), meter);
    listed = listed ? pairedUp(listed, offsets, meter) : offsets;
    picks.push({ written, place: axes.length });
  }
  axes.push(...left);
  const shape = shapeOf({ offset, axes });
  if (!listed) return { offset, axes, shape };
  const place = picks.at(-1)!.written - picks[0]!.written === picks.length - 1 ? picks[0]!.place : 0;
  return {
    offset,
    axes: axes.toSpliced(place, 0, { length: listed.data.length, offsets: listed.data }),
    shape: shape.toSpliced(place, 0, ...listed.shape),
  };
}
