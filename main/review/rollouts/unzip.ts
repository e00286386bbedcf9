// Unpacks a zip once, into a folder named by its content. Only plain files come out, and only inside that folder.
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, stat, statfs, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import yauzl from 'yauzl';
import { codeOf, isAbort, messageOf, UserError } from '../../common/errors';
import { windowsAllows } from '../../common/file-names';
import { explainFileError } from '../../common/files';
import { randomHex, sha256 } from '../../common/hash';
import { tryJson } from '../../common/parse';
import { rename } from '../../common/rename';
import { clip, formatBytes, formatCount, oneLine, quote } from '../../common/text';
import type { Work } from '../../common/work';
import { openZip } from '../../common/zip';

const MAX_ZIP_ENTRIES = 200_000;
const MAX_ZIP_BYTES = 64e9;
/** Dot files are never scanned. */
const PROBLEMS = '.problems.json';
const ABANDONED_MS = 24 * 3600e3;

interface Member {
  name: string;
  entry: yauzl.Entry;
}

const reasonOf = (error: unknown): string => clip(oneLine(messageOf(error)), 100);

function refusal({ name, entry }: Member): string | undefined {
  const type = (entry.externalFileAttributes >>> 16) & 0o170000;
  if (type === 0o120000) return 'it is a link';
  if (/^\/|^[a-z]:|\0/i.test(name) || name.split('/').includes('..')) return 'its path leads out of the zip';
  if (process.platform === 'win32' && !name.split('/').every((part) => part === '.' || windowsAllows(part)))
    return 'Windows has no such name';
  if (entry.isEncrypted()) return 'it is encrypted';
  return entry.canDecodeFileData() ? undefined : 'it is not compressed with Deflate';
}

async function membersOf(zip: yauzl.ZipFile, path: string, signal?: AbortSignal): Promise<Member[]> {
  if (zip.entryCount > MAX_ZIP_ENTRIES)
    throw new UserError(
      `${path} has ${formatCount(zip.entryCount)} entries; the limit is ${formatCount(MAX_ZIP_ENTRIES)}. Unpack it yourself and open the folder.`,
    );
  const members: Member[] = [];
  for await (const entry of zip.eachEntry()) {
    signal?.throwIfAborted();
    const name = yauzl.getFileNameLowLevel(entry.generalPurposeBitFlag, entry.fileNameRaw, entry.extraFields, false);
    if (!name.endsWith('/') && !/(^|\/)__MACOSX\//.test(name) && name !== PROBLEMS) members.push({ name, entry });
  }
  // Entries that share their data can unpack to millions of times the zip's size.
  if (members.reduce((sum, { entry }) => sum + entry.compressedSize, 0) > zip.fileSize)
    throw new Error('its entries take more room than it has');
  return members;
}

/** yauzl stops an entry that is larger than the zip says, but it leaves the checksum to us. */
async function* contentOf(zip: yauzl.ZipFile, entry: yauzl.Entry, signal?: AbortSignal): AsyncGenerator<Buffer> {
  let sum = 0;
  for await (const chunk of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
    signal?.throwIfAborted();
    sum = crc32(chunk, sum);
    yield chunk;
  }
  if (sum !== entry.crc32) throw new Error('its checksum is wrong');
}

/** One entry at a time: a stream of yauzl's ends the process if it is destroyed while it waits for another's read. */
async function extractAll(zip: yauzl.ZipFile, members: Member[], folder: string, { signal, onProgress }: Work) {
  const total = members.reduce((sum, { entry }) => sum + entry.uncompressedSize, 0);
  const { bavail, bsize } = await statfs(folder);
  if (total > Math.min(MAX_ZIP_BYTES, bavail * bsize))
    throw new UserError(
      `The zip unpacks to ${formatBytes(total)}; the limit is ${formatBytes(MAX_ZIP_BYTES)}, and ${formatBytes(bavail * bsize)} is free. Unpack it elsewhere and open the folder.`,
    );
  const problems: string[] = [];
  let done = 0;
  for (const member of members) {
    signal?.throwIfAborted();
    let reason = refusal(member);
    const to = join(folder, member.name);
    try {
      if (!reason) {
        await mkdir(dirname(to), { recursive: true });
        await writeFile(to, contentOf(zip, member.entry, signal), { flag: 'wx' });
      }
    } catch (error) {
      if (signal?.aborted || ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '')) throw error;
      const isTaken = ['EEXIST', 'ENOTDIR', 'EISDIR'].includes(codeOf(error) ?? '');
      if (!isTaken) await rm(to, { force: true }).catch(() => undefined);
      reason = isTaken ? 'another entry has its name' : reasonOf(error);
    }
    onProgress?.({ label: 'Unpacking', done: (done += member.entry.uncompressedSize), total, unit: 'bytes' });
    if (reason) problems.push(`${quote(member.name, 200)} in the zip was left out: ${reason}.`);
  }
  return problems;
}

/** What a process that was killed left half unpacked. */
async function sweep(into: string): Promise<void> {
  for (const name of (await readdir(into)).filter((one) => /^\.[0-9a-f]{12}\.unpacking$/.test(one))) {
    const stats = await stat(join(into, name)).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_MS)
      await rm(join(into, name), { recursive: true, force: true });
  }
}

export async function unzip(path: string, into: string, work: Work): Promise<{ folder: string; problems: string[] }> {
  const temporary = join(into, `.${randomHex(12)}.unpacking`);
  let zip: yauzl.ZipFile | undefined;
  try {
    zip = await openZip(path);
    const members = await membersOf(zip, path, work.signal);
    const listing = members.map(({ name, entry }) => [name, entry.uncompressedSize, entry.crc32]);
    const folder = join(into, sha256(JSON.stringify([listing, zip.fileSize])).slice(0, 20));
    const stored = tryJson(await readFile(join(folder, PROBLEMS), 'utf8').catch(() => ''));
    if (Array.isArray(stored) && stored.length === 0) return { folder, problems: [] };
    await mkdir(temporary, { recursive: true });
    await sweep(into);
    const problems = await extractAll(zip, members, temporary, work);
    await writeFile(join(temporary, PROBLEMS), JSON.stringify(problems));
    // An earlier copy that had problems gives way: this may be the same zip, fetched again whole.
    if (Array.isArray(stored)) await rm(folder, { recursive: true, force: true });
    await rename(temporary, folder).catch((error: unknown) =>
      existsSync(folder) ? undefined : Promise.reject(error as Error),
    );
    return { folder, problems };
  } catch (error) {
    if (error instanceof UserError || isAbort(error) || work.signal?.aborted) throw error;
    if (codeOf(error)) throw explainFileError(error, `unpack ${path} into ${into}`);
    throw new UserError(`${path} is a damaged zip (${reasonOf(error)}). Fetch or make it again.`);
  } finally {
    zip?.close();
    await rm(temporary, { recursive: true, force: true }).catch(() => undefined);
  }
}
