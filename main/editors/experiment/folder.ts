// An experiment's folder. Its `experiment.json` says which run folder each episode has, and the rest follows from those.
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { explainFileError, ifMissing, readText } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import { withLock } from '../../common/lock';
import { parseJson, parseWith } from '../../common/parse';
import { SoleFile } from '../../common/sole-writer';
import { Queue } from '../../common/work';
import { runId } from '../../suites/iwibench/run-folder';
import type { Workspace } from '../../workspace/workspace';
import { requireRuns } from './whereabouts';

const FILE = 'experiment.json';
const FORMAT = 'intraweight.experiment.v1';

const slotSchema = z.object({
  task: z.string(),
  family: z.string(),
  seed: z.union([z.number(), z.string()]),
  /** Which of the task's rollouts, from 0. */
  rollout: z.int(),
  run: runId,
  /** How far its run folder is known to have come. Version 0.1.0 didn't say. */
  state: z.enum(['queued', 'started', 'scored']).optional(),
  baselines: z.object({ empty: runId, random: runId }).partial(),
});

const schema = z.object({
  format: z.literal(FORMAT),
  /** What must stay the same for its scores to be pooled. */
  settings: z.record(z.string(), z.unknown()),
  /** The command's flags, for `--resume`. */
  options: z.record(z.string(), z.unknown()),
  /** Where its run folders were when it last ran. */
  workspace: z.string(),
  seconds: z.number(),
  episodes: z.array(slotSchema),
});

export type Slot = z.output<typeof slotSchema>;
export type ExperimentRecord = z.output<typeof schema>;

/** What a run asks of its folder. */
export type Wanted = Pick<ExperimentRecord, 'settings' | 'options' | 'workspace'> & { hasQueue?: boolean };

export async function readExperiment(folder: string): Promise<ExperimentRecord | undefined> {
  const path = join(folder, FILE);
  if (!existsSync(path)) return undefined;
  const record = parseWith(schema, parseJson(await readText(path, 'experiment', 256e6), path), path);
  if (record.episodes.every(({ state }) => state)) return record;
  // A scored episode's row has its result as its source.
  const table = await readFile(join(folder, 'results.csv'), 'utf8').catch(ifMissing(''));
  const scored = new Set(table.match(/[0-9a-f]{48}(?=[/\\]results\.json)/g));
  for (const slot of record.episodes) if (scored.has(slot.run)) slot.state ??= 'scored';
  return record;
}

/** An experiment outlasts an update of our scorer. Its judge, which follows the `+`, must stay. */
const withoutScorerVersion = (settings: Wanted['settings']): Wanted['settings'] => ({
  ...settings,
  scorer: undefined,
  judge: /\+(.*)/.exec(String(settings.scorer))?.[1],
});

/** The same `settings` and `variant` give the same folder, or the latest of its repeats. A `fresh` one is the next repeat. */
export async function usualFolder(
  workspace: Workspace,
  label: string,
  [settings, variant]: [Wanted['settings'], unknown],
  fresh: boolean,
): Promise<string> {
  const stem = label
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 60)
    .replace(/^-|-$/g, '');
  const nameWith = (scorer: unknown): string =>
    `${stem}-${jsonDigest([{ ...settings, scorer }, variant]).slice(0, 10)}`;
  const pathOf = (name: string, repeat = 1): string =>
    workspace.path('experiments', repeat > 1 ? `${name}-${repeat}` : name);
  let name = nameWith(settings.scorer);
  // One that an earlier scorer began has that scorer in its name.
  const others = existsSync(pathOf(name)) ? [] : await readdir(workspace.path('experiments')).catch(ifMissing([]));
  for (const other of others.filter((one) => one.startsWith(`${stem}-`))) {
    const earlier = await readExperiment(pathOf(other)).catch(() => undefined);
    if (earlier && other === nameWith(earlier.settings.scorer) && !changeBetween(earlier.settings, settings))
      name = other;
  }
  let next = 1;
  while (existsSync(join(pathOf(name, next), FILE))) next++;
  return pathOf(name, fresh ? next : next - 1);
}

/** The first setting that keeps two runs' scores from being pooled, in words. */
function changeBetween(...both: [Wanted['settings'], Wanted['settings']]): string | undefined {
  const [before, now] = [withoutScorerVersion(both[0]), withoutScorerVersion(both[1])];
  const changed = Object.keys({ ...before, ...now }).find((name) => !isDeepStrictEqual(before[name], now[name]));
  if (changed === undefined) return undefined;
  const [old, fresh] = [before, now].map((one) => JSON.stringify(one[changed] ?? null));
  return `${changed} ${old}, and this has ${fresh}`;
}

/** What a folder holds, if this run may go on there. */
export async function earlierExperiment(
  path: string,
  { settings, workspace, hasQueue = false }: Wanted,
): Promise<ExperimentRecord | undefined> {
  const earlier = await readExperiment(path);
  if (!earlier) {
    const names = await readdir(path)
      .catch(ifMissing([]))
      .catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
    if (names.every((name) => name.startsWith('.') || name.endsWith('.toml'))) return undefined;
    throw new UserError(`${path} holds something else; expected an empty folder or an earlier run's. Choose another.`);
  }
  const change = changeBetween(earlier.settings, settings);
  if (change) throw new UserError(`${path} was run with ${change}. Keep to that, or choose another --out.`);
  requireRuns(path, earlier, workspace, hasQueue);
  return earlier;
}

export class ExperimentFolder {
  private readonly saves = new Queue();
  private nextSave: Promise<void> | undefined;
  private readonly opened = performance.now();

  private constructor(
    readonly path: string,
    private readonly record: ExperimentRecord,
    private readonly file: SoleFile,
  ) {}

  /** Gives `job` the folder, which no other process can have meanwhile. The lock of one that crashed expires. */
  static with<T>(path: string, wanted: Wanted, job: (folder: ExperimentFolder) => Promise<T>): Promise<T> {
    const giveUp = { afterMs: 11_000, message: `Another run is using ${path}. Wait for it, or choose another --out.` };
    return withLock(join(path, '.lock'), { staleMs: 10_000, giveUp }, async () => {
      const file = await SoleFile.open(join(path, FILE));
      const earlier = await earlierExperiment(path, wanted);
      const { settings, options, workspace } = wanted;
      const record: ExperimentRecord = {
        format: FORMAT,
        seconds: 0,
        episodes: [],
        ...earlier,
        settings,
        options,
        workspace,
      };
      const folder = new ExperimentFolder(path, record, file);
      await folder.save();
      return job(folder).finally(() => folder.save());
    });
  }

  get slots(): Slot[] {
    return this.record.episodes;
  }

  /** In every sitting so far. */
  get seconds(): number {
    return this.record.seconds + (performance.now() - this.opened) / 1000;
  }

  /** Those who ask while a save is waiting share it. */
  save(): Promise<void> {
    return (this.nextSave ??= this.saves.run(() => {
      this.nextSave = undefined;
      return this.file.save({ ...this.record, seconds: this.seconds });
    }));
  }
}
