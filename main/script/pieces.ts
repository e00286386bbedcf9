// The tools name only rectangles of a tensor. This cuts any places in one into such rectangles.
import { sameShape, sizeOf, stridesOf } from '../tensor/array';
import type { TensorInfo } from '../tensor/weights';
import { resolveSelection, type Selection } from '../patch/selection';
import { type Axis, contiguous, forEachPlace, type Layout, shapeOf, type View } from './layout';
import type { Meter } from './meter';

/** A rectangle of the tensor, and where its values lie among those of all the places. */
export interface Piece {
  selection: Selection;
  layout: View;
}

interface Place {
  tensor: string;
  selection?: Selection;
}

const isWithin = (axis: Layout['axes'][number]): axis is Axis & { along: number } =>
  'along' in axis && axis.along !== undefined;

/** The first place of each rectangle. */
const cornersOf = ({ offset, axes }: Layout): Layout => ({ offset, axes: axes.filter((axis) => !isWithin(axis)) });

export const countPieces = (layout: Layout): number =>
  shapeOf(layout).includes(0) ? 0 : sizeOf(shapeOf(cornersOf(layout)));

export function piecesOf({ shape }: TensorInfo, layout: Layout): Piece[] {
  if (countPieces(layout) === 0) return [];
  const strides = stridesOf(shape);
  const result = contiguous(shapeOf(layout)).axes;
  const within = layout.axes
    .flatMap((axis, i) => (isWithin(axis) ? [{ ...result[i]!, along: axis.along }] : []))
    .toSorted((a, b) => a.along - b.along);
  const pieces: Piece[] = [];
  forEachPlace({ offset: 0, axes: result.filter((_, i) => !isWithin(layout.axes[i]!)) }, (offset) =>
    pieces.push({ selection: [], layout: { offset, axes: within } }),
  );
  forEachPlace(cornersOf(layout), (corner, i) => {
    pieces[i]!.selection = shape.map((length, dimension) => {
      const start = Math.floor(corner / strides[dimension]!) % length;
      const axis = within.find(({ along }) => along === dimension);
      return axis ? [start, start + axis.length] : start;
    });
  });
  return pieces;
}

/** A selection is left out where it covers the whole tensor. */
export function placeOf(tensor: TensorInfo, selection: Selection): Place {
  const whole = selection.every(
    (entry, axis) => typeof entry !== 'number' && entry[1] - entry[0] === tensor.shape[axis],
  );
  return whole ? { tensor: tensor.name } : { tensor: tensor.name, selection };
}

/** The places as one slice that a write can name, if they are a rectangle with its axes in the tensor's order, or else in the other. */
export function sliceAt(tensor: TensorInfo, places: Layout, isTransposed = false): Place | undefined {
  const layout = isTransposed ? { ...places, axes: places.axes.toReversed() } : places;
  const inOrder = layout.axes.every(
    (axis, i) => isWithin(axis) && (i === 0 || axis.along > (layout.axes[i - 1] as Axis).along!),
  );
  return inOrder && countPieces(layout) === 1 ? placeOf(tensor, piecesOf(tensor, layout)[0]!.selection) : undefined;
}

/** Whether the places are rows and columns of a matrix, with the two exchanged. */
export const isTransposedView = ({ axes }: Layout): boolean =>
  axes.length === 2 && axes.every((axis, i) => isWithin(axis) && axis.along === 1 - i);

/** The smallest rectangle that holds all the places. */
export function boxAround({ shape }: TensorInfo, layout: Layout): { selection: Selection; size: number } {
  const strides = stridesOf(shape);
  const [low, high] = [[...shape], shape.map(() => 0)];
  forEachPlace(cornersOf(layout), (corner) => {
    for (let dimension = 0; dimension < shape.length; dimension++) {
      const at = Math.floor(corner / strides[dimension]!) % shape[dimension]!;
      if (at < low[dimension]!) low[dimension] = at;
      if (at > high[dimension]!) high[dimension] = at;
    }
  });
  const selection = shape.map((_, dimension): [number, number] => [
    low[dimension]!,
    high[dimension]! + (layout.axes.find((axis) => isWithin(axis) && axis.along === dimension)?.length ?? 1),
  ]);
  return { selection, size: sizeOf(selection.map(([start, stop]) => stop - start)) };
}

/** The same places, counted in a copy of a rectangle that holds them. */
export function insideBox({ shape }: TensorInfo, layout: Layout, box: Selection, meter: Meter): Layout {
  const { region, shape: lengths } = resolveSelection(shape, box);
  if (sameShape(shape, lengths)) return layout;
  const [outer, inner] = [stridesOf(shape), stridesOf(lengths)];
  const offsets = meter.allocate('int', shapeOf(layout));
  forEachPlace(layout, (offset, i) => {
    for (let dimension = 0; dimension < shape.length; dimension++) {
      const at = Math.floor(offset / outer[dimension]!) % shape[dimension]!;
      offsets[i]! += (at - region[dimension]![0]) * inner[dimension]!;
    }
  });
  return { offset: 0, axes: [{ length: offsets.length, offsets }] };
}
