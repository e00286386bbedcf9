// Paths that the page names.
import { realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { explainFileError } from '../../common/files';
import { quote } from '../../common/text';

export const anyPath = z
  .string()
  .max(4096)
  .regex(/^[^\0]*$/);

export const fullPath = anyPath.refine(isAbsolute, 'expected a full path');

/** Where a file of one kind may be saved. Its ending keeps a slip from replacing a file of another kind. */
export async function destination(chosen: string, ending: string): Promise<string> {
  if (!isAbsolute(chosen) || !chosen.toLowerCase().endsWith(ending))
    throw new UserError(`Found the name ${quote(basename(chosen))}; expected a full path that ends in ${ending}.`);
  const folder = await realpath(dirname(chosen)).catch((error: unknown) =>
    Promise.reject(explainFileError(error, `save in ${dirname(chosen)}`)),
  );
  return join(folder, basename(chosen));
}
