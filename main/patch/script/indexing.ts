// NumPy's indexing: whole numbers, slices, lists, masks, None and `...`, and tokens by their text.
import { UserError } from '../../common/errors';
import { formatShape, plural } from '../../common/text';
import { type Region, stridesOf } from '../../tensor/array';
import type { Selection } from '../selection';
import { type Layout, steps } from './array-math';
import { asInteger, is, mismatch, type SliceValue, type Value, wrapIndex } from './values';

/** One axis of the result: for each dimension of the source that it moves along, the index at each of its steps. */
interface Axis {
  length: number;
  moves: Map<number, number[]>;
  /** It runs over neighbours in one dimension, so one selection can cover it. */
  contiguous: boolean;
}

export interface IndexPlan {
  /** The dimensions fixed at one index. */
  fixed: Map<number, number>;
  axes: Axis[];
  shape: number[];
}

/** Finds a token's row, for a dimension of this length. */
export type TokenLookup = (text: string, length: number) => number;

export function sliceIndices({ start, stop, step }: SliceValue, length: number): number[] {
  const stride = step ?? 1;
  if (stride === 0) throw new UserError('The step of a slice is 0; expected any other whole number.');
  const [low, high] = stride > 0 ? [0, length] : [-1, length - 1];
  const bound = (index: number | null, fallback: number): number =>
    index === null ? fallback : Math.min(high, Math.max(low, index < 0 ? index + length : index));
  const [from, to] = [bound(start, stride > 0 ? low : high), bound(stop, stride > 0 ? high : low)];
  return steps(Math.max(0, Math.ceil((to - from) / stride)), stride, from);
}

function listedIndices(index: Value, length: number, one: (item: Value) => number): number[] {
  if (is(index, 'array') && index.shape.length > 1)
    throw mismatch('The index', index, 'one dimension. For a mask, use where()');
  const items = is(index, 'array') ? Array.from(index.data) : is(index, 'list', 'tuple') ? index.items : [];
  const mask = is(index, 'array') ? index.mask : items.length > 0 && items.every((item) => typeof item === 'boolean');
  if (!mask) return items.map(one);
  if (items.length !== length)
    throw new UserError(`The mask has ${items.length} entries; this dimension has ${length}.`);
  return items.flatMap((item, i) => (item ? [i] : []));
}

export function planIndex(shape: readonly number[], written: readonly Value[], lookup: TokenLookup): IndexPlan {
  const used = written.filter((index) => index !== null && !is(index, 'ellipsis')).length;
  if (used > shape.length)
    throw new UserError(
      `Found ${plural(used, 'index', 'indices')}; the shape ${formatShape(shape)} takes at most ${shape.length}.`,
    );
  const ellipsis = written.findIndex((index) => is(index, 'ellipsis'));
  const rest = Array.from({ length: shape.length - used }, (): Value => ({
    kind: 'slice',
    start: null,
    stop: null,
    step: null,
  }));
  const indices = ellipsis < 0 ? [...written, ...rest] : written.toSpliced(ellipsis, 1, ...rest);

  const fixed = new Map<number, number>();
  const axes: Axis[] = [];
  // All lists move together along one axis. It stands where they do, or first if a slice parts them.
  const listed = new Map<number, number[]>();
  const places = new Set<number>();
  let dimension = 0;
  for (const index of indices) {
    if (index === null) {
      axes.push({ length: 1, moves: new Map(), contiguous: false });
      continue;
    }
    const length = shape[dimension]!;
    const one = (item: Value): number =>
      typeof item === 'string' ? lookup(item, length) : wrapIndex(asInteger(item, 'The index'), length);
    if (is(index, 'slice')) {
      const at = sliceIndices(index, length);
      axes.push({ length: at.length, moves: new Map([[dimension, at]]), contiguous: (index.step ?? 1) === 1 });
    } else {
      places.add(axes.length);
      if (is(index, 'list', 'tuple', 'array')) listed.set(dimension, listedIndices(index, length, one));
      else fixed.set(dimension, one(index));
    }
    dimension++;
  }
  if (listed.size > 0) {
    const lengths = [...new Set([...listed.values()].map(({ length }) => length))];
    if (lengths.length > 1)
      throw new UserError(
        `The index lists have the lengths ${lengths.join(' and ')}; they pair up, so they must be equal.`,
      );
    axes.splice(places.size === 1 ? [...places][0]! : 0, 0, { length: lengths[0]!, moves: listed, contiguous: false });
  }
  return { fixed, axes, shape: axes.map(({ length }) => length) };
}

export function layoutOf({ fixed, axes }: IndexPlan, shape: readonly number[]): Layout {
  const strides = stridesOf(shape);
  return {
    base: [...fixed].reduce((sum, [dimension, index]) => sum + index * strides[dimension]!, 0),
    axes: axes.map(({ length, moves }) => {
      const offsets = steps(length, 0);
      for (const [dimension, at] of moves) at.forEach((index, i) => (offsets[i]! += index * strides[dimension]!));
      return offsets;
    }),
  };
}

/** A rectangle of the source, and where its values lie in the result. */
export interface Piece {
  selection: Selection;
  layout: Layout;
}

/** Cuts a plan into the rectangles that the tools can name. `region` is the part of the tensor that was indexed. */
export function* piecesOf({ fixed, axes, shape }: IndexPlan, region: Region): Generator<Piece> {
  if (shape.includes(0)) return;
  const strides = stridesOf(shape);
  const selection: Selection = region.map(([start], dimension) => start + (fixed.get(dimension) ?? 0));
  const kept = axes.flatMap(({ length, contiguous }, axis) => (contiguous ? [steps(length, strides[axis]!)] : []));
  function* descend(axis: number, base: number): Generator<Piece> {
    const current = axes[axis];
    if (!current) return yield { selection: [...selection], layout: { base, axes: kept } };
    for (let i = 0; i < (current.contiguous ? 1 : current.length); i++) {
      for (const [dimension, at] of current.moves) {
        const index = region[dimension]![0] + at[i]!;
        selection[dimension] = current.contiguous ? [index, index + current.length] : index;
      }
      yield* descend(axis + 1, base + i * strides[axis]!);
    }
  }
  yield* descend(0, 0);
}
