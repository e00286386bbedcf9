// A file of named tensors, in safetensors or as PyTorch saves them.
import { UserError } from '../common/errors';
import { formatBytes } from '../common/text';
import { readSafetensorsHeader, type StoredTensor, type TensorToStore } from './safetensors';
import { readWhole } from './stored';
import { locateTorchTensors } from './torch-file';

/** As in transformers, a file's name says which it is. */
export const isTorchFile = (name: string): boolean => /\.(?:bin|pth?)$/i.test(name);

/** Where each tensor is, without reading its values. */
export const locateInFile = async (path: string): Promise<Map<string, StoredTensor>> =>
  isTorchFile(path) ? locateTorchTensors(path) : (await readSafetensorsHeader(path)).tensors;

/** Every tensor with its values, row after row. `limit` is on their bytes together. */
export async function readTensorFile(path: string, limit: number): Promise<TensorToStore[]> {
  const tensors = [...(await locateInFile(path))];
  const total = tensors.reduce((sum, [, { length }]) => sum + length, 0);
  if (total > limit)
    throw new UserError(`${path} holds ${formatBytes(total)} of tensors; the limit is ${formatBytes(limit)}.`);
  return tensors.map(([name, tensor]) => ({
    name,
    dtype: tensor.dtype,
    shape: tensor.shape,
    bytes: readWhole(path, tensor),
  }));
}
