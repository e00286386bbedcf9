import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { relative, resolve } from 'node:path';
import { UserError } from '../common/errors';
import { explainFileError, isInside, readBytes, writeAtomic } from '../common/files';
import { quote } from '../common/text';
import { namesLoadedBy } from './loaded-names';

const MAX_NPY_BYTES = 1e9;
const MAX_TEXT_BYTES = 64e6;

const isArray = (name: string): boolean => /\.npy$/i.test(name);

/** Hidden folders hold other programs' files, and by default the workspace. */
const isLoadable = (folder: string, name: string): boolean =>
  /^[^\0]+\.(npy|txt|[ct]sv|jsonl|ndjson)$/i.test(name) &&
  isInside(folder, resolve(folder, name)) &&
  (isArray(name) || !/(^|[/\\])\./.test(relative(folder, resolve(folder, name))));

/** The bytes of a file that a script may `load`: data in its folder or below. */
export async function readLoaded(folder: string, name: string): Promise<Buffer> {
  const outside = new UserError(
    `load got ${quote(name)}; expected a .npy, .txt, .csv, .tsv or .jsonl file in the script's folder or below it, and not a hidden one.`,
  );
  if (!isLoadable(folder, name)) throw outside;
  const path = await realpath(resolve(folder, name)).catch((error: unknown) =>
    Promise.reject(explainFileError(error, `load ${quote(name)} from ${folder}`)),
  );
  if (!isInside(await realpath(folder), path)) throw outside;
  return isArray(name) ? readBytes(path, 'array', MAX_NPY_BYTES) : readBytes(path, 'file', MAX_TEXT_BYTES);
}

/** Takes along the files that a script loads by a literal name, so that it still runs in another folder. */
export async function copyLoaded(script: string, from: string | undefined, to: string): Promise<void> {
  for (const name of namesLoadedBy(script)) {
    if (from === undefined || from === to || !isLoadable(to, name) || !existsSync(resolve(from, name))) continue;
    const bytes = await readLoaded(from, name);
    if (!existsSync(resolve(to, name))) await writeAtomic(resolve(to, name), bytes);
    else if (!bytes.equals(await readLoaded(to, name)))
      throw new UserError(`${to} holds another ${quote(name)}, which the script would load. Choose another folder.`);
  }
}
