// Reading vectors as tokens.
import { UserError } from '../common/errors';
import { pacer } from '../common/work';
import type { OpenModel } from '../model/open';
import { asMatrix, wholeRegion } from '../tensor/array';
import { dot, normOf, topIndices } from '../tensor/summary';
import type { TensorInfo, Weights } from '../tensor/weights';
import { added } from './expression';

export interface Ranked {
  id: number;
  value: number;
}

const ranked = (values: Float32Array, count: number, sign = 1): Ranked[] =>
  topIndices(sign > 0 ? values : values.map((value) => -value), count).map((id) => ({ id, value: values[id]! }));

function addTo(sums: Float64Array, values: Float32Array): number {
  for (let i = 0; i < values.length; i++) sums[i]! += values[i]!;
  return 0;
}

async function mapRows(
  weights: Weights,
  tensor: TensorInfo,
  measure: (row: Float32Array) => number,
  signal: AbortSignal | undefined,
): Promise<Float32Array> {
  const { rows, width } = asMatrix(tensor.shape);
  const results = new Float32Array(rows);
  const breathe = pacer(signal);
  let row = 0;
  for (const block of weights.blocks(tensor, wholeRegion(tensor.shape))) {
    for (let at = 0; at < block.length; at += width) results[row++] = measure(block.subarray(at, at + width));
    await breathe();
  }
  return results;
}

/**
 * The other rows that point most nearly the same way. The cosine is taken about the mean row: the direction that all
 * rows share would otherwise make untrained tokens the neighbours of every rare word.
 */
export async function nearestRows(
  weights: Weights,
  tensor: TensorInfo,
  row: number,
  count: number,
  signal?: AbortSignal,
): Promise<Ranked[]> {
  const { rows, width } = asMatrix(tensor.shape);
  const sums = new Float64Array(width);
  await mapRows(weights, tensor, (other) => addTo(sums, other), signal);
  const mean = Float32Array.from(sums, (sum) => sum / rows);
  const vector = added(weights.read(tensor, wholeRegion(tensor.shape).with(0, [row, row + 1])), mean, -1);
  const length = normOf(vector);
  const cosine = (other: Float32Array): number => {
    let product = 0;
    let squares = 0;
    for (let i = 0; i < width; i++) {
      const value = other[i]! - mean[i]!;
      product += value * vector[i]!;
      squares += value * value;
    }
    return product / (length * Math.sqrt(squares)) || 0;
  };
  const cosines = await mapRows(weights, tensor, cosine, signal);
  return ranked(cosines, count + 1)
    .filter(({ id }) => id !== row)
    .slice(0, count);
}

/** The logits that a vector adds by the direct path, before the final norm's division: unembed · (gain ⊙ vector). */
export async function promotedTokens(
  { checkpoint: { architecture, obstacle } }: OpenModel,
  weights: Weights,
  vector: Float32Array,
  count: number,
  signal?: AbortSignal,
): Promise<{ promoted: Ranked[]; suppressed: Ranked[] }> {
  if (obstacle) throw new UserError(obstacle);
  const { hidden } = architecture.dimensions;
  if (vector.length !== hidden)
    throw new UserError(`Found a vector of ${vector.length} values; only one of ${hidden} can be read as words.`);
  if (normOf(vector) === 0) return { promoted: [], suppressed: [] };
  const gain = weights.read(weights.tensor(architecture.finalGain), [[0, hidden]]);
  const direction = vector.map((value, i) => value * (gain[i]! + (architecture.gainOffset ?? 0)));
  const logits = await mapRows(weights, weights.tensor(architecture.output), (row) => dot(row, direction), signal);
  return { promoted: ranked(logits, count), suppressed: ranked(logits, count, -1) };
}
