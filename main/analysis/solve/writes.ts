// A solved edit as writes to the weights.
import type { OpenModel } from '../../model/open';
import { MAX_RANK, type Write } from '../../patch/operation';
import { type NdArray, rowOf, zeros } from '../../tensor/array';
import { addScaled } from '../../tensor/low-rank';
import { type Edit, factorsOf } from './solver';

/** One write for each layer, so that a weight is rounded only once. */
export async function* writesOf(
  model: OpenModel,
  edits: readonly Edit[],
  strength: number,
  breathe: () => Promise<void>,
): AsyncGenerator<Write> {
  for (const edit of edits) {
    const { tensor, left, right } = factorsOf(model, edit);
    const [rank, rows] = left.shape as [number, number];
    const columns: NdArray = {
      shape: [rows, rank],
      data: left.data.map((_, i) => left.data[(i % rank) * rows + Math.floor(i / rank)]!),
    };
    if (rank <= MAX_RANK) {
      yield {
        tensor,
        operation: 'low_rank_add',
        left: { values: columns },
        right: { values: right },
        factor: strength,
      };
      continue;
    }
    const values = zeros([rows, right.shape[1]!]);
    for (let row = 0; row < rows; row++) {
      rowOf(columns, row).forEach((share, k) => addScaled(rowOf(values, row), rowOf(right, k), strength * share));
      await breathe();
    }
    yield { tensor, operation: 'add', value: { values } };
  }
}
