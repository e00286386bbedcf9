// JSON Lines files that only grow, and survive a crash at any moment.
import { appendFile, readFile, truncate } from 'node:fs/promises';
import { explainFileError } from './files';
import { parseJson } from './parse';

export const jsonLines = (entries: readonly unknown[]): string =>
  entries.map((entry) => `${JSON.stringify(entry)}\n`).join('');

/** Once it returns, the entries are on the disk. */
export const appendAllToJournal = (path: string, entries: readonly unknown[]): Promise<void> =>
  appendFile(path, jsonLines(entries), { flush: true }).catch((error: unknown) =>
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

/** Readies a journal for more entries: it loses a line that was cut short, and any after the first `keep`. */
export async function reopenJournal<T>(path: string, keep = Infinity): Promise<T[]> {
  const { entries, end, size } = await wholeLines<T>(path, keep);
  if (end < size) await truncate(path, end);
  return entries;
}
