// What a workspace has imported. Each import is one file that is replaced whole, so several processes need no lock.
import { existsSync } from 'node:fs';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join, posix, sep } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { ifMissing, realPlace, writeAtomic } from '../../common/files';
import { isRecord, tryJson } from '../../common/parse';
import type { Workspace } from '../../harness/workspace/workspace';
import { fromStored, type Move, movedEntry, toStored } from './places';
import type { Entry } from './rollout';
import { type Columns, type IndexInfo, type Scan, scan } from './scan';

const [FIRST_FORMAT, FORMAT] = ['intraweight.source.v1', 'intraweight.source.v2'];

export interface Source {
  path: string;
  count: number;
  problems: string[];
  index?: IndexInfo;
  /** The columns that the user chose. A refresh keeps them. */
  columns?: Columns;
  bundles: string[];
  /** The folder that a zip became, which is named by the zip's content. */
  unpacked?: string;
  imported_at: string;
  /** The examples, which can't be removed. */
  builtin?: true;
}

export interface Imported {
  source: Source;
  entries: Entry[];
}

const storedSchema = z.object({
  format: z.enum([FIRST_FORMAT, FORMAT]),
  /** Only in the first format, whose paths are all absolute: `review/unpacked/KEY` where the workspace lay. */
  unpack_into: z.string().default(''),
  source: z.looseObject({ path: z.string(), problems: z.array(z.string()), bundles: z.array(z.string()) }),
  entries: z.array(z.custom((entry) => isRecord(entry) && typeof entry.id === 'string' && isRecord(entry.parts))),
});

export const importedOf = (path: string, found: Scan, more: Partial<Source>): Imported => {
  const { entries, problems, index, bundles, unpacked } = found;
  const imported_at = new Date().toISOString();
  return { source: { path, count: entries.length, problems, index, bundles, unpacked, imported_at, ...more }, entries };
};

export const failed = (path: string, problem: string, more: Partial<Source> = {}): Imported =>
  importedOf(path, { entries: [], problems: [problem], bundles: [], labels: [] }, more);

export const stampOf = (path: string): Promise<string | undefined> =>
  stat(path).then(({ size, mtimeMs, ctimeMs, ino }) => `${size} ${mtimeMs} ${ctimeMs} ${ino}`, ifMissing(undefined));

const moved = ({ source, entries }: Imported, move: Move): Imported => ({
  source: {
    ...source,
    path: move(source.path),
    bundles: source.bundles.map(move),
    unpacked: source.unpacked && move(source.unpacked),
  },
  entries: entries.map((entry) => movedEntry(entry, move)),
});

export class Imports {
  private readonly read = new Map<string, { stamp: string; imported: Promise<Imported> }>();

  constructor(private readonly workspace: Workspace) {}

  /** By key. */
  async all(): Promise<Map<string, Imported>> {
    const names = await readdir(this.workspace.path('review', 'sources')).catch(ifMissing([]));
    const imports = new Map<string, Imported>();
    for (const key of names.flatMap((name) => /^([0-9a-f]{20})\.json$/.exec(name)?.[1] ?? [])) {
      const stamp = await stampOf(this.fileOf(key));
      if (stamp === undefined) continue;
      if (this.read.get(key)?.stamp !== stamp) this.read.set(key, { stamp, imported: this.parse(key) });
      imports.set(key, await this.read.get(key)!.imported);
    }
    for (const key of this.read.keys()) if (!imports.has(key)) this.read.delete(key);
    return imports;
  }

  async store(key: string, imported: Imported): Promise<void> {
    const root = await realPlace(this.workspace.root);
    const { source, entries } = moved(imported, toStored(root));
    const problems = source.problems.map((problem) => problem.replaceAll(root + sep, ''));
    await writeAtomic(this.fileOf(key), JSON.stringify({ format: FORMAT, source: { ...source, problems }, entries }));
  }

  /** With what was unpacked for it. */
  async remove(key: string): Promise<void> {
    await rm(this.fileOf(key), { force: true });
    await rm(await this.unpackInto(key), { recursive: true, force: true });
  }

  unpackInto(key: string): Promise<string> {
    return realPlace(this.workspace.path('review', 'unpacked', key));
  }

  private fileOf(key: string): string {
    return this.workspace.path('review', 'sources', `${key}.json`);
  }

  private async parse(key: string): Promise<Imported> {
    const file = this.fileOf(key);
    const stored = storedSchema.safeParse(tryJson(await readFile(file, 'utf8').catch(() => ''))).data;
    if (!stored)
      return failed(
        file,
        `${file} is damaged or from a later release; expected ${FORMAT}. Remove it and import again.`,
      );
    const place = fromStored(await realPlace(this.workspace.root));
    if (stored.format === FORMAT) return moved(stored as unknown as Imported, place);
    // That workspace may have lain on another system.
    const plain: Move = (path) => path.replaceAll('\\', '/');
    const was = posix.join(plain(stored.unpack_into), '../../../');
    const move: Move = (path) => (plain(path).startsWith(was) ? place(`./${plain(path).slice(was.length)}`) : path);
    return this.upgrade(key, moved(stored as unknown as Imported, move));
  }

  /** The first format has no fingerprints, so its files are read once more. While they are away, it lists as it did. */
  private async upgrade(key: string, { source, entries: before }: Imported): Promise<Imported> {
    const unpackInto = await this.unpackInto(key);
    const name = (await readdir(unpackInto).catch(ifMissing([]))).find((one) => !one.startsWith('.'));
    const unpacked = name && join(unpackInto, name);
    const found = existsSync(unpacked ?? source.path)
      ? await scan(unpacked ?? source.path, { unpackInto, columns: source.columns }).catch((error: unknown) =>
          error instanceof UserError ? undefined : Promise.reject(error as Error),
        )
      : undefined;
    if (!found?.entries.length && !found?.labels.length)
      return {
        source,
        entries: before.map((entry) => ({ ...entry, fingerprint: { only: entry.id, holds: { former: entry.id } } })),
      };
    const zipName = before.find(({ path }) => path === unpacked)?.name;
    const entries = found.entries.map((entry) =>
      entry.path === unpacked && zipName ? { ...entry, name: zipName } : entry,
    );
    const imported = { source: { ...source, count: entries.length, unpacked }, entries };
    // In a workspace that can't be written to, this only costs time.
    await this.store(key, imported).catch(() => undefined);
    return imported;
  }
}
