// All that a workspace can review: what was imported, its own runs, and the examples.
import { existsSync } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { messageOf, UserError } from '../../common/errors';
import { explainFileError, ifMissing, isInside, realPlace, writeCached } from '../../common/files';
import { sha256 } from '../../common/hash';
import { tryJson } from '../../common/parse';
import type { Work } from '../../common/work';
import type { Workspace } from '../../harness/workspace/workspace';
import { holdTheSame, isEarlier, Kin } from './fingerprint';
import { joinTraces } from './group';
import { distinct, fingerprintOf, hashFile } from './identity';
import { failed, type Imported, importedOf, Imports, type Source, stampOf } from './imports';
import { OwnRuns } from './own-runs';
import { toStored } from './places';
import type { Entry } from './rollout';
import { type Columns, scan } from './scan';

const keyOf = (text: string): string => sha256(text).slice(0, 20);

export class Library {
  private readonly own: OwnRuns;
  private readonly imports: Imports;
  private readonly listing = pLimit(1);
  private examples: Promise<Imported> | undefined;
  private listed: { from: Entry[][]; entries: Entry[]; byId: Map<string, Entry> } | undefined;

  constructor(
    private readonly workspace: Workspace,
    private readonly options: { examples?: string } = {},
  ) {
    this.own = new OwnRuns(workspace);
    this.imports = new Imports(workspace);
  }

  /** Imports a path, or reads it again. `labels` are the label files in it, for the caller to merge. */
  async add(
    opened: string,
    options: { columns?: Columns } = {},
    work: Work = {},
  ): Promise<Source & { labels: string[] }> {
    const [path, before] = [await realPlace(resolve(opened)), [...(await this.imports.all())]];
    const known = before.find(([, { source }]) => source.path === path);
    const key = known?.[0] ?? keyOf(toStored(await realPlace(this.workspace.root))(path));
    const columns = options.columns ?? known?.[1].source.columns;
    await this.workspace.writable();
    const unpackInto = await this.imports.unpackInto(key);
    const found = await scan(path, { unpackInto, columns }, work);
    const imported = importedOf(path, found, { columns });
    // Something to choose columns for is worth keeping, and so is a source that has been emptied.
    if (found.entries.length + found.bundles.length > 0 || found.index || known) {
      await this.imports.store(key, imported);
      await this.removeOthers(unpackInto, found.unpacked);
      for (const [other, old] of before)
        if (other !== key && (await this.replaces(imported, old))) await this.imports.remove(other);
      this.listed = undefined;
    } else if (found.labels.length === 0) {
      await this.imports.remove(key);
      throw new UserError(found.problems[0]!);
    }
    return { ...imported.source, labels: found.labels };
  }

  /** Forgets an import, and deletes what was unpacked for it. Its labels stay. */
  async remove(opened: string): Promise<void> {
    const paths = [resolve(opened), await realPlace(resolve(opened))];
    for (const [key, { source }] of await this.imports.all())
      if (paths.includes(source.path)) await this.imports.remove(key);
    this.listed = undefined;
  }

  /** In the order in which they were imported, and then the examples. */
  async sources(): Promise<Source[]> {
    return (await this.all()).map(({ source }) => source);
  }

  entries(work: Work = {}): Promise<Entry[]> {
    return this.listing(async () => {
      const from = [await this.own.entries(work), ...(await this.all()).map(({ entries }) => entries)];
      const { listed } = this;
      if (listed?.from.length === from.length && listed.from.every((list, i) => list === from[i]))
        return listed.entries;
      const entries = await this.withoutCopies(joinTraces(from.flat()), work);
      this.listed = { from, entries, byId: new Map(entries.map((entry) => [entry.id, entry])) };
      return entries;
    });
  }

  /** As they were last listed, without a look at the disk. */
  async lastEntries(): Promise<Entry[]> {
    return this.listed?.entries ?? this.entries();
  }

  /** The ids under which an import's rollouts are listed. A trace may have joined a run that was there before. */
  async idsFrom({ path }: Source): Promise<string[]> {
    const own = (await this.all()).find(({ source }) => source.path === path)?.entries ?? [];
    const kin = new Kin(await this.entries());
    const listed = own.flatMap(({ fingerprint }) => {
      const same = kin.of(fingerprint);
      return same.find((entry) => holdTheSame(entry.fingerprint, fingerprint)) ?? same.slice(0, 1);
    });
    return [...new Set(listed.map(({ id }) => id))];
  }

  /** The import that each entry came from, by the entry's path. The workspace's own runs have none. */
  async sourcesByPath(): Promise<Map<string, Source>> {
    return new Map(
      (await this.all()).flatMap(({ source, entries }) => entries.map(({ path }) => [path, source] as const)),
    );
  }

  async entry(id: string): Promise<Entry | undefined> {
    return this.listed?.byId.get(id) ?? (await this.entries()).find((entry) => entry.id === id);
  }

  /** Whether an import is an earlier one again: the same zip, a folder that has moved, or the same files dropped anew. */
  private async replaces({ source, entries }: Imported, old: Imported): Promise<boolean> {
    const { path, unpacked } = old.source;
    if (unpacked && source.unpacked && basename(unpacked) === basename(source.unpacked)) return true;
    const isGone = !existsSync(unpacked ?? path);
    const isDropped = isInside(await realPlace(this.workspace.path('uploads')), path);
    if (old.entries.length === 0 || !(isGone || (isDropped && basename(path) === basename(source.path)))) return false;
    const [kin, names] = [new Kin(entries), new Set(entries.map(({ name }) => name))];
    return old.entries.every((entry) => {
      const same = kin.of(fingerprintOf(entry));
      if (!isGone)
        return same.some(
          ({ fingerprint: now }) => holdTheSame(entry.fingerprint, now) || isEarlier(entry.fingerprint, now),
        );
      // An import in the first format, whose files were gone before it could be read again, has only names.
      return same.length > 0 || ('former' in entry.fingerprint.holds && names.has(entry.name));
    });
  }

  private async all(): Promise<Imported[]> {
    const imports = [...(await this.imports.all()).values()];
    imports.sort((a, b) => a.source.imported_at.localeCompare(b.source.imported_at));
    const { examples } = this.options;
    return examples === undefined ? imports : [...imports, await (this.examples ??= this.readExamples(examples))];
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
      const key = keyOf(`${basename(path)} ${await stampOf(path).catch(() => '')}`);
      return (hashes[key] ??= before?.[key] ?? (await hashFile(path, signal)));
    });
    if (Object.keys(hashes).some((key) => !before?.[key])) await writeCached(file, JSON.stringify(hashes));
    return result;
  }
}
