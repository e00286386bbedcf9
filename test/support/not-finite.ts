import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from '../../main/tensor/dtype';
import { parseSafetensors } from '../../main/tensor/safetensors';
import { copyOfTiny } from './files';

/** A tiny checkpoint in which a tensor starts with +Infinity, -Infinity and NaN. */
export function notFiniteIn(name) {
  const folder = copyOfTiny();
  const path = join(folder, 'model.safetensors');
  const bytes = readFileSync(path);
  const { tensors } = parseSafetensors(bytes, path);
  const { dtype, offset } = tensors.get(name);
  bytes.set(encode(Float32Array.of(Infinity, -Infinity, NaN), dtype), offset);
  writeFileSync(path, bytes);
  return folder;
}
