import { existsSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import { readRange, readWhole } from '../tensor/stored';
import type { LocatedTensor } from './checkpoint-files';
import type { FileStamps } from './file-stamps';

const KEPT_BYTES = 256e6;
const COMPARED_BYTES = 1 << 24;

/** Reads the bytes of stored tensors, row after row. With `stamps`, it refuses a file that has changed. */
export class TensorReader {
  /** One row of a transposed tensor is spread over all of it, so such a tensor is put in order once. The latest always fits. */
  private readonly ordered = new LRUCache<LocatedTensor, Uint8Array>({
    maxSize: KEPT_BYTES,
    sizeCalculation: ({ length }) => Math.min(length, KEPT_BYTES / 2),
    memoMethod: (tensor) => readWhole(tensor.path, tensor),
  });

  constructor(private readonly stamps?: FileStamps) {}

  /** Returns new memory. */
  read(tensor: LocatedTensor, start: number, length: number): Uint8Array {
    const { path, offset, strides } = tensor;
    if (strides || !existsSync(path)) this.stamps?.check();
    if (strides) return this.ordered.memo(tensor).slice(start, start + length);
    return readRange(path, offset + start, length, (stats) => this.stamps?.checkOpen(path, stats));
  }
}

export function sameContent(a: LocatedTensor, b: LocatedTensor): boolean {
  if (a.dtype !== b.dtype || a.length !== b.length) return false;
  if (a.path === b.path && a.offset === b.offset && String(a.strides) === String(b.strides)) return true;
  const reader = new TensorReader();
  for (let done = 0; done < a.length; done += COMPARED_BYTES) {
    const length = Math.min(COMPARED_BYTES, a.length - done);
    if (Buffer.compare(reader.read(a, done, length), reader.read(b, done, length)) !== 0) return false;
  }
  return true;
}
