// PyTorch's files can't be patched in place, since their tensors may share values. They are written anew as safetensors.
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { writeJson } from '../../common/files';
import type { Work } from '../../common/work';
import type { Checkpoint } from '../../model/checkpoint';
import { type LocatedTensor, locateTensors, SAFETENSORS } from '../../model/checkpoint-files';
import { TensorReader } from '../../model/tensor-reader';
import { asMatrix } from '../../tensor/array';
import { layOutSafetensors } from '../../tensor/safetensors';
import { runsOf, type Weights } from '../../tensor/weights';

const shardName = (shard: number, count: number): string =>
  `model-${[shard + 1, count].map((number) => String(number).padStart(5, '0')).join('-of-')}.safetensors`;

/** Writes the edited weights into a folder, a shard for each of the checkpoint's. Gives the names of the files. */
export async function convertWeights(
  checkpoint: Checkpoint,
  weights: Weights,
  folder: string,
  { signal, onProgress }: Work,
): Promise<string[]> {
  const { files, tensors } = await locateTensors(checkpoint.folder);
  const editable = checkpoint.tensors.filter(({ writable }) => writable);
  const byStoredName = new Map(editable.map((tensor) => [checkpoint.locate(tensor).name, tensor]));
  // A tied tensor is stored once, as save_pretrained does it.
  for (const tensor of editable) for (const { name } of checkpoint.copiesOf(tensor).slice(1)) tensors.delete(name);
  const reader = new TensorReader(checkpoint.stamps);

  function* blocksOf(stored: LocatedTensor): Generator<Uint8Array> {
    const tensor = byStoredName.get(stored.name);
    if (!tensor) return yield reader.read(stored, 0, stored.length);
    const rows = Array.from({ length: asMatrix(tensor.shape).rows }, (_, row) => row);
    for (const { first, count } of runsOf(tensor, rows)) yield weights.readRows(tensor, first, count);
  }

  const all = [...tensors.values()];
  const shards = files.map((name) => all.filter(({ file }) => file === name)).filter(({ length }) => length > 0);
  const names = shards.map((_, i) => (shards.length > 1 ? shardName(i, shards.length) : SAFETENSORS.single));
  let done = 0;
  for (const [i, shard] of shards.entries()) {
    const { header, ordered } = layOutSafetensors(shard, { format: 'pt' });
    const file = await open(join(folder, names[i]!), 'ax', 0o644);
    try {
      await file.appendFile(header);
      for (const stored of ordered) {
        onProgress?.({ label: 'Writing the checkpoint', done: done++, total: all.length });
        for (const block of blocksOf(stored)) {
          signal?.throwIfAborted();
          await file.appendFile(block);
        }
      }
    } finally {
      await file.close();
    }
  }
  if (shards.length === 1) return names;
  await writeJson(join(folder, SAFETENSORS.index), {
    metadata: { total_size: all.reduce((sum, { length }) => sum + length, 0) },
    weight_map: Object.fromEntries(shards.flatMap((shard, i) => shard.map(({ name }) => [name, names[i]]))),
  });
  return [...names, SAFETENSORS.index];
}
