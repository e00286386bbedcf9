// Where an array's values lie in memory. As in NumPy, a slice or a transpose is another view of the same memory.
import { type Region, sizeOf, stridesOf } from '../tensor/array';

export type Dtype = 'bool' | 'int' | 'float';

/** Whole numbers are kept in doubles, which hold them exactly up to 2^53. All else is FP32. */
export type Data = Float32Array | Float64Array;

/** Values in row-major order. */
export interface Dense {
  readonly dtype: Dtype;
  readonly shape: readonly number[];
  readonly data: Data;
}

export interface Axis {
  length: number;
  stride: number;
  /** The dimension of a tensor whose neighbours it runs over, so that one selection can cover it. */
  along?: number;
}

export interface View {
  offset: number;
  axes: readonly Axis[];
}

/** An axis that a list or a mask picked. */
export interface Listed {
  length: number;
  offsets: Data;
}

/** Any places in memory: `offset` plus one step of each axis. */
export interface Layout {
  offset: number;
  axes: readonly (Axis | Listed)[];
}

export const steps = (length: number, stride = 1, start = 0): number[] =>
  Array.from({ length }, (_, i) => start + i * stride);

export const shapeOf = ({ axes }: Layout): number[] => axes.map(({ length }) => length);

export const isView = (layout: Layout): layout is View => layout.axes.every((axis) => 'stride' in axis);

export const contiguous = (shape: readonly number[]): View => ({
  offset: 0,
  axes: stridesOf(shape).map((stride, axis) => ({ length: shape[axis]!, stride })),
});

export function viewOfRegion(shape: readonly number[], region: Region): View {
  const strides = stridesOf(shape);
  return {
    offset: region.reduce((sum, [start], along) => sum + start * strides[along]!, 0),
    axes: region.map(([start, stop], along) => ({ length: stop - start, stride: strides[along]!, along })),
  };
}

export const permuted = ({ offset, axes }: View, order = steps(axes.length).toReversed()): View => ({
  offset,
  axes: order.map((axis) => axes[axis]!),
});

/** The same values in the same order under another shape, if steps of equal size can still reach them. */
export function reshaped(view: View, shape: readonly number[]): View | undefined {
  if (shape.includes(0)) return contiguous(shape);
  // Neighbouring axes whose steps line up form one run, which can be cut anywhere.
  const runs: Axis[] = [];
  for (const { length, stride } of view.axes.filter((axis) => axis.length > 1)) {
    const joined = runs.at(-1)?.stride === length * stride ? runs.pop()!.length : 1;
    runs.push({ length: joined * length, stride });
  }
  const axes: Axis[] = [];
  for (const length of shape.toReversed()) {
    const run = runs.pop() ?? { length: 1, stride: 1 };
    if (run.length % length !== 0) return undefined;
    axes.unshift({ length, stride: run.stride });
    if (run.length > length) runs.push({ length: run.length / length, stride: run.stride * length });
  }
  return { offset: view.offset, axes };
}

/** Whether the values lie side by side in row-major order. */
export const isPacked = (view: View): boolean => reshaped(view, [sizeOf(shapeOf(view))])?.axes[0]!.stride === 1;

const stepOf = (axis: Axis | Listed, i: number): number => ('stride' in axis ? i * axis.stride : axis.offsets[i]!);

/** Visits a layout in row-major order, its last axis at a time. `at` counts the places before this run. */
function forEachRun({ offset, axes }: Layout, visit: (offset: number, run: Axis | Listed, at: number) => void): void {
  if (axes.some(({ length }) => length === 0)) return;
  const run = axes.at(-1) ?? { length: 1, stride: 0 };
  let at = 0;
  const descend = (depth: number, base: number): void => {
    if (depth >= axes.length - 1) return visit(base, run, (at += run.length) - run.length);
    for (let i = 0; i < axes[depth]!.length; i++) descend(depth + 1, base + stepOf(axes[depth]!, i));
  };
  descend(0, offset);
}

export function gatherInto<Target extends Data>(target: Target, source: Data, layout: Layout): Target {
  forEachRun(layout, (offset, run, at) => {
    if ('offsets' in run) for (let i = 0; i < run.length; i++) target[at + i] = source[offset + run.offsets[i]!]!;
    else for (let i = 0; i < run.length; i++) target[at + i] = source[offset + i * run.stride]!;
  });
  return target;
}

export function scatter(target: Data, layout: Layout, values: Data): void {
  forEachRun(layout, (offset, run, at) => {
    if ('offsets' in run) for (let i = 0; i < run.length; i++) target[offset + run.offsets[i]!] = values[at + i]!;
    else for (let i = 0; i < run.length; i++) target[offset + i * run.stride] = values[at + i]!;
  });
}

/** Calls `visit` with each place, and its count in row-major order. */
export function forEachPlace(layout: Layout, visit: (offset: number, index: number) => void): void {
  forEachRun(layout, (offset, run, at) => {
    for (let i = 0; i < run.length; i++) visit(offset + stepOf(run, i), at + i);
  });
}
