import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { relative, resolve } from 'node:path';
import { UserError } from '../common/errors';
import { explainFileError, isInside, readBytes, writeAtomic } from '../common/files';
import { quote } from '../common/text';
import { MAX_PATCH_BYTES } from '../patch/patch-file';
import { namesLoadedBy } from './loaded-names';

const MAX_NPY_BYTES = 1e9;
const MAX_TEXT_BYTES = 64e6;

const isArray = (name: string): boolean => /\.npy$/i.test(name);

const isPatch = (name: string): boolean => /\.safetensors$/i.test(name);

/** Hidden folders hold other programs' files, and by default the workspace. */
export const isOpenTo = (folder: string, name: string): boolean =>
  !name.includes('\0') &&
  isInside(folder, resolve(folder, name)) &&
  (isArray(name) || !/(^|[/\\])\./.test(relative(folder, resolve(folder, name))));

const READERS = {
  load: { ending: /.\.(npy|txt|[ct]sv|jsonl|ndjson)$/is, expected: '.npy, .txt, .csv, .tsv or .jsonl' },
  patch: { ending: /.\.safetensors$/is, expected: '.safetensors' },
};

type Reader = keyof typeof READERS;

const readerOf = (name: string): Reader => (isPatch(name) ? 'patch' : 'load');

const isLoadable = (folder: string, name: string, reader = readerOf(name)): boolean =>
  READERS[reader].ending.test(name) && isOpenTo(folder, name);

/** The bytes of a file that a script may give to `load` or `patch`: data in its folder or below. */
export async function readLoaded(folder: string, name: string, reader: Reader = 'load'): Promise<Buffer> {
  const outside = new UserError(
    `${reader} got ${quote(name)}; expected a ${READERS[reader].expected} file in the script's folder or below it, and not a hidden one.`,
  );
  if (!isLoadable(folder, name, reader)) throw outside;
  const path = await realpath(resolve(folder, name)).catch((error: unknown) =>
    Promise.reject(explainFileError(error, `load ${quote(name)} from ${folder}`)),
  );
  if (!isInside(await realpath(folder), path)) throw outside;
  if (reader === 'patch') return readBytes(path, 'patch', MAX_PATCH_BYTES);
  return isArray(name) ? readBytes(path, 'array', MAX_NPY_BYTES) : readBytes(path, 'file', MAX_TEXT_BYTES);
}

/** Takes along the files that a script loads by a literal name, so that it still runs in another folder. */
export async function copyLoaded(script: string, from: string | undefined, to: string): Promise<void> {
  for (const name of namesLoadedBy(script)) {
    if (from === undefined || from === to || !isLoadable(to, name) || !existsSync(resolve(from, name))) continue;
    const bytes = await readLoaded(from, name, readerOf(name));
    if (!existsSync(resolve(to, name))) await writeAtomic(resolve(to, name), bytes);
    else if (!bytes.equals(await readLoaded(to, name, readerOf(name))))
      throw new UserError(`${to} holds another ${quote(name)}, which the script would load. Choose another folder.`);
  }
}
