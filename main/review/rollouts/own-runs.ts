// The workspace's own runs as entries. Only a folder whose files have changed is read again.
import { readdirSync, statSync } from 'node:fs';
import { readdir, readFile, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { UserError } from '../../common/errors';
import { ifMissing, realPlace, writeCached } from '../../common/files';
import { sha256 } from '../../common/hash';
import { isRecord, tryJson } from '../../common/parse';
import { pacer, type Work } from '../../common/work';
import type { Workspace } from '../../harness/workspace/workspace';
import { fromStored, type Move, movedEntry, toStored } from './places';
import type { Entry } from './rollout';
import { scan } from './scan';

const FORMAT = 'intraweight.runs.v2';
const CACHE = ['cache', 'runs.json'];

type Runs = Record<string, { stamp: string; entries: Entry[] }>;

const moved = (runs: Runs, move: Move): Runs =>
  Object.fromEntries(
    Object.entries(runs).map(([name, { stamp, entries }]) => [
      name,
      { stamp, entries: entries.map((entry) => movedEntry(entry, move)) },
    ]),
  );

/** Nothing for what is no folder, or is being changed at this moment. */
function stampOf(folder: string): string | undefined {
  try {
    const files = readdirSync(folder).filter((name) => !name.startsWith('.'));
    const stamps = files.map((name) => {
      const stats = statSync(join(folder, name), { throwIfNoEntry: false });
      return [name, stats?.size, stats?.mtimeMs, stats?.ctimeMs];
    });
    return sha256(JSON.stringify(stamps)).slice(0, 16);
  } catch {
    return undefined;
  }
}

export class OwnRuns {
  private runs: Runs | undefined;
  private listed: Entry[] | undefined;

  constructor(private readonly workspace: Workspace) {}

  /** The same list as last time, if nothing has changed. One call at a time. */
  async entries({ signal, onProgress }: Work): Promise<Entry[]> {
    const root = await realpath(this.workspace.path('runs')).catch(ifMissing(undefined));
    const before = (this.runs ??= await this.cached());
    const [runs, breathe]: [Runs, () => Promise<void>] = [{}, pacer(signal)];
    const changed: [string, string][] = [];
    const names = root ? (await readdir(root)).toSorted() : [];
    for (const name of names) {
      const stamp = stampOf(join(root!, name));
      if (stamp && before[name]?.stamp === stamp) runs[name] = before[name];
      else if (stamp) changed.push([name, stamp]);
      await breathe();
    }
    const isSame = changed.length === 0 && Object.keys(runs).length === Object.keys(before).length;
    if (isSame && this.listed) return this.listed;

    const [slots, options] = [pLimit(4), { unpackInto: this.workspace.path('review') }];
    let done = 0;
    const read = async ([name, stamp]: [string, string]): Promise<void> => {
      signal?.throwIfAborted();
      try {
        // Also into `before`, so that a cancelled call's work is kept.
        before[name] = runs[name] = { stamp, entries: (await scan(join(root!, name), options, { signal })).entries };
        this.listed = undefined;
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
      onProgress?.({ label: "Reading the workspace's runs", done: ++done, total: changed.length, unit: 'items' });
    };
    await Promise.all(changed.map((one) => slots(() => read(one))));
    this.runs = runs;
    if (!isSame) {
      const stored = moved(runs, toStored(await realPlace(this.workspace.root)));
      await writeCached(this.workspace.path(...CACHE), JSON.stringify({ format: FORMAT, runs: stored }));
    }
    return (this.listed = names.flatMap((name) => runs[name]?.entries ?? []));
  }

  private async cached(): Promise<Runs> {
    const stored = tryJson(await readFile(this.workspace.path(...CACHE), 'utf8').catch(() => ''));
    if (!isRecord(stored) || stored.format !== FORMAT || !isRecord(stored.runs)) return {};
    return moved(stored.runs as Runs, fromStored(await realPlace(this.workspace.root)));
  }
}
