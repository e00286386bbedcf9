// What makes a write outlast a kill, a power cut or a full disk. docs/reliability.md says what is promised.
import { readlinkSync } from 'node:fs';
import { type FileHandle, lstat, mkdir, open, readdir, rm, rmdir, truncate } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf } from './errors';
import { randomHex, sha256 } from './hash';
import { rename } from './rename';

const TEMPORARY = /^\..*\.iw-([0-9a-f]{6})-(\d+)-[0-9a-f]{8}\.tmp$/s;
/** Another machine's process can't be asked whether it still runs. */
const ABANDONED_MS = 24 * 3600e3;
const MAX_SWEPT = 1000;

/** Where a process id means the same as here. Containers may share a host name and not their ids. */
function machineName(): string {
  try {
    return hostname() + readlinkSync('/proc/self/ns/pid');
  } catch {
    return hostname();
  }
}

const MACHINE = sha256(machineName()).slice(0, 6);
const swept = new Set<string>();

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

/** Removes what killed writers left in a folder, the first time that this process writes there. */
async function sweep(folder: string): Promise<void> {
  if (swept.has(folder)) return;
  if (swept.size >= MAX_SWEPT) swept.clear();
  swept.add(folder);
  for (const name of await readdir(folder)) {
    const [, machine, pid] = TEMPORARY.exec(name) ?? [];
    if (machine === undefined) continue;
    const path = join(folder, name);
    if ((machine === MACHINE && hasEnded(Number(pid))) || Date.now() - (await lstat(path)).mtimeMs > ABANDONED_MS)
      await rm(path, { recursive: true, force: true });
  }
}

/** Puts a folder's names on the disk. Windows and some network drives have no way to. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path).catch(() => undefined);
  await folder?.sync().catch(() => undefined);
  await folder?.close();
}

export async function makeFolder(path: string): Promise<void> {
  const first = await mkdir(path, { recursive: true });
  if (first === undefined) return;
  for (let made = resolve(path); ; made = dirname(made)) {
    await syncFolder(dirname(made));
    if (made === resolve(first) || made === dirname(made)) return;
  }
}

/** Puts a file, or a folder with all that it holds, on the disk. */
export async function syncAll(path: string): Promise<void> {
  if ((await lstat(path)).isDirectory()) {
    for (const name of await readdir(path)) await syncAll(join(path, name));
    return syncFolder(path);
  }
  const file = await open(path, 'r+');
  await file.sync().finally(() => file.close());
}

/**
 * Has `make` write a file or folder under a hidden name, and gives it `path` once it is whole. A folder replaces only
 * an empty one. `make` must sync what it writes. A power cut may take back a `disposable` file, which saves a wait.
 */
export async function replaceWhole<T>(
  path: string,
  make: (temporary: string) => Promise<T>,
  { disposable = false } = {},
): Promise<T> {
  const folder = dirname(path);
  const temporary = join(folder, `.${basename(path).slice(0, 50)}.iw-${MACHINE}-${process.pid}-${randomHex(8)}.tmp`);
  try {
    await makeFolder(folder);
    await sweep(folder).catch(() => undefined);
    const result = await make(temporary);
    await rename(temporary, path).catch(async (error: unknown) => {
      // Windows won't rename over an empty folder.
      if (!(await lstat(temporary)).isDirectory()) throw error;
      await rmdir(path).catch(() => Promise.reject(error));
      await rename(temporary, path);
    });
    if (!disposable) await syncFolder(folder);
    return result;
  } catch (error) {
    await rm(temporary, { recursive: true, force: true }).catch(() => undefined);
    throw error;
  }
}

async function endsInPartOfALine(file: FileHandle, size: number): Promise<boolean> {
  return size > 0 && (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer[0] !== 10;
}

/** Adds all of `lines` to the disk, or none. They start on a line of their own, even after one that a kill cut short. */
export async function appendLines(path: string, lines: string): Promise<void> {
  const file = await open(path, 'a+');
  try {
    const { size } = await file.stat();
    const bytes = Buffer.from((await endsInPartOfALine(file, size)) ? `\n${lines}` : lines);
    let written = 0;
    try {
      while (written < bytes.length) written += (await file.write(bytes, written)).bytesWritten;
      await file.sync();
    } catch (error) {
      // If another process has added to it meanwhile, its lines must stay. Windows won't cut through this handle.
      if ((await file.stat()).size === size + written) await truncate(path, size).catch(() => undefined);
      throw error;
    }
    if (size === 0) await syncFolder(dirname(path));
  } finally {
    await file.close();
  }
}
