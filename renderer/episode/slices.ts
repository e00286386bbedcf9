// A slice as a form holds it: a tensor or an earlier reply's array, and the text of a range for each dimension.
import type { Selection } from '../../main/patch/selection';
import { rangeIn } from '../weights/typed';

export interface Source {
  /** The tensor's name, or the array's handle. */
  key: string;
  kind: 'tensor' | 'handle';
  label: string;
  shape: readonly number[];
  hasTokenRows?: boolean;
}

export interface Slice {
  key: string;
  ranges: string[];
}

export interface Resolved {
  expression: { tensor?: string; handle?: string; selection?: Selection };
  shape: number[];
}

export const nounOf = ({ shape }: Source, axis: number): 'row' | 'column' =>
  axis === shape.length - 1 ? 'column' : 'row';

/** It throws what is wrong. As in NumPy, `5` drops its dimension and `5:6` keeps it. */
export function resolve({ key, ranges }: Slice, sources: readonly Source[]): Resolved {
  const source = sources.find((one) => one.key === key);
  if (!source) throw new Error('A write drops the arrays of earlier replies. Choose another, or read it again.');
  const selection = source.shape.map((length, axis): Selection[number] => {
    const text = ranges[axis]?.trim() ?? '';
    const range = rangeIn(text, length, nounOf(source, axis));
    if ('mistake' in range) throw new Error(range.mistake);
    return text !== '' && !text.includes(':') && range[1] - range[0] === 1 ? range[0] : [...range];
  });
  return {
    expression: { [source.kind]: key, ...(ranges.some((text) => text?.trim()) && { selection }) },
    shape: selection.flatMap((entry) => (typeof entry === 'number' ? [] : [entry[1] - entry[0]])),
  };
}
