// JSON Lines files that only grow, and survive a crash at any moment.
import { readFile, truncate } from 'node:fs/promises';
import { appendLines } from './durable';
import { explainFileError, ifMissing } from './files';
import { parseJson, tryJson } from './parse';

export const jsonLines = (entries: readonly unknown[]): string =>
  entries.map((entry) => `${JSON.stringify(entry)}\n`).join('');

/** Once it returns, the entries are on the disk. If it fails, none of them is. */
export const appendAllToJournal = (path: string, entries: readonly unknown[]): Promise<void> =>
  appendLines(path, jsonLines(entries)).catch((error: unknown) =>
    Promise.reject(explainFileError(error, `write ${path}`)),
  );

export const appendToJournal = (path: string, entry: unknown): Promise<void> => appendAllToJournal(path, [entry]);

async function wholeLines<T>(path: string, keep: number): Promise<{ entries: T[]; end: number; size: number }> {
  const bytes = await readFile(path).catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
  const entries: T[] = [];
  let end = 0;
  for (let next; entries.length < keep && (next = bytes.indexOf('\n', end)) >= 0; end = next + 1)
    entries.push(parseJson(bytes.toString('utf8', end, next), `Line ${entries.length + 1} of ${path}`) as T);
  return { entries, end, size: bytes.length };
}

/** Leaves out a last line that a crash cut short. */
export const readJournal = async <T>(path: string): Promise<T[]> => (await wholeLines<T>(path, Infinity)).entries;

/** One that several processes add to. A line that one of them left cut short may lie anywhere, and is left out. */
export async function readSharedJournal(path: string): Promise<unknown[]> {
  const text = await readFile(path, 'utf8')
    .catch(ifMissing(''))
    .catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
  return text.split('\n').flatMap((line) => [tryJson(line) ?? []].flat());
}

/** Readies a journal for more entries: it loses a line that was cut short, and any after the first `keep`. */
export async function reopenJournal<T>(path: string, keep = Infinity): Promise<T[]> {
  const { entries, end, size } = await wholeLines<T>(path, keep);
  if (end < size) await truncate(path, end);
  return entries;
}
