// All that a workspace can review: what was imported, its own runs, and the examples.
// Each import is one file that is replaced whole, so several processes need no lock.
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, UserError } from '../../common/errors';
import { explainFileError, ifMissing, realPlace, writeAtomic } from '../../common/files';
import { sha256 } from '../../common/hash';
import { isRecord, tryJson } from '../../common/parse';
import { Queue, type Work } from '../../common/work';
import type { Workspace } from '../../workspace/workspace';
import { joinTraces } from './group';
import { distinct, hashFile } from './identity';
import { OwnRuns } from './own-runs';
import type { Entry } from './rollout';
import { type Columns, type IndexInfo, type Scan, scan } from './scan';

const FORMAT = 'intraweight.source.v1';

export interface Source {
  path: string;
  count: number;
  problems: string[];
  index?: IndexInfo;
  /** The columns that the user chose. A refresh keeps them. */
  columns?: Columns;
  bundles: string[];
  imported_at: string;
  /** The examples, which can't be removed. */
  builtin?: true;
}

interface Imported {
  source: Source;
  entries: Entry[];
}

const storedSchema = z.object({
  format: z.literal(FORMAT),
  /** Where its zip was unpacked, so that the workspace can move. */
  unpack_into: z.string(),
  source: z.looseObject({ path: z.string(), problems: z.array(z.string()), bundles: z.array(z.string()) }),
  entries: z.array(z.custom((entry) => isRecord(entry) && typeof entry.id === 'string' && isRecord(entry.parts))),
});

const keyOf = (path: string): string => sha256(path).slice(0, 20);

const importedOf = (path: string, { entries, problems, index, bundles }: Scan, more: Partial<Source>): Imported => ({
  source: { path, count: entries.length, problems, index, bundles, imported_at: new Date().toISOString(), ...more },
  entries,
});

const failed = (path: string, problem: string, more: Partial<Source> = {}): Imported =>
  importedOf(path, { entries: [], problems: [problem], bundles: [] }, more);

const stampOf = (path: string): Promise<string | undefined> =>
  stat(path).then(({ size, mtimeMs, ctimeMs, ino }) => `${size} ${mtimeMs} ${ctimeMs} ${ino}`, ifMissing(undefined));

export class Library {
  private readonly own: OwnRuns;
  private readonly listing = new Queue();
  private readonly read = new Map<string, { stamp: string; imported: Promise<Imported> }>();
  private examples: Promise<Imported> | undefined;
  private listed: { from: Entry[][]; entries: Entry[]; byId: Map<string, Entry> } | undefined;

  constructor(
    private readonly workspace: Workspace,
    private readonly options: { examples?: string } = {},
  ) {
    this.own = new OwnRuns(workspace);
  }

  /** Imports a path, or reads it again. */
  async add(opened: string, options: { columns?: Columns } = {}, work: Work = {}): Promise<Source> {
    const path = await realPlace(resolve(opened));
    const key = keyOf(path);
    const columns = options.columns ?? (await this.stored(key))?.source.columns;
    const unpackInto = await realPlace(await this.workspace.writable('review', 'unpacked', key));
    const found = await scan(path, { unpackInto, columns }, work);
    const imported = importedOf(path, found, { columns });
    // Something to choose columns for is worth keeping, and so is a source that has been emptied.
    if (found.entries.length + found.bundles.length === 0 && !found.index && !(await this.stored(key))) {
      await rm(unpackInto, { recursive: true, force: true });
      throw new UserError(found.problems[0]!);
    }
    await writeAtomic(this.fileOf(key), JSON.stringify({ format: FORMAT, unpack_into: unpackInto, ...imported }));
    await this.removeOthers(unpackInto, found.unpacked);
    this.listed = undefined;
    return imported.source;
  }

  /** Forgets an import, and deletes what was unpacked for it. Its labels stay. */
  async remove(opened: string): Promise<void> {
    const paths = [resolve(opened), await realPlace(resolve(opened))];
    for (const [key, { source }] of await this.imports()) {
      if (!paths.includes(source.path)) continue;
      await rm(this.fileOf(key), { force: true });
      await rm(this.workspace.path('review', 'unpacked', key), { recursive: true, force: true });
    }
    this.listed = undefined;
  }

  /** In the order in which they were imported, and then the examples. */
  async sources(): Promise<Source[]> {
    return (await this.all()).map(({ source }) => source);
  }

