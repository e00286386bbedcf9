// Lists the rollouts in whatever a user opens. docs/review.md says what that may be.
import { lstat, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, parse } from 'node:path';
import pLimit from 'p-limit';
import { codeOf, messageOf, UserError } from '../../common/errors';
import { known } from '../../common/fields';
import { explainFileError, realPlace, startOf } from '../../common/files';
import { formatCount } from '../../common/text';
import { pacer, type Work } from '../../common/work';
import { entriesOf, joinTraces } from './group';
import { distinct, hashFile } from './identity';
import { type Columns, looksLikeIndex } from './index-columns';
import { applyIndex, type Index, type IndexInfo, placeFacts, readIndex, readTable } from './index-file';
import { type Found, isZip, type Kind, recognise } from './recognise';
import type { Entry } from './rollout';
import { unzip } from './unzip';
import { foldersUnder } from './walk';

export { type Columns, INDEX_FIELDS, type IndexField } from './index-columns';
export type { IndexInfo } from './index-file';

const MAX_FILES = 500_000;
const MAX_PROBLEMS = 200;

export interface ScanOptions {
  /** Where a zip is unpacked. */
  unpackInto: string;
  /** The user's choice of an index's columns. */
  columns?: Columns;
}

export interface Scan {
  entries: Entry[];
  problems: string[];
  /** Files of pristine rows, which `audit --export` made. */
  bundles: string[];
  /** Files of labels, which are no rollouts. */
  labels: string[];
  index?: IndexInfo;
  /** The folder that a zip became. */
  unpacked?: string;
}

/** What has been found so far. */
class Scanner {
  readonly problems: string[] = [];
  private readonly entries: Entry[] = [];
  private readonly others: Found[] = [];
  private readonly indexes: Index[] = [];

  constructor(
    private readonly options: ScanOptions,
    private readonly work: Work,
  ) {}

  /** What goes wrong with one file is a problem, and the scan goes on. */
  private async attempt<T>(job: () => Promise<T[]>, problems = this.problems): Promise<T[]> {
    try {
      return await job();
    } catch (error) {
      this.work.signal?.throwIfAborted();
      if (!(error instanceof UserError) && !codeOf(error)) throw error;
      problems.push(messageOf(error));
      return [];
    }
  }

  private recognise(path: string, problems = this.problems): Promise<Found[]> {
    const { columns } = this.options;
    return this.attempt(() => recognise(path, { problems, columns, signal: this.work.signal }), problems);
  }

  private async readFolders(roots: Iterable<string>, within: string): Promise<void> {
    const { signal, onProgress } = this.work;
    const walk = { within, except: await realPlace(this.options.unpackInto), problems: this.problems, signal };
    const folders = new Map<string, string[]>();
    let [done, total] = [0, 0];
    for (const root of roots)
      for await (const files of foldersUnder(root, walk)) {
        if (folders.has(files[0]!)) continue;
        folders.set(files[0]!, files);
        onProgress?.({ label: 'Finding files', done: (total += files.length), unit: 'items' });
        if (total > MAX_FILES)
          throw new UserError(`${within} has over ${formatCount(MAX_FILES)} files. Open a folder inside it.`);
      }
    const [slots, breathe] = [pLimit(4), pacer(signal)];
    const read = async (files: string[]) => {
      const [found, problems]: [Found[][], string[]] = [[], []];
      for (const path of files) {
        await breathe();
        found.push(await this.recognise(path, problems));
        onProgress?.({ label: 'Reading rollouts', done: ++done, total, unit: 'items' });
      }
      const entries = await this.attempt(() => entriesOf(found.flat(), true, signal), problems);
      return {
        entries,
        problems,
        others: found.flat().filter(({ kind }) => ['bundle', 'table', 'zip', 'labels'].includes(kind)),
      };
    };
    for (const one of await Promise.all([...folders.values()].map((files) => slots(() => read(files))))) {
      for (const entry of one.entries) this.entries.push(entry);
      for (const problem of one.problems) this.problems.push(problem);
      for (const other of one.others) this.others.push(other);
    }
  }

  async readTree(root: string): Promise<void> {
    await this.readFolders([root], root);
    const { columns } = this.options;
    for (const { kind, path } of this.others) {
      if (kind === 'zip') this.problems.push(`${path} is a zip, which was not looked into. Import it by itself.`);
      if (kind !== 'table') continue;
      const table = await this.attempt(() => readTable(path, this.problems, columns));
      if (table.length > 0 && (looksLikeIndex(table, columns) || /index/i.test(basename(path))))
        this.indexes.push(
          await readIndex(path, table, { within: root, columns, problems: this.problems, signal: this.work.signal }),
        );
    }
  }

