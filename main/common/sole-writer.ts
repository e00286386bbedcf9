// Files that have one writer at a time. A process that was suspended wakes up unaware that another has taken its lock,
// so each write first checks that the file is as this writer left it.
import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { UserError } from './errors';
import { explainFileError, ifMissing, writeAtomic } from './files';
import { appendAllToJournal, jsonLines } from './journal';

export class TakenOver extends UserError {
  constructor(path: string) {
    super(`Another process has changed ${path} since this one read it, so it was left alone. Let that one finish.`);
  }
}

const sizeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.size;

/** Make one only when the journal has just been written or read whole. */
export class SoleJournal {
  private size: number | undefined;

  constructor(readonly path: string) {
    this.size = sizeOf(path);
  }

  get isCurrent(): boolean {
    return sizeOf(this.path) === this.size;
  }

  add(entry: unknown): Promise<void> {
    return this.addAll([entry]);
  }

  async addAll(entries: readonly unknown[]): Promise<void> {
    if (!this.isCurrent) throw new TakenOver(this.path);
    await appendAllToJournal(this.path, entries);
    this.size = (this.size ?? 0) + Buffer.byteLength(jsonLines(entries));
  }
}

const textOf = (path: string): Promise<string | undefined> =>
  readFile(path, 'utf8')
    .catch(ifMissing(undefined))
    .catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));

/** A JSON file that is replaced whole. */
export class SoleFile {
  private constructor(
    readonly path: string,
    private text: string | undefined,
  ) {}

  static async open(path: string): Promise<SoleFile> {
    return new SoleFile(path, await textOf(path));
  }

  async save(value: unknown): Promise<void> {
    const text = `${JSON.stringify(value, null, 2)}\n`;
    if ((await textOf(this.path)) !== this.text) throw new TakenOver(this.path);
    await writeAtomic(this.path, text);
    this.text = text;
  }
}
