import { createHash } from 'node:crypto';
import { UserError } from '../common/errors';
import { bytesOfRows, type Weights } from '../tensor/weights';
import type { Graph } from './graph';
import type { Value } from './operations';

/**
 * A piece of a model that runs as one session, from `x` [tokens, width] to `y`. Its key names the weights inside it, so
 * variants share every unit that their edits leave alone.
 */
export interface Unit {
  key: string;
  weights: Weights;
  width: number;
  /** Which decoder layer it is, if it is one, and what the names of its tensors start with. */
  layer?: number;
  prefix?: string;
  apply(g: Graph, x: Value): Value;
}

/** Awaited between layers. It throws to cancel, and may hold back work that should yield to other work. */
export type Pause = () => void | Promise<void>;

export class NonFiniteError extends UserError {
  constructor(place: string) {
    super(`These weights make the activations non-finite in ${place}, so the model has no answer. Use a smaller edit.`);
  }
}

/** A hash of the edits to the tensors whose names start so. Empty when there are none. */
export function digestUnder(weights: Weights, prefix: string): string {
  const touched = weights.touched.filter(({ name }) => name.startsWith(prefix));
  const hash = createHash('sha256');
  for (const tensor of touched) {
    const rows = weights.touchedRows(tensor);
    hash.update(`${tensor.name} ${rows.join()};`).update(bytesOfRows(weights, tensor, rows));
  }
  return touched.length > 0 ? hash.digest('hex') : '';
}
