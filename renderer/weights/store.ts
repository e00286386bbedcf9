import { create } from 'zustand';
import type { Selection } from '../../main/patch/selection';
import type { Block, Side } from '../../main/tensor/comparison';
import { show, type TensorEntry, useApp } from '../state/app';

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

useApp.subscribe(({ model }, before) => {
  if (model !== before.model)
    useInspector.setState({ tensor: undefined, block: undefined, sought: undefined, copied: undefined });
});

/** A vector is drawn as one row. */
export const matrixOf = ({ shape }: TensorEntry): { rows: number; columns: number } => ({
  rows: shape.length > 1 ? shape[0]! : 1,
  columns: shape.at(-1)!,
});

/** A block as a script would select it, where one row or column drops its dimension. */
export function selectionOf({ shape }: TensorEntry, block: Block | undefined): Selection | undefined {
  const ranges = block && (shape.length > 1 ? [block.rows, block.columns] : [block.columns]);
  return ranges?.map(([start, stop]) => (stop - start === 1 ? start : [start, stop]));
}

export const shapeOf = (tensor: TensorEntry, block: Block | undefined): number[] =>
  selectionOf(tensor, block)?.flatMap((entry) => (typeof entry === 'number' ? [] : [entry[1] - entry[0]])) ?? [
    ...tensor.shape,
  ];

export const select = (block: Block | undefined): void => useInspector.setState({ block });

export const seek = (block: Block): void => useInspector.setState({ block, sought: block });

/** Opens a tensor in the inspector, perhaps at a slice of a matrix. */
export function inspect(tensor: string, selection?: Selection): void {
  const [rows, columns] =
    selection?.map((entry): [number, number] => (typeof entry === 'number' ? [entry, entry + 1] : entry)) ?? [];
  const block = rows && columns && { rows, columns };
  useInspector.setState({ tensor, block, sought: block });
  show('weights');
}
