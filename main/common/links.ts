// A folder from someone else may hold links to the user's own files.
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from './errors';
import { explainFileError, isInside } from './files';

/** In a Hub cache, every file of a snapshot is a link into such a store. */
const HUB_BLOB =
  /[/\\](?:models|datasets)--[^/\\]+[/\\]blobs[/\\][^/\\]+$|[/\\]blobs[/\\](?:\w\w[/\\])?[0-9a-f]{40,64}$/;

/** The real path of a file in a folder. A link may lead to another place in it, to a Hub cache, or where `isAllowed` says. */
export async function fileWithin(
  folder: string,
  name: string,
  isAllowed: (real: string) => boolean = () => false,
): Promise<string> {
  const path = join(folder, name);
  const real = await realpath(path).catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
  if (isInside(await realpath(folder), real) || HUB_BLOB.test(real) || isAllowed(real)) return real;
  throw new UserError(
    `${path} is a link out of its folder; expected a file within it. Put a copy or a hard link in its place.`,
  );
}
