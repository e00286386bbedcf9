// A zip or a folder that appears whole or not at all.
import { createReadStream } from 'node:fs';
import { mkdir, open, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Zip, ZipDeflate } from 'fflate';
import { replaceWhole, syncAll } from '../../common/durable';
import { UserError } from '../../common/errors';
import { explainFileError } from '../../common/files';
import type { Breathe } from './model-rows';

export type Content = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** `name` has forward slashes. */
export type AddFile = (name: string, content: Content) => Promise<void>;

/** fflate writes no Zip64. */
const ZIP_LIMITS = { bytes: 2 ** 32 - 2 ** 25, files: 65_534 };
const STEP = 1 << 17;

export const isZipName = (path: string): boolean => /\.zip$/i.test(path);

export async function* bytesIn(path: string, start = 0, length = Infinity): AsyncGenerator<Uint8Array> {
  try {
    yield* createReadStream(path, { start, end: start + length - 1 }) as AsyncIterable<Buffer>;
  } catch (error) {
    throw explainFileError(error, `read ${path}`);
  }
}

async function fillZip(path: string, breathe: Breathe, fill: (add: AddFile) => Promise<void>): Promise<void> {
  const file = await open(path, 'wx');
  const pending: Uint8Array[] = [];
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    pending.push(chunk);
  });
  let [bytes, files] = [0, 0];
  const flush = async (stored = 0): Promise<void> => {
    const chunk = Buffer.concat(pending.splice(0));
    if (Math.max(stored, (bytes += chunk.length)) > ZIP_LIMITS.bytes || files > ZIP_LIMITS.files)
      throw new UserError('This bundle passes 4 GB or 65,534 files, the limits of a zip. Name a folder in its place.');
    await file.appendFile(chunk);
    await breathe();
  };
  try {
    await fill(async (name, content) => {
      const entry = new ZipDeflate(name);
      // Equal files give an equal zip.
      entry.mtime = new Date(2000, 0, 1);
      zip.add(entry);
      files++;
      let stored = 0;
      for await (const chunk of content)
        for (let at = 0; at < chunk.length; at += STEP) {
          const part = chunk.subarray(at, at + STEP);
          entry.push(part);
          await flush((stored += part.length));
        }
      entry.push(new Uint8Array(), true);
    });
    zip.end();
    await flush();
  } finally {
    await file.close();
  }
}

async function fillFolder(path: string, breathe: Breathe, fill: (add: AddFile) => Promise<void>): Promise<void> {
  await mkdir(path);
  await fill(async (name, content) => {
    await breathe();
    await mkdir(dirname(join(path, name)), { recursive: true });
    await writeFile(join(path, name), content, { flag: 'wx' });
  });
}

/** A zip replaces a file of its name, and a folder only an empty one. */
export async function writeArchive(
  path: string,
  breathe: Breathe,
  fill: (add: AddFile) => Promise<void>,
): Promise<void> {
  await replaceWhole(path, async (temporary) => {
    await (isZipName(path) ? fillZip : fillFolder)(temporary, breathe, fill);
    await syncAll(temporary);
  }).catch((error: unknown) => Promise.reject(explainFileError(error, `write ${path}`)));
}
