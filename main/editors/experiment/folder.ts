// An experiment's folder. Its `experiment.json` says which run folder each episode has, and the rest follows from those.
import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { codeOf, UserError } from '../../common/errors';
import { explainFileError, ifMissing, readText, writeJson } from '../../common/files';
import { jsonDigest } from '../../common/hash';
import { parseJson, parseWith } from '../../common/parse';
import { Queue } from '../../common/work';
import { runId } from '../../suites/iwibench/run-folder';
import type { Workspace } from '../../workspace/workspace';

const FILE = 'experiment.json';
const FORMAT = 'intraweight.experiment.v1';

const slotSchema = z.object({
  task: z.string(),
  family: z.string(),
  seed: z.union([z.number(), z.string()]),
  /** Which of the task's rollouts, from 0. */
  rollout: z.int(),
  run: runId,
  baselines: z.object({ empty: runId, random: runId }).partial(),
});

const schema = z.object({
  format: z.literal(FORMAT),
  /** What must stay the same for its scores to be pooled. */
  settings: z.record(z.string(), z.unknown()),
  /** The command's flags, for `--resume`. */
  options: z.record(z.string(), z.unknown()),
  /** Where its run folders are. */
  workspace: z.string(),
  seconds: z.number(),
  episodes: z.array(slotSchema),
});

export type Slot = z.output<typeof slotSchema>;
export type ExperimentRecord = z.output<typeof schema>;

export async function readExperiment(folder: string): Promise<ExperimentRecord | undefined> {
  const path = join(folder, FILE);
  return existsSync(path)
    ? parseWith(schema, parseJson(await readText(path, 'experiment', 256e6), path), path)
    : undefined;
}

/** The same `identity` gives the same folder, or the latest of its repeats. A `fresh` one is the next repeat. */
export function usualFolder(workspace: Workspace, label: string, identity: unknown, fresh: boolean): string {
  const name = `${label
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 60)
    .replace(/^-|-$/g, '')}-${jsonDigest(identity).slice(0, 10)}`;
  const pathOf = (repeat: number): string => workspace.path('experiments', repeat > 1 ? `${name}-${repeat}` : name);
  let next = 1;
  while (existsSync(join(pathOf(next), FILE))) next++;
  return pathOf(fresh ? next : next - 1);
}

/** What a folder holds, if these settings may go on there. */
export async function earlierExperiment(
  path: string,
  { settings, workspace }: Pick<ExperimentRecord, 'settings' | 'workspace'>,
): Promise<ExperimentRecord | undefined> {
  const earlier = await readExperiment(path);
  if (!earlier) {
    const names = await readdir(path)
      .catch(ifMissing([]))
      .catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
    if (names.every((name) => name.startsWith('.') || name.endsWith('.toml'))) return undefined;
    throw new UserError(`${path} holds something else; expected an empty folder or an earlier run's. Choose another.`);
  }
  const [before, now] = [
    { ...earlier.settings, workspace: earlier.workspace },
    { ...settings, workspace },
  ] as Record<string, unknown>[];
  const changed = Object.keys({ ...before, ...now }).find((name) => !isDeepStrictEqual(before![name], now![name]));
  if (changed === undefined) return earlier;
  const [old, fresh] = [before!, now!].map((one) => JSON.stringify(one[changed] ?? null));
  throw new UserError(
    `${path} was run with ${changed} ${old}, and this has ${fresh}. Keep to that, or choose another --out.`,
  );
}

export class ExperimentFolder {
  private readonly saves = new Queue();
  private nextSave: Promise<void> | undefined;
  private readonly opened = performance.now();

  private constructor(
    readonly path: string,
    private readonly record: ExperimentRecord,
  ) {}

  /** Gives `job` the folder, which no other process can have meanwhile. The lock of one that crashed expires. */
  static async with<T>(
    path: string,
    wanted: Pick<ExperimentRecord, 'settings' | 'options' | 'workspace'>,
    job: (folder: ExperimentFolder) => Promise<T>,
  ): Promise<T> {
    const { lock } = await import('proper-lockfile');
    const release = await mkdir(path, { recursive: true })
      .then(() =>
        lock(path, {
          lockfilePath: join(path, '.lock'),
          stale: 10_000,
          retries: { retries: 22, factor: 1, minTimeout: 500 },
          onCompromised: () => undefined,
        }),
      )
      .catch((error: unknown) => {
        if (codeOf(error) !== 'ELOCKED') throw explainFileError(error, `write in ${path}`);
        throw new UserError(`Another run is using ${path}. Wait for it, or choose another --out.`);
      });
    try {
      const earlier = await earlierExperiment(path, wanted);
      const folder = new ExperimentFolder(path, { format: FORMAT, seconds: 0, episodes: [], ...earlier, ...wanted });
      await folder.save();
      return await job(folder).finally(() => folder.save());
    } finally {
      await release().catch(() => undefined);
    }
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
      return writeJson(join(this.path, FILE), { ...this.record, seconds: this.seconds });
    }));
  }
}
