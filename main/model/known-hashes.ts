import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { writeCached } from '../common/files';
import { jsonDigest } from '../common/hash';
import { tryJson } from '../common/parse';
import { FileStamps } from './file-stamps';

/** Less than this is hashed anew each time, in a few milliseconds. */
const MIN_BYTES = 16e6;
/** Some file systems keep times so coarsely, and a second write within that time would leave the stamp as it was. */
const SETTLING_MS = 2000;

const entrySchema = z.object({ stamps: z.string(), hash: z.string() });
const kindOf = (isLarge: boolean): string => (isLarge ? 'sha256' : 'git');

/** Hashes of large files, kept for as long as the files are not written to, so that gigabytes are read only once. */
export class KnownHashes {
  constructor(private readonly folder: string) {}

  /** `kind` tells apart different hashes of the same files. */
  async ofFiles(
    paths: readonly string[],
    kind: string,
    compute: () => Promise<string>,
    isOurs = false,
  ): Promise<string> {
    const stamps = new FileStamps(paths);
    const stats = await Promise.all(paths.map((path) => stat(path)));
    if (stats.reduce((sum, { size }) => sum + size, 0) < MIN_BYTES) return compute();
    const [key, digest] = [[kind, ...paths], jsonDigest(stamps.byPath)];
    const entry = await this.read(entrySchema, key);
    if (entry?.stamps === digest) return entry.hash;
    const isSettled = isOurs || stats.every(({ ctimeMs }) => Math.abs(Date.now() - ctimeMs) > SETTLING_MS);
    const hash = await compute();
    if (isSettled && !stamps.changed()) await this.write({ stamps: digest, hash }, key);
    return hash;
  }

  /** The name that the Hub would give a file. `path` has no links. */
  ofBlob(path: string, isLarge: boolean, compute: () => Promise<string>): Promise<string> {
    return this.ofFiles([path], kindOf(isLarge), compute);
  }

  /** For a file that we have just downloaded and checked. */
  async keepBlob(path: string, hash: string): Promise<void> {
    await this.ofFiles([path], kindOf(hash.length === 64), () => Promise.resolve(hash), true);
  }

  /** A damaged entry counts as absent. */
  async read<Schema extends z.ZodType>(schema: Schema, key: unknown): Promise<z.output<Schema> | undefined> {
    return schema.safeParse(tryJson(await readFile(this.pathOf(key), 'utf8').catch(() => ''))).data;
  }

  write(value: unknown, key: unknown): Promise<void> {
    return writeCached(this.pathOf(key), `${JSON.stringify(value)}\n`);
  }

  private pathOf(key: unknown): string {
    return join(this.folder, `${jsonDigest(key).slice(0, 32)}.json`);
  }
}
