import { createHash, randomBytes } from 'node:crypto';
import { isRecord } from './parse';

export const sha256 = (data: string | Uint8Array): string => createHash('sha256').update(data).digest('hex');

export const randomHex = (digits: number): string => randomBytes(digits / 2).toString('hex');

/** SHA-256 of a value as JSON with sorted keys and no spaces. */
export const jsonDigest = (value: unknown): string =>
  sha256(
    JSON.stringify(value, (_, item: unknown) =>
      isRecord(item) ? Object.fromEntries(Object.entries(item).toSorted(([a], [b]) => (a < b ? -1 : 1))) : item,
    ),
  );
