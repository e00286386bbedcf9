import { UserError } from '../common/errors';

/** An FP32 array in row-major order. Treated as immutable once it is handed on. */
export interface NdArray {
  readonly shape: readonly number[];
  readonly data: Float32Array;
}

export type Nested = number | Nested[];

/** A half-open range in every dimension. */
export type Region = readonly (readonly [start: number, stop: number])[];

export const sizeOf = (shape: readonly number[]): number => shape.reduce((size, length) => size * length, 1);

export const sameShape = (a: readonly number[], b: readonly number[]): boolean =>
  a.length === b.length && a.every((length, axis) => length === b[axis]);

export const zeros = (shape: readonly number[]): NdArray => ({ shape, data: new Float32Array(sizeOf(shape)) });

export const scalar = (value: number): NdArray => ({ shape: [], data: Float32Array.of(value) });

export const wholeRegion = (shape: readonly number[]): Region => shape.map((length) => [0, length]);

export const regionShape = (region: Region): number[] => region.map(([start, stop]) => stop - start);

export const stridesOf = (shape: readonly number[]): number[] => shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));

export function allFinite(data: Float32Array): boolean {
  for (let i = 0; i < data.length; i++) if (!Number.isFinite(data[i])) return false;
  return true;
}

/** Any tensor seen as a matrix: its last dimension across, all the others down. */
export function asMatrix(shape: readonly number[]): { rows: number; width: number } {
  return { rows: sizeOf(shape.slice(0, -1)), width: shape.at(-1) ?? 1 };
}

/** The rows and columns that a region covers in `asMatrix(shape)`. */
export function rowsOfRegion(shape: readonly number[], region: Region): { rows: number[]; from: number; to: number } {
  let rows = [0];
  region.slice(0, -1).forEach(([start, stop], axis) => {
    rows = rows.flatMap((row) => Array.from({ length: stop - start }, (_, i) => row * shape[axis]! + start + i));
  });
  const [from, to] = region.at(-1) ?? [0, 1];
  return { rows, from, to };
}

export function sliceArray(array: NdArray, region: Region): Float32Array {
  const { rows, from, to } = rowsOfRegion(array.shape, region);
  const { width } = asMatrix(array.shape);
  const data = new Float32Array(rows.length * (to - from));
  rows.forEach((row, i) => data.set(array.data.subarray(row * width + from, row * width + to), i * (to - from)));
  return data;
}

export function concatenate(parts: readonly Float32Array[]): Float32Array {
  const data = new Float32Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    data.set(part, offset);
    offset += part.length;
  }
  return data;
}

/** Row `index` of an array, sharing its memory. */
export function rowOf(array: NdArray, index: number): Float32Array {
  const { width } = asMatrix(array.shape);
  return array.data.subarray(index * width, (index + 1) * width);
}

export function toNested({ shape, data }: NdArray): Nested {
  const strides = stridesOf(shape);
  const build = (axis: number, offset: number): Nested =>
    axis === shape.length
      ? data[offset]!
      : Array.from({ length: shape[axis]! }, (_, i) => build(axis + 1, offset + i * strides[axis]!));
  return build(0, 0);
}

const MAX_DIMENSIONS = 8;

export function fromNested(nested: unknown): NdArray {
  const shape: number[] = [];
  for (let level = nested; Array.isArray(level); level = level[0] as unknown) {
    if (shape.push(level.length) > MAX_DIMENSIONS) {
      throw new UserError(`These values are nested too deeply; at most ${MAX_DIMENSIONS} dimensions are allowed.`);
    }
  }
  const values: number[] = [];
  const visit = (item: unknown, axis: number): void => {
    if (axis === shape.length && typeof item === 'number') values.push(item);
    else if (Array.isArray(item) && item.length === shape[axis]) for (const child of item) visit(child, axis + 1);
    else throw new UserError('These values are ragged or not all numbers; expected nested lists of equal length.');
  };
  visit(nested, 0);
  return { shape, data: Float32Array.from(values) };
}

export const overlap = (a: Region, b: Region): boolean =>
  a.every(([start, stop], axis) => start < b[axis]![1] && b[axis]![0] < stop);
