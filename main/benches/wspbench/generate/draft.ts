import { stridesOf, zeros } from '../../../tensor/array';
import type { Tensors } from '../networks';

/** What a family decides of a new task. */
export interface Draft {
  instruction: string;
  public: Record<string, unknown>;
  target: Tensors;
  before?: Tensors;
  /** Only where the question doesn't imply them. */
  expected?: number[][];
  reference: object;
  /** Tasks that share it count as one cluster in a report. */
  mechanism: string;
  stratum: string;
  hint: string;
}

export const TOKEN_DOMAIN = { count: 363, maximum_length: 5, pad: 3, symbols: [0, 1, 2] };

export const blank = (shapes: Record<string, number[]>): Tensors =>
  Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [name, zeros(shape)]));

/** Gives a function that adds to one weight. */
export const setter =
  (tensors: Tensors) =>
  (name: string, index: readonly number[], value: number): void => {
    const { shape, data } = tensors[name]!;
    data[stridesOf(shape).reduce((at, stride, axis) => at + stride * index[axis]!, 0)]! += value;
  };
