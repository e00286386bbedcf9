// Values that took long to compute, a file each. One that is damaged or can't be written is only computed again.
import { readFile } from 'node:fs/promises';
import { deserialize, serialize } from 'node:v8';
import { writeCached } from './files';
import { sha256 } from './hash';

const DIGEST = 64;

export async function readCachedValue<T>(path: string): Promise<T | undefined> {
  try {
    const bytes = await readFile(path);
    const body = bytes.subarray(DIGEST);
    return sha256(body) === bytes.toString('latin1', 0, DIGEST) ? (deserialize(body) as T) : undefined;
  } catch {
    return undefined;
  }
}

export async function writeCachedValue(path: string, value: unknown): Promise<void> {
  const body = serialize(value);
  await writeCached(path, Buffer.concat([Buffer.from(sha256(body)), body])).catch(() => undefined);
}
