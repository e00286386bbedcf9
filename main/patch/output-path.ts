import { existsSync } from 'node:fs';
import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { UserError } from '../common/errors';
import { isInside } from '../common/files';
import { hubSettings } from '../engine/hub/settings';
import { readPatchMetadata } from './patch-file';

/** A slip in naming a patch file must not cost a checkpoint or a script. `what` is how the user named the path. */
export async function checkPatchOutput(path: string, what: string): Promise<void> {
  const { cache } = hubSettings();
  const folder = await realpath(dirname(path)).catch(() => dirname(path));
  if (isInside(cache, folder))
    throw new UserError(
      `${what} is inside the Hugging Face cache (${cache}), which other tools rely on. Choose another place.`,
    );
  if (!existsSync(path) || (await stat(path)).size === 0) return;
  try {
    readPatchMetadata(await readFile(path), path);
  } catch {
    throw new UserError(
      `${path} exists and is not a patch file, so it was left alone. Choose another name, or delete it first.`,
    );
  }
}
