// The bytes of a tensor in a file.
import { closeSync, fstatSync, openSync, readSync, type Stats } from 'node:fs';
import { UserError } from '../common/errors';
import { DTYPE_BYTES } from './dtype';
import type { StoredTensor } from './safetensors';

/** `check` is shown the file once it is open. */
export function readRange(path: string, offset: number, length: number, check?: (stats: Stats) => void): Uint8Array {
  const bytes = new Uint8Array(length);
  const file = openSync(path, 'r');
  try {
    check?.(fstatSync(file));
    for (let done = 0, got; done < length; done += got) {
      got = readSync(file, bytes, done, Math.min(length - done, 1 << 30), offset + done);
      if (got === 0) throw new UserError(`${path} has been cut short since it was opened. Fetch the checkpoint again.`);
    }
  } finally {
    closeSync(file);
  }
  return bytes;
}

/** How many values lie between a view's first and its last, with those two. */
export const spanOf = (shape: readonly number[], strides: readonly number[]): number =>
  shape.reduce((span, length, axis) => span + (length - 1) * strides[axis]!, 1);

const WORDS = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array };

/** All of a tensor, row after row, however it is laid out. */
export function readWhole(path: string, { dtype, shape, offset, length, strides }: StoredTensor): Uint8Array {
  if (!strides) return readRange(path, offset, length);
  const [size, bytes] = [DTYPE_BYTES[dtype], new Uint8Array(length)];
  const stored = readRange(path, offset, spanOf(shape, strides) * size);
  const [from, to] = [new WORDS[size](stored.buffer as ArrayBuffer), new WORDS[size](bytes.buffer)];
  let done = 0;
  const gather = (axis: number, start: number): void => {
    const [count, stride] = [shape[axis]!, strides[axis]!];
    if (axis === shape.length - 1) for (let i = 0; i < count; i++) to[done++] = from[start + i * stride]!;
    else for (let i = 0; i < count; i++) gather(axis + 1, start + i * stride);
  };
  gather(0, 0);
  return bytes;
}
