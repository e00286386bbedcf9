import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { UserError } from '../common/errors';
import { explainFileError, isInside, readBytes, writeAtomic } from '../common/files';
import { quote } from '../common/text';

const MAX_NPY_BYTES = 1e9;

const isArrayName = (folder: string, name: string): boolean =>
  /^[^\0]+\.npy$/i.test(name) && isInside(folder, resolve(folder, name));

/** The bytes of a file that a script may `load`: a `.npy` in its folder or below. */
export async function readLoaded(folder: string, name: string): Promise<Buffer> {
  const outside = new UserError(`load got ${quote(name)}; expected a .npy file in the script's folder or below it.`);
  if (!isArrayName(folder, name)) throw outside;
  const path = await realpath(resolve(folder, name)).catch((error: unknown) =>
    Promise.reject(explainFileError(error, `load ${quote(name)} from ${folder}`)),
  );
  if (!isInside(await realpath(folder), path)) throw outside;
  return readBytes(path, 'array', MAX_NPY_BYTES);
}

/** Takes along the arrays that a script loads by a literal name, so that it still runs in another folder. */
export async function copyLoaded(script: string, from: string | undefined, to: string): Promise<void> {
  const names = new Set(Array.from(script.matchAll(/\bload\(\s*(["'])([^"'\n]+)\1\s*\)/g), (match) => match[2]!));
  for (const name of names) {
    if (from === undefined || from === to || !isArrayName(to, name) || !existsSync(resolve(from, name))) continue;
    const bytes = await readLoaded(from, name);
    if (!existsSync(resolve(to, name))) await writeAtomic(resolve(to, name), bytes);
    else if (!bytes.equals(await readLoaded(to, name)))
      throw new UserError(`${to} holds another ${quote(name)}, which the script would load. Choose another folder.`);
  }
}
