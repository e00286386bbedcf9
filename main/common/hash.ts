import { createHash, randomBytes } from 'node:crypto';
import { isRecord } from './parse';

export const sha256 = (data: string | Uint8Array): string => createHash('sha256').update(data).digest('hex');

export const randomHex = (digits: number): string => randomBytes(digits / 2).toString('hex');

/** SHA-256 of a value as JSON with sorted keys and no spaces. An FP32 array stands in it as the hash of its bytes. */
export const jsonDigest = (value: unknown): string =>
  sha256(
    JSON.stringify(value, (_, item: unknown) =>
      item instanceof Float32Array
        ? sha256(new Uint8Array(item.buffer, item.byteOffset, item.byteLength))
        : isRecord(item)
          ? Object.fromEntries(Object.entries(item).toSorted(([a], [b]) => (a < b ? -1 : 1)))
          : item,
    ),
  );
