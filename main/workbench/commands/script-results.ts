// The folder that `script run` writes. It replaces only what an earlier run of the same script left there unchanged.
import { constants } from 'node:fs';
import { access, lstat, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { z } from 'zod';
import { makeFolder } from '../../common/durable';
import { explainFileError, ifMissing, writeAtomic, writeJson } from '../../common/files';
import { sha256 } from '../../common/hash';
import { tryJson } from '../../common/parse';
import { terminal } from '../../harness/commands/terminal';

const RECORD = '.intraweight-results.json';

/** By name: the hash of the script's path, and that of the bytes which it wrote. */
const recordSchema = z.record(z.string(), z.object({ script: z.string(), sha256: z.string() })).catch({});

/** Call it before the work, so that a folder that can't be written is found out in time. */
export const prepareFolder = (folder: string): Promise<void> =>
  makeFolder(folder)
    .then(() => access(folder, constants.W_OK))
    .catch((error: unknown) => Promise.reject(explainFileError(error, `write in the folder ${folder}`)));

/** Gives the paths that the files got, in order. */
export async function writeResults(
  folder: string,
  scriptPath: string,
  files: readonly { name: string; bytes: Uint8Array | string }[],
): Promise<string[]> {
  const [script, recordPath] = [sha256(scriptPath), join(folder, RECORD)];
  const record = recordSchema.parse(tryJson(await readFile(recordPath, 'utf8').catch(() => '')));
  const [paths, replaced] = [[] as string[], [] as string[]];
  for (const { name: wanted, bytes } of files) {
    const ending = extname(wanted);
    for (let number = 1; ; number++) {
      const name = number === 1 ? wanted : `${wanted.slice(0, -ending.length)}-${number}${ending}`;
      const [path, known, hash] = [join(folder, name), record[name], sha256(bytes)];
      const found = await lstat(path).catch(ifMissing(undefined));
      const isOwn =
        found?.isFile() && known?.script === script && sha256(await readFile(path).catch(() => '')) === known.sha256;
      if (paths.includes(path) || (found && !isOwn)) continue;
      if (found && known!.sha256 !== hash) replaced.push(name);
      if (number > 1)
        terminal.note(
          `Warning: ${join(folder, wanted)} is not as this script left it, so it stays. The new one is ${name}.`,
        );
      await writeAtomic(path, bytes);
      record[name] = { script, sha256: hash };
      paths.push(path);
      break;
    }
  }
  await writeJson(recordPath, record);
  if (replaced.length > 0) terminal.note(`Replaced from this script's last run: ${replaced.join(', ')}.`);
  return paths;
}
