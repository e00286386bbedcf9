import { constants, createReadStream, existsSync, statSync } from 'node:fs';
import { type FileHandle, open, readFile, realpath, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { replaceWhole } from './durable';
import { codeOf, DiskFull, UserError } from './errors';
import { formatBytes } from './text';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file. Check the path',
  ENOTDIR: 'part of the path is not a folder. Check the path',
  EEXIST: 'part of the path is not a folder. Check the path',
  EISDIR: 'it is a folder, not a file. Name a file',
  EACCES: 'permission was denied. Check its permissions',
  EPERM: 'permission was denied. Check its permissions',
  EBUSY: 'another program has it open. Close it there and try again',
  EROFS: 'the disk is read-only. Choose another place',
  ENOSPC: 'the disk is full. Free some space and try again',
  EDQUOT: 'the disk quota is used up. Free some space and try again',
  ENAMETOOLONG: 'the name is too long. Check the path',
  ELOOP: 'its links form a loop. Check the path',
};

/** Turns a file system error that the user can mend into a plain message, and passes any other through. */
export function explainFileError(error: unknown, attempt: string): unknown {
  const cause = CAUSES[codeOf(error) ?? ''];
  const Kind = ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '') ? DiskFull : UserError;
  return cause ? new Kind(`Can't ${attempt}: ${cause}.`, { cause: error }) : error;
}

export const ifMissing =
  <T>(fallback: T) =>
  (error: unknown): T => {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return fallback;
    throw error;
  };

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

/** A terminal may be typed into, but a device such as /dev/zero never ends. */
const MAX_DEVICE_BYTES = 1e6;

export async function readBytes(path: string, what: string, limit: number): Promise<Buffer> {
  const refuse = (size: string, most: number): UserError =>
    new UserError(`The ${what} ${path} is ${size}; the limit is ${formatBytes(most)}.`);
  try {
    const stats = await stat(path);
    if (stats.size > limit) throw refuse(formatBytes(stats.size), limit);
    if (stats.isFile() && stats.size > 0) return await readFile(path);
    // A pipe or a device doesn't know its size.
    const most = stats.isCharacterDevice() ? Math.min(limit, MAX_DEVICE_BYTES) : limit;
    const chunks: Buffer[] = [];
    for await (const chunk of createReadStream(path, { end: most })) chunks.push(chunk as Buffer);
    const bytes = Buffer.concat(chunks);
    if (bytes.length > most) throw refuse('too long', most);
    return bytes;
  } catch (error) {
    throw explainFileError(error, `read the ${what} ${path}`);
  }
}

/** For reading at offsets, which a pipe or a device doesn't allow. It never waits for a pipe's writer. */
export async function openFile(path: string): Promise<FileHandle> {
  const file = await open(path, constants.O_RDONLY | (constants.O_NONBLOCK ?? 0));
  const stats = await file.stat();
  if (stats.isFile()) return file;
  await file.close();
  throw new UserError(
    `Can't read ${path}: ${stats.isDirectory() ? CAUSES.EISDIR : 'it is a pipe or a device. Save its content in a file'}.`,
  );
}

export async function withFile<T>(path: string, job: (file: FileHandle) => Promise<T>): Promise<T> {
  try {
    const file = await openFile(path);
    return await job(file).finally(() => file.close());
  } catch (error) {
    throw explainFileError(error, `read ${path}`);
  }
}

export async function readAt(file: FileHandle, offset: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, offset);
  return buffer.subarray(0, bytesRead);
}

/** Enough of a file to tell what it is. */
export const START_BYTES = 4096;

export const startOf = (path: string): Promise<Buffer> => withFile(path, (file) => readAt(file, 0, START_BYTES));

export class NotText extends UserError {
  constructor(name: string) {
    super(`${name} is not UTF-8 text, nor UTF-16 with a byte order mark. Save it as UTF-8 and try again.`);
  }
}

/** Text is UTF-8 unless a byte order mark (BOM) at the start of its file says that it is UTF-16. */
export const encodingOf = (start: Uint8Array) => getBOMEncoding(start) ?? 'utf-8';

/** The one place where a file's bytes become text. They may be any part of the file that begins with `start`. */
const decode = (bytes: Uint8Array, start: Uint8Array, fatal: boolean): string =>
  new TextDecoder(encodingOf(start), { fatal }).decode(bytes);

/** Bytes that make no sense become U+FFFD. */
export const decodeLoosely = (bytes: Uint8Array, start: Uint8Array): string => decode(bytes, start, false);

/** Nothing, for bytes that are not text. No text holds a NUL, though UTF-8 allows one. */
export function tryDecode(bytes: Uint8Array, start: Uint8Array): string | undefined {
  try {
    const text = decode(bytes, start, true);
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

/** The first lines of a file, to tell what it is. */
export const decodeStart = (bytes: Uint8Array): string =>
  decodeLoosely(bytes.subarray(0, START_BYTES), bytes).trim().replace(/\r\n?/g, '\n');

/** A whole file, with every line end as an LF. */
export function decodeText(bytes: Uint8Array, name: string): string {
  const text = tryDecode(bytes, bytes);
  if (text === undefined) throw new NotText(name);
  return text.replace(/\r\n?/g, '\n');
}

export const readText = async (path: string, what: string, limit: number): Promise<string> =>
  decodeText(await readBytes(path, what, limit), path);

async function writeWhole(path: string, data: string | Uint8Array, options: { mode?: number; disposable?: boolean }) {
  const make = async (temporary: string): Promise<void> => {
    const file = await open(temporary, 'wx', options.mode);
    try {
      await file.writeFile(data);
      await file.sync();
    } finally {
      await file.close();
    }
  };
  await replaceWhole(path, make, options).catch((error: unknown) =>
    Promise.reject(explainFileError(error, `write ${path}`)),
  );
}

/** After a crash, `path` holds either its old content or all of the new. Once it returns, the new. */
export const writeAtomic = (path: string, data: string | Uint8Array, mode?: number): Promise<void> =>
  writeWhole(path, data, { mode });

/** For what can be computed again: it is whole or absent, and a failure to keep it stops no work. */
export const writeCached = (path: string, data: string | Uint8Array): Promise<void> =>
  writeWhole(path, data, { disposable: true }).catch(() => undefined);

export const writeJson = (path: string, value: unknown, mode?: number): Promise<void> =>
  writeAtomic(path, `${JSON.stringify(value, null, 2)}\n`, mode);

/** Whether `path` is `folder` or lies under it. Resolve links first. */
export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== '..' && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** A path with its links resolved, as far as it exists. */
export const realPlace = (path: string): Promise<string> =>
  realpath(path).catch(async () =>
    dirname(path) === path ? path : join(await realPlace(dirname(path)), basename(path)),
  );
