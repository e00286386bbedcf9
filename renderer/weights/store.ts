import { create } from 'zustand';
import { formatShape } from '../../main/common/text';
import type { Selection } from '../../main/patch/selection';
import type { Block, Side } from '../../main/tensor/comparison';
import type { Input } from '../host/client';
import { type TensorEntry, useApp, watch } from '../state/app';
import { editedModel, useCircuit } from '../state/circuit';
import { showInspector } from '../state/inspected';
import { rangeIn, rangeText, type Range } from './typed';

export type { Block };

export type Slice = Input<'profile'>;

export interface Copied {
  slice: Slice;
  side: Side;
  shape: number[];
  /** As the script names it. */
  code: string;
  /** What the patch had done to the slice, as `sliceEdits` gives it, and the last line of the script that had done it. */
  edits: string | null;
  applied: number;
}

interface Inspector {
  /** Without one, the first. */
  tensor?: string;
  sides: 'both' | Side;
  reduce: 'mean' | 'peak';
  block?: Block;
  /** The text in the range fields, until something else sets the selection. `said` is shown above them. */
  typed?: Partial<Record<keyof Block, { text: string; said?: string }>>;
  /** Set to bring a block into view. */
  sought?: Block;
  /** The last tensor that got its first picture. Slower work waits for it. */
  pictured?: string;
  copied?: Copied;
  /** The whole patch is on show, in place of one tensor. */
  showsChanges?: boolean;
  /** A checkpoint that stands in for the script as the patched side. */
  compared?: string;
}

export const useInspector = create<Inspector>(() => ({ sides: 'both', reduce: 'mean' }));

watch(
  [useApp, useCircuit],
  () => editedModel()?.revision,
  () =>
    useInspector.setState({
      tensor: undefined,
      block: undefined,
      typed: undefined,
      sought: undefined,
      copied: undefined,
      compared: undefined,
      showsChanges: false,
    }),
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

export const select = (block: Block | undefined): void =>
  useInspector.setState({ block: block && asSlice(block), typed: undefined });

export const seek = (block: Block): void =>
  useInspector.setState({ block: asSlice(block), typed: undefined, sought: block });

/** What a range field's text selects. Unlike a drag, it never grows to a slice. */
export function typedRange(tensor: TensorEntry, axis: keyof Block, text: string): Range | { mistake: string } {
  const range = rangeIn(text, matrixOf(tensor)[axis], axis === 'rows' ? 'row' : 'column');
  if ('mistake' in range || axis === 'columns') return range;
  const around = rangeText(sliceAround(tensor.shape, range).rows);
  if (around === rangeText(range)) return range;
  return {
    mistake: `The rows ${rangeText(range)} are no slice of ${formatShape(tensor.shape)}. The smallest slice that holds them is ${around}.`,
  };
}

/** Turns the inspector to a tensor, perhaps at a slice of a matrix. */
export function focusOn(tensor: string, selection?: Selection): void {
  const [rows, columns] =
    selection?.map((entry): [number, number] => (typeof entry === 'number' ? [entry, entry + 1] : entry)) ?? [];
  const block = rows && columns && { rows, columns };
  useInspector.setState({ tensor, block, typed: undefined, sought: block, showsChanges: false });
}

export function inspect(tensor: string, selection?: Selection): void {
  focusOn(tensor, selection);
  showInspector('weights');
}
