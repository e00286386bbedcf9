// A run folder, packed to move between machines.
import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { strFromU8, strToU8, unzip, type Unzipped, unzipSync, zip } from 'fflate';
import { ExecutionError } from '../../../common/errors';
import { ifMissing, writeAtomic } from '../../../common/files';
import { formatBytes, formatCount, quote } from '../../../common/text';
import { TRACE_FILE } from '../trace';
import { TRANSCRIPT_FILE } from '../../../episode/editors/transcript';
import { checkParcel } from '../../../harness/queue/result';

/** A folder's files give its path and its id, which are others on the other machine. */
const [PATCH_PATH, ID] = ['intraweight-run-patch-path', 'intraweight-run-id'].map((name) => `\\u0000${name}`) as [
  string,
  string,
];
const SAFE_NAME = /^(handles\/)?\w[\w.-]*$/;
const [MAX_FILES, MAX_UNPACKED_BYTES] = [10_000, 4e9];
/** What says how far an episode has come is written after all that it vouches for. */
const LAST = [TRANSCRIPT_FILE, 'results.json', TRACE_FILE];

const ownTexts = (folder: string): [string, string][] => [
  [JSON.stringify(join(folder, 'patch.safetensors')).slice(1, -1), PATCH_PATH],
  [basename(folder), ID],
];

const rewrite = (name: string, bytes: Uint8Array, pairs: readonly (readonly string[])[]): Uint8Array =>
  /\.jsonl?$/.test(name)
    ? strToU8(pairs.reduce((text, [from, to]) => text.replaceAll(from!, () => to!), strFromU8(bytes)))
    : bytes;

export async function pack(folder: string): Promise<Uint8Array> {
  const handles = await readdir(join(folder, 'handles')).catch(ifMissing([]));
  const files: Record<string, Uint8Array> = {};
  for (const name of [...(await readdir(folder)), ...handles.map((handle) => `handles/${handle}`)])
    if (name !== 'handles' && SAFE_NAME.test(name))
      files[name] = rewrite(name, await readFile(join(folder, name)), ownTexts(folder));
  const zipped = await new Promise<Uint8Array>((resolve, reject) =>
    zip(files, { level: 1 }, (error, data) => (error ? reject(error) : resolve(data))),
  );
  return checkParcel("episode's folder", zipped);
}

function filesOf(parcel: Uint8Array): Promise<Unzipped> {
  let [count, bytes] = [0, 0];
  // This pass only reads the list, and nothing is ever unpacked to more than the size that it states.
  unzipSync(parcel, {
    filter({ name, size, originalSize }) {
      if (!SAFE_NAME.test(name))
        throw new ExecutionError(`A folder from the queue has the file ${quote(name)}, which no run has.`);
      if (++count > MAX_FILES || (bytes += Math.max(size, originalSize)) > MAX_UNPACKED_BYTES)
        throw new ExecutionError(
          `A folder from the queue has over ${formatCount(MAX_FILES)} files or ${formatBytes(MAX_UNPACKED_BYTES)}, which no run has.`,
        );
      return false;
    },
  });
  return new Promise((resolve, reject) => unzip(parcel, (error, files) => (error ? reject(error) : resolve(files))));
}

/** `amend` may change the results before they are written. */
export async function unpack(
  parcel: Uint8Array,
  folder: string,
  amend = (results: string): string => results,
): Promise<void> {
  const files = Object.entries(await filesOf(parcel));
  const pairs = ownTexts(folder).map((pair) => pair.toReversed());
  for (const [name, packed] of files.toSorted(([a], [b]) => LAST.indexOf(a) - LAST.indexOf(b))) {
    const bytes = rewrite(name, packed, pairs);
    await writeAtomic(join(folder, name), name === 'results.json' ? amend(strFromU8(bytes)) : bytes);
  }
}
