// An experiment's folder. All that it holds besides its record follows from its episodes' run folders.
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../../../common/errors';
import { explainFileError, ifMissing } from '../../../common/files';
import { jsonDigest } from '../../../common/hash';
import { changedSetting, requireSameSettings, type SaveRecord, withJobRecord } from '../../../harness/resumable/record';
import type { Workspace } from '../../../harness/workspace/workspace';
import { type ExperimentRecord, FILE, FORMAT, readExperiment, type Slot, type Wanted } from './record';
import { requireRuns } from './whereabouts';

/** An experiment outlasts an update of our scorer. Its judge, which follows the `+`, must stay.
 * The items' version is checked by family, in `requireSameItems`. */
const lasting = (settings: Wanted['settings']): Wanted['settings'] => ({
  ...settings,
  scorer: undefined,
  family_version: undefined,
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
    if (
      earlier &&
      other === nameWith(earlier.settings.scorer) &&
      !changedSetting(lasting(earlier.settings), lasting(settings))
    )
      name = other;
  }
  let next = 1;
  while (existsSync(join(pathOf(name, next), FILE))) next++;
  return pathOf(name, fresh ? next : next - 1);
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
  requireSameSettings(path, lasting(earlier.settings), lasting(settings));
  requireRuns(path, earlier, workspace, hasQueue);
  return earlier;
}

export class ExperimentFolder {
  private readonly opened = performance.now();

  private constructor(
    readonly path: string,
    private readonly record: ExperimentRecord,
    private readonly saveRecord: SaveRecord,
  ) {}

  /** Gives `job` the folder, which no other process can have meanwhile. The lock of one that crashed expires. */
  static with<T>(path: string, wanted: Wanted, job: (folder: ExperimentFolder) => Promise<T>): Promise<T> {
    const giveUp = { afterMs: 11_000, message: `Another run is using ${path}. Wait for it, or choose another --out.` };
    return withJobRecord(join(path, FILE), { path: join(path, '.lock'), staleMs: 10_000, giveUp }, async (save) => {
      const earlier = await earlierExperiment(path, wanted);
      const { hasQueue: _, ...chosen } = wanted;
      const record: ExperimentRecord = { format: FORMAT, seconds: 0, episodes: [], ...earlier, ...chosen };
      const folder = new ExperimentFolder(path, record, save);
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

  save(): Promise<void> {
    return this.saveRecord({ ...this.record, seconds: this.seconds });
  }
}
