import { pacer, type Work } from '../../common/work';
import type { OpenModel } from '../../model/open';
import { allFinite, asMatrix, concatenate } from '../../tensor/array';
import { bytesOf, decode } from '../../tensor/dtype';
import type { Factors } from '../../tensor/low-rank';
import { serializeSafetensors, type TensorToStore } from '../../tensor/safetensors';
import { bytesOfRows, type Weights } from '../../tensor/weights';
import { deltaRows, type TensorChange } from '../changes';
import { COMPACT_FORMAT, type Patch } from '../patch-file';
import { fitFactors } from './fit';
import { correctionsOf, predicted } from './format';
import { parseAnyPatch } from './read';

const lengthOf = (parts: readonly TensorToStore[]): number => parts.reduce((sum, { bytes }) => sum + bytes.length, 0);

/** With factors or without, whichever is smaller. */
async function partsOf(weights: Weights, change: TensorChange, breathe: () => Promise<void>): Promise<TensorToStore[]> {
  const { tensor } = change;
  const rows = change.rows.map(({ row }) => row);
  const wanted = bytesOfRows(weights, tensor, rows);
  const stored = (factors: Factors): TensorToStore[] => {
    const bytes = correctionsOf(predicted(weights.source, tensor, rows, factors), wanted, tensor);
    const parts: TensorToStore[] = [{ name: `corrections:${tensor.name}`, dtype: 'U8', shape: [bytes.length], bytes }];
    for (const side of factors.left.length > 0 ? (['left', 'right'] as const) : []) {
      const shape = [factors[side].length, factors[side][0]!.length];
      parts.push({ name: `${side}:${tensor.name}`, dtype: 'F32', shape, bytes: bytesOf(concatenate(factors[side])) });
    }
    return parts;
  };
  const factors = await fitFactors(deltaRows(weights, change), decode(wanted, tensor.dtype), breathe);
  const isUsable = factors.left.length > 0 && [...factors.left, ...factors.right].every((one) => allFinite(one));
  const [plain, factored] = [stored({ left: [], right: [] }), isUsable && stored(factors)];
  const parts = factored && lengthOf(factored) < lengthOf(plain) ? factored : plain;
  if (rows.length < asMatrix(tensor.shape).rows)
    parts.push({
      name: `rows:${tensor.name}`,
      dtype: 'U32',
      shape: [rows.length],
      bytes: bytesOf(Uint32Array.from(rows)),
    });
  return parts;
}

/** `patch` is as `buildPatch` gives it, since those are the bytes that a reader rebuilds. */
export async function compactFile(patch: Patch, { signal, onProgress }: Work = {}): Promise<Uint8Array> {
  const [parts, breathe] = [[] as TensorToStore[], pacer(signal)];
  for (const [done, change] of patch.changes.entries()) {
    onProgress?.({ label: 'Compacting', done, total: patch.changes.length });
    parts.push(...(await partsOf(patch.weights, change, breathe)));
  }
  const { model_id, revision } = patch.metadata;
  return serializeSafetensors(parts, { format: COMPACT_FORMAT, model_id, revision, patch_sha256: patch.sha256 });
}

/** The original may be deleted once a compact file exists, so one that a user is given is read back first. */
export async function checkedCompactFile(
  patch: Patch,
  { checkpoint, identity }: OpenModel,
  work: Work,
): Promise<Uint8Array> {
  const bytes = await compactFile(patch, work);
  parseAnyPatch(bytes, 'The compact file', { source: checkpoint, identity });
  return bytes;
}
