// A small network as a model like any other, so that the script language, the inspector and patches all work on it.
import { existsSync } from 'node:fs';
import { writeAtomic } from '../../common/files';
import { sha256 } from '../../common/hash';
import { Checkpoint } from '../../model/checkpoint';
import type { OpenModel } from '../../model/open';
import { Tokenizer } from '../../model/tokenizer';
import { wholeRegion } from '../../tensor/array';
import { bytesOf } from '../../tensor/dtype';
import { serializeSafetensors } from '../../tensor/safetensors';
import type { Weights } from '../../tensor/weights';
import type { Workspace } from '../../harness/workspace/workspace';
import type { Network, Tensors } from './networks';

/** Its weights go in the workspace's cache, since a checkpoint is read from a file. */
export async function modelOfNetwork({ tensors }: Network, workspace: Workspace): Promise<OpenModel> {
  const stored = Object.entries(tensors).map(([name, { shape, data }]) => ({
    name,
    shape,
    dtype: 'F32' as const,
    bytes: bytesOf(data),
  }));
  const bytes = serializeSafetensors(stored, {});
  const digest = sha256(bytes);
  const path = await workspace.writable('cache', 'circuits', `${digest.slice(0, 32)}.safetensors`);
  if (!existsSync(path)) await writeAtomic(path, bytes);
  const checkpoint = await Checkpoint.ofCircuit(path, Object.keys(tensors));
  const identity = { model_id: 'circuit', revision: `sha256:${digest}` };
  return { identity, checkpoint, tokenizer: Tokenizer.none(), obstacle: checkpoint.obstacle };
}

export const tensorsOf = (weights: Weights): Tensors =>
  Object.fromEntries(
    weights.source.tensors.map((tensor) => [
      tensor.name,
      { shape: tensor.shape, data: weights.read(tensor, wholeRegion(tensor.shape)) },
    ]),
  );
