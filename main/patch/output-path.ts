import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, stat } from 'node:fs/promises';
import { replaceWhole, syncAll } from '../common/durable';
import { UserError } from '../common/errors';
import { explainFileError, isInside, realPlace } from '../common/files';
import type { Checkpoint } from '../model/checkpoint';
import { hubSettings } from '../model/hub/settings';
import { modelOfPatch } from './compact/read';

/** Nothing is ever written into the Hub's cache or an open checkpoint. `what` is how the user named the path. */
export async function checkOutside(
  path: string,
  what: string,
  ...sources: Pick<Checkpoint, 'folder'>[]
): Promise<void> {
  const { cache } = hubSettings();
  const place = await realPlace(path);
  if (isInside(await realPlace(cache), place))
    throw new UserError(
      `${what} is inside the Hugging Face cache (${cache}), which other tools rely on. Choose another place.`,
    );
  for (const { folder } of sources)
    if (isInside(await realPlace(folder), place))
      throw new UserError(
        `${what} is inside ${folder}, which is a source and is never written to. Choose another place.`,
      );
}

/** A slip in naming a patch file must not cost a checkpoint or a script. */
export async function checkPatchOutput(
  path: string,
  what: string,
  ...sources: Pick<Checkpoint, 'folder'>[]
): Promise<void> {
  if (existsSync(path) && (await stat(path)).size > 0) {
    try {
      modelOfPatch(await readFile(path), path);
    } catch {
      throw new UserError(
        `${path} exists and is not a patch file, so it was left alone. Choose another name, or delete it first.`,
      );
    }
  }
  await checkOutside(path, what, ...sources);
}

/** Has `fill` write a new folder. It appears whole or not at all, and replaces only an empty one. */
export async function writeFolder<T>(
  path: string,
  source: Checkpoint,
  fill: (folder: string) => Promise<T>,
): Promise<T> {
  await checkOutside(path, path, source);
  const out = await realPlace(path);
  if (existsSync(out) && (await readdir(out).catch(() => ['a file'])).length > 0)
    throw new UserError(`${path} exists and is not an empty folder, so it was left alone. Choose another name.`);
  return replaceWhole(out, async (temporary) => {
    await mkdir(temporary);
    const result = await fill(temporary);
    source.checkUnchanged();
    await syncAll(temporary);
    return result;
  }).catch((error: unknown) => Promise.reject(explainFileError(error, `write ${path}`)));
}