  private async readIndexFile(path: string): Promise<void> {
    const within = dirname(dirname(path));
    const table = await readTable(path, this.problems, this.options.columns);
    if (table.length === 0) return;
    const index = await readIndex(path, table, {
      within,
      problems: this.problems,
      columns: this.options.columns,
      signal: this.work.signal,
    });
    this.indexes.push(index);
    const folders = index.rows.flatMap(({ target }) =>
      target ? (target.isFolder ? target.path : dirname(target.path)) : [],
    );
    await this.readFolders(new Set(folders), within);
  }

  /** A patch and its record belong together, so either brings the other from beside it. */
  private async companionOf({ kind, path }: Found): Promise<Found[]> {
    const [wanted, ending] = kind === 'patch' ? ['patchRecord', '.json'] : ['patch', '.safetensors'];
    if (kind !== 'patch' && kind !== 'patchRecord' && kind !== 'results') return [];
    for (const stem of new Set([parse(path).name, 'patch'])) {
      const beside = join(dirname(path), stem + ending);
      if (!(await lstat(beside).catch(() => undefined))?.isFile()) continue;
      const found = (await this.recognise(beside)).find((one) => one.kind === wanted);
      if (!found) continue;
      // One that is named otherwise may be another patch's.
      if (kind !== 'patch' || stem === parse(path).name || found.patchHash === (await hashFile(path, this.work.signal)))
        return [found];
    }
    return [];
  }

  async readFile(path: string): Promise<void> {
    const found = await this.recognise(path);
    const [first] = found;
    if (
      first?.kind === 'table' ||
      (!first && this.problems.length === 0 && /\.(csv|tsv|jsonl)$/i.test(path) && (await stat(path)).size > 0)
    )
      return this.readIndexFile(path);
    if (first?.kind === 'bundle' || first?.kind === 'labels') this.others.push(first);
    const files = found.length === 1 ? [first!, ...(await this.companionOf(first!))] : found;
    for (const entry of await entriesOf(files, false, this.work.signal)) this.entries.push(entry);
  }

  async finish(path: string): Promise<Scan> {
    const { problems, indexes } = this;
    const listed = indexes.reduce((entries, index) => applyIndex(entries, index, problems), joinTraces(this.entries));
    const placed = listed.map((entry) => ({ ...entry, ...placeFacts(entry.path), ...known(entry) }));
    const entries = await distinct(placed, (patch) => hashFile(patch, this.work.signal));
    const pathsOf = (wanted: Kind): string[] => this.others.flatMap((one) => (one.kind === wanted ? one.path : []));
    const [bundles, labels] = [pathsOf('bundle'), pathsOf('labels')];
    if (entries.length + bundles.length + labels.length + problems.length === 0)
      problems.push(
        `${path} holds no rollout; expected run folders, Verifiers traces, patches or an index of rollouts.`,
      );
    const more = problems.length - MAX_PROBLEMS;
    return {
      entries,
      problems: more > 0 ? [...problems.slice(0, MAX_PROBLEMS), `${formatCount(more)} more are not shown.`] : problems,
      bundles,
      labels,
      ...(indexes[0] && { index: { columns: indexes[0].columns, mapping: indexes[0].mapping } }),
    };
  }
}

export async function scan(opened: string, options: ScanOptions, work: Work = {}): Promise<Scan> {
  const path = await realpath(opened).catch((error: unknown) =>
    Promise.reject(explainFileError(error, `read ${opened}`)),
  );
  const [scanner, stats] = [new Scanner(options, work), await stat(path)];
  let unpacked: string | undefined;
  if (stats.isDirectory()) await scanner.readTree(path);
  else if (!stats.isFile()) throw new UserError(`${opened} is neither a file nor a folder. Name one of those.`);
  else if (isZip(await startOf(path))) {
    const { folder, problems } = await unzip(path, await realPlace(options.unpackInto), work);
    for (const problem of problems) scanner.problems.push(problem);
    await scanner.readTree((unpacked = folder));
  } else await scanner.readFile(path);
  const found = await scanner.finish(opened);
  if (!unpacked) return found;
  // A zip of one folder's files has no folder to name its rollout.
  const entries = found.entries.map((entry) =>
    entry.path === unpacked ? { ...entry, name: parse(path).name } : entry,
  );
  return { ...found, entries, unpacked };
}
