import { create } from 'zustand';
import type { Selection } from '../../main/patch/selection';
import type { Block, Side } from '../../main/tensor/comparison';
import { type TensorEntry, useApp, watch } from '../state/app';
import { editedModel, useCircuit } from '../state/circuit';
import { showInspector } from '../state/inspected';

export type { Block };

interface Inspector {
  /** Without one, the first. */
  tensor?: string;
  sides: 'both' | Side;
  reduce: 'mean' | 'peak';
  block?: Block;
  /** Set to bring a block into view. */
  sought?: Block;
  /** The last tensor that got its first picture. Slower work waits for it. */
  pictured?: string;
  /** A slice that was copied, as the script names it. */
  copied?: { code: string; shape: number[] };
}

export const useInspector = create<Inspector>(() => ({ sides: 'both', reduce: 'mean' }));

watch(
  [useApp, useCircuit],
  () => editedModel()?.revision,
  () => useInspector.setState({ tensor: undefined, block: undefined, sought: undefined, copied: undefined }),
);

export const sizeOf = (shape: readonly number[]): number => shape.reduce((size, length) => size * length, 1);

/** The last dimension runs across and all the others down, so a vector is one row. */
export const matrixOf = ({ shape }: TensorEntry): { rows: number; columns: number } => ({
  rows: sizeOf(shape.slice(0, -1)),
  columns: shape.at(-1)!,
});

/** The smallest slice that holds these rows, as a range in each dimension that runs down, and the rows that it has. */
function sliceAround(
  shape: readonly number[],
  [start, stop]: Block['rows'],
): { ranges: [number, number][]; rows: [number, number] } {
  const rows: [number, number] = [0, 1];
  let isOne = true;
  const ranges = shape.slice(0, -1).map((length, axis): [number, number] => {
    const stride = sizeOf(shape.slice(axis + 1, -1));
    const range: [number, number] = isOne
      ? [Math.floor(start / stride) % length, (Math.floor((stop - 1) / stride) % length) + 1]
      : [0, length];
    isOne &&= range[1] - range[0] === 1;
    rows[0] += range[0] * stride;
    rows[1] += (range[1] - 1) * stride;
    return range;
  });
  return { ranges, rows };
}

/** A block as a script would select it, where one row or column drops its dimension. */
export function selectionOf({ shape }: TensorEntry, block: Block | undefined): Selection | undefined {
  const ranges = block && [...sliceAround(shape, block.rows).ranges, block.columns];
  return ranges?.map(([start, stop]) => (stop - start === 1 ? start : [start, stop]));
}

export const shapeOf = (tensor: TensorEntry, block: Block | undefined): number[] =>
  selectionOf(tensor, block)?.flatMap((entry) => (typeof entry === 'number' ? [] : [entry[1] - entry[0]])) ?? [
    ...tensor.shape,
  ];

/** In a tensor of three dimensions or more, not every run of rows is a slice, so a selection grows to one. */
function asSlice(block: Block): Block {
  const { tensors = [] } = editedModel() ?? {};
  const { shape = [] } = tensors.find(({ name }) => name === useInspector.getState().tensor) ?? tensors[0] ?? {};
  return shape.length > 2 ? { ...block, rows: sliceAround(shape, block.rows).rows } : block;
}

export const select = (block: Block | undefined): void => useInspector.setState({ block: block && asSlice(block) });

export const seek = (block: Block): void => useInspector.setState({ block: asSlice(block), sought: block });

/** Turns the inspector to a tensor, perhaps at a slice of a matrix. */
export function focusOn(tensor: string, selection?: Selection): void {
  const [rows, columns] =
    selection?.map((entry): [number, number] => (typeof entry === 'number' ? [entry, entry + 1] : entry)) ?? [];
  const block = rows && columns && { rows, columns };
  useInspector.setState({ tensor, block, sought: block });
}

export function inspect(tensor: string, selection?: Selection): void {
  focusOn(tensor, selection);
  showInspector('weights');
}