  entries(work: Work = {}): Promise<Entry[]> {
    return this.listing.run(async () => {
      const from = [await this.own.entries(work), ...(await this.all()).map(({ entries }) => entries)];
      const { listed } = this;
      if (listed?.from.length === from.length && listed.from.every((list, i) => list === from[i]))
        return listed.entries;
      const entries = await this.withoutCopies(joinTraces(from.flat()), work);
      this.listed = { from, entries, byId: new Map(entries.map((entry) => [entry.id, entry])) };
      return entries;
    });
  }

  /** The ids under which an import's rollouts are listed. A trace may have joined a run that was there before. */
  async idsFrom({ path }: Source): Promise<string[]> {
    const own = (await this.stored(keyOf(path)))?.entries ?? [];
    const marks = new Set(own.flatMap(({ id, trace_sha256: trace }) => (trace ? [id, trace] : [id])));
    return (await this.entries()).flatMap(({ id, trace_sha256: trace }) =>
      marks.has(id) || marks.has(trace ?? '') ? [id] : [],
    );
  }

  async entry(id: string): Promise<Entry | undefined> {
    return this.listed?.byId.get(id) ?? (await this.entries()).find((entry) => entry.id === id);
  }

  private fileOf(key: string): string {
    return this.workspace.path('review', 'sources', `${key}.json`);
  }

  private async all(): Promise<Imported[]> {
    const imports = [...(await this.imports()).values()];
    imports.sort((a, b) => a.source.imported_at.localeCompare(b.source.imported_at));
    const { examples } = this.options;
    return examples === undefined ? imports : [...imports, await (this.examples ??= this.readExamples(examples))];
  }

  private async imports(): Promise<Map<string, Imported>> {
    const names = await readdir(this.workspace.path('review', 'sources')).catch(ifMissing([]));
    const imports = new Map<string, Imported>();
    for (const key of names.flatMap((name) => /^([0-9a-f]{20})\.json$/.exec(name)?.[1] ?? [])) {
      const imported = await this.stored(key);
      if (imported) imports.set(key, imported);
    }
    for (const key of this.read.keys()) if (!imports.has(key)) this.read.delete(key);
    return imports;
  }

  private async stored(key: string): Promise<Imported | undefined> {
    const stamp = await stampOf(this.fileOf(key));
    if (stamp === undefined) return undefined;
    if (this.read.get(key)?.stamp !== stamp) this.read.set(key, { stamp, imported: this.parse(key) });
    return this.read.get(key)!.imported;
  }

  private async parse(key: string): Promise<Imported> {
    const file = this.fileOf(key);
    const text = await readFile(file, 'utf8').catch(() => '');
    const stored = storedSchema.safeParse(tryJson(text)).data;
    if (!stored)
      return failed(
        file,
        `${file} is damaged or from a later release; expected ${FORMAT}. Remove it and import again.`,
      );
    const [was, is] = [stored.unpack_into, await realPlace(this.workspace.path('review', 'unpacked', key))];
    const inJson = (path: string): string => JSON.stringify(path).slice(0, -1);
    return (was === is ? stored : JSON.parse(text.split(inJson(was)).join(inJson(is)))) as Imported;
  }

  private async readExamples(path: string): Promise<Imported> {
    try {
      const unpackInto = await realPlace(await this.workspace.writable('review', 'examples'));
      const found = await scan(path, { unpackInto });
      await this.removeOthers(unpackInto, found.unpacked);
      return importedOf(path, found, { builtin: true });
    } catch (error) {
      const explained = explainFileError(error, `read the examples ${path}`);
      if (!(explained instanceof UserError)) throw error;
      return failed(path, messageOf(explained), { builtin: true });
    }
  }

  /** What earlier versions of a zip were unpacked to. A dot marks one that is being unpacked now. */
  private async removeOthers(folder: string, kept: string | undefined): Promise<void> {
    for (const name of await readdir(folder).catch(ifMissing([])))
      if (!name.startsWith('.') && join(folder, name) !== kept)
        await rm(join(folder, name), { recursive: true, force: true });
  }

  /** Large patches that must be compared are hashed once, and not again after a restart. */
  private async withoutCopies(entries: Entry[], { signal }: Work): Promise<Entry[]> {
    const file = this.workspace.path('cache', 'patch-hashes.json');
    const before = z
      .record(z.string(), z.string())
      .safeParse(tryJson(await readFile(file, 'utf8').catch(() => ''))).data;
    const hashes: Record<string, string> = {};
    const result = await distinct(entries, async (path) => {
      const key = keyOf(`${path} ${await stampOf(path).catch(() => '')}`);
      return (hashes[key] ??= before?.[key] ?? (await hashFile(path, signal)));
    });
    if (Object.keys(hashes).some((key) => !before?.[key]))
      await writeAtomic(file, JSON.stringify(hashes)).catch(() => undefined);
    return result;
  }
}
