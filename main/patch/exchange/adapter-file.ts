// The file that holds an adapter's tensors.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../common/errors';
import { readBytes } from '../../common/files';
import { parseSafetensors, type TensorToStore } from '../../tensor/safetensors';
import { MAX_PATCH_BYTES } from '../patch-file';
import { ADAPTER_WEIGHTS } from './lora';

export function findAdapterFile(folder: string): string {
  const path = join(folder, ADAPTER_WEIGHTS);
  if (!existsSync(path))
    throw new UserError(`${folder} has no ${ADAPTER_WEIGHTS}. Save the adapter with safe_serialization=True.`);
  return path;
}

export async function readAdapterFile(path: string): Promise<TensorToStore[]> {
  const bytes = await readBytes(path, 'adapter', MAX_PATCH_BYTES);
  return [...parseSafetensors(bytes, path).tensors].map(([name, { dtype, shape, offset, length }]) => ({
    name,
    dtype,
    shape,
    bytes: bytes.subarray(offset, offset + length),
  }));
}
