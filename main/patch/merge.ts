import { pacer, type Work } from '../common/work';
import type { Checkpoint } from '../model/checkpoint';
import { decode } from '../tensor/dtype';
import { runsOf, type Weights } from '../tensor/weights';
import { type Imported, Importer } from './exchange/importer';

export interface Term {
  weights: Weights;
  weight: number;
}

/** base + Σ weight × (patched − base), summed in double precision, so that no partial sum is rounded to the model's dtype. */
export async function mergePatches(
  checkpoint: Checkpoint,
  terms: readonly Term[],
  { signal, onProgress }: Work = {},
): Promise<Imported> {
  const [importer, breathe] = [new Importer(checkpoint, 'The merge'), pacer(signal)];
  for (const [done, tensor] of checkpoint.tensors.entries()) {
    onProgress?.({ label: 'Merging', done, total: checkpoint.tensors.length });
    const acting = terms.filter(({ weights }) => weights.touched.includes(tensor));
    const rows = [...new Set(acting.flatMap(({ weights }) => weights.touchedRows(tensor)))].toSorted((a, b) => a - b);
    for (const { first, count } of runsOf(tensor, rows)) {
      await breathe();
      const before = decode(checkpoint.readRows(tensor, first, count), tensor.dtype);
      const sum = new Float64Array(before);
      for (const { weights, weight } of acting) {
        const after = decode(weights.readRows(tensor, first, count), tensor.dtype);
        for (let i = 0; i < sum.length; i++) if (after[i] !== before[i]) sum[i]! += weight * (after[i]! - before[i]!);
      }
      importer.take(tensor, first, before, new Float32Array(sum));
    }
  }
  return importer.result;
}
