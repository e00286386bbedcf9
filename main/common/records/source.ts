// The bytes that records are read from: those of a file, a part at a time, or some that are already in memory.
import { stat } from 'node:fs/promises';
import { UserError } from '../errors';
import { explainFileError, openFile, readAt, readBytes } from '../files';
import { formatBytes } from '../text';

/** A path, or a file or some content with the name that messages give it. */
export type Input = string | { name: string; path: string } | { name: string; content: string | Buffer };

export interface Source {
  name: string;
  size: number;
  read: (offset: number, length: number) => Promise<Buffer>;
  close?: () => Promise<void>;
}

export interface SourceLimits {
  maxBytes?: number;
  /** A pipe can't be read in parts, so it is held whole, up to `maxBytes`. */
  allowsPipe?: boolean;
}

export async function openSource(input: Input, { maxBytes = Infinity, allowsPipe }: SourceLimits): Promise<Source> {
  if (typeof input === 'string') input = { name: input, path: input };
  const { name } = input;
  if ('content' in input) {
    const bytes = typeof input.content === 'string' ? Buffer.from(input.content) : input.content;
    return { name, size: bytes.length, read: async (offset, length) => bytes.subarray(offset, offset + length) };
  }
  const explain = (error: unknown): Promise<never> => Promise.reject(explainFileError(error, `read ${name}`));
  const stats = await stat(input.path).catch(explain);
  const { size } = stats;
  if (size > maxBytes) throw new UserError(`${name} is ${formatBytes(size)}; the limit is ${formatBytes(maxBytes)}.`);
  if (allowsPipe && !stats.isFile())
    return openSource({ name, content: await readBytes(input.path, 'file', maxBytes) }, {});
  const file = await openFile(input.path).catch(explain);
  const read: Source['read'] = (offset, length) =>
    readAt(file, offset, Math.max(0, Math.min(length, size - offset))).catch(explain);
  return { name, size, read, close: () => file.close() };
}
