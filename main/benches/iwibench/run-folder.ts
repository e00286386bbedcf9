// A folder for each episode, with the files of an IWIBench service session. docs/formats.md lists them.
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { DamageReading } from '../../analysis/damage/reading';
import { UserError } from '../../common/errors';
import { ifMissing, readBytes, writeAtomic, writeJson } from '../../common/files';
import { randomHex } from '../../common/hash';
import { reopenJournal } from '../../common/journal';
import { SoleJournal, TakenOver } from '../../common/sole-writer';
import type { OpenModel } from '../../model/open';
import type { RuntimeInfo } from '../../compute/runtime';
import {
  MAX_PATCH_BYTES,
  parsePatch,
  type Patch,
  patchRecord,
  type PatchRecord,
  type patchSize,
} from '../../patch/patch-file';
import { namesLoadedBy } from '../../script/loaded-names';
import { copyLoaded } from '../../script/loads';
import type { NdArray } from '../../tensor/array';
import { parseNpy, serializeNpy } from '../../tensor/npy';
import type { Workspace } from '../../harness/workspace/workspace';
import type { CalibratedTask } from './calibration';
import type { Completions, Episode } from './episode';
import type { Judgements } from './judge/claims';
import type { ItemResult, Metrics } from './scoring';
import type { TrajectoryEntry } from '../../episode/session';
import type { Counters } from '../../episode/tools/budget';

/** How a patch was made. Only an episode's is comparable with an agent's. */
export type RunMode = 'episode' | 'sandbox' | 'imported';

/** What produced a score. */
export interface Provenance extends RuntimeInfo {
  model_id: string;
  revision: string;
  patch_sha256: string;
  item_set: string;
  item_set_sha256: string;
  scorer_version: string;
  /** The semantic judge, if one read any answer: how many, and for how many its findings didn't count. */
  judge?: { model: string; url: string; api: string; rubric: string; judged: number; set_aside: number };
  /** The items are ours, also where the task's parameters are IWIBench's. */
  comparable_with_published?: false;
  intraweight: string;
  mode: RunMode;
  /** This workspace had been shown the task's private items before. */
  seen: boolean;
  /** The worker that answered, where there was one. The runtime is then its own. */
  worker?: string;
  grader_pid: number | null;
  graded_at: string;
}

/** A grade as the command and the library give it. */
export const gradeSummary = ({ reward, metrics, patch, counters, provenance, items }: Results, folder: string) => ({
  reward,
  metrics,
  patch,
  mode: provenance.mode,
  seen: provenance.seen,
  run_dir: folder,
  counters,
  provenance,
  items,
});

export interface Results {
  format: 'intraweight.results.v1';
  trace_id: string;
  run_type: string;
  reward: number;
  /** A result of release 0.1.0 has no `damage`, so read it with `recordedDamage`. */
  metrics: Metrics & { drift: number; damage?: DamageReading; patch_size: ReturnType<typeof patchSize> };
  counters: Counters;
  patch: PatchRecord;
  trajectory: Omit<TrajectoryEntry, 'request'>[];
  episode: Episode;
  base: Completions;
  edited: Completions;
  judgements?: Judgements;
  provenance: Provenance;
  items: ItemResult[];
}

export interface RunOrigin {
  trace_id: string;
  run_type: string;
}

const readStored = <T>(path: string): Promise<T | undefined> =>
  readFile(path, 'utf8').then((text) => JSON.parse(text) as T, ifMissing(undefined));

export const runId = z.string().regex(/^[0-9a-f]{48}$/);

const TRAJECTORY = 'trajectory.jsonl';

/** It writes nothing once another process has added a call or submitted. A patch and a result are written once. */
export class RunFolder {
  private readonly trajectory: SoleJournal;

  private constructor(
    readonly id: string,
    readonly path: string,
    readonly origin: RunOrigin,
    private wasSubmitted = false,
  ) {
    this.trajectory = new SoleJournal(this.trajectoryPath);
  }

  /** Starts a folder with the task's calibration, eligible or not. */
  static async create(workspace: Workspace, task: CalibratedTask, origin: RunOrigin): Promise<RunFolder> {
    const id = randomHex(48);
    const path = await workspace.writable('runs', id);
    const { episode, outputs, tokenization, calibration } = task;
    await writeJson(join(path, 'calibration.json'), { ...origin, episode, outputs, tokenization, calibration });
    await writeAtomic(join(path, TRAJECTORY), '');
    return new RunFolder(id, path, origin);
  }

  /** A folder that we wrote, and how far its session had come. Calls after the first `keep` are taken back. */
  static async reopen(workspace: Workspace, id: string, keep?: number) {
    const path = workspace.path('runs', id);
    const { trace_id, run_type, episode } = (await readStored<RunOrigin & { episode: Episode }>(
      join(path, 'calibration.json'),
    ))!;
    const record = await readStored<PatchRecord>(join(path, 'patch.json'));
    const calls = await reopenJournal<TrajectoryEntry>(join(path, TRAJECTORY), keep);
    const folder = new RunFolder(id, path, { trace_id, run_type }, record !== undefined);
    return { folder, episode, calls, record: record ? folder.here(record) : null };
  }

  get trajectoryPath(): string {
    return join(this.path, TRAJECTORY);
  }

  /** Whether the folder is still as this object last read or wrote it. */
  get isCurrent(): boolean {
    return this.trajectory.isCurrent && this.isSubmitted === this.wasSubmitted;
  }

  requireCurrent(): void {
    if (!this.isCurrent) throw new TakenOver(this.path);
  }

  get isSubmitted(): boolean {
    return existsSync(join(this.path, 'patch.json'));
  }

  async results(): Promise<Results | undefined> {
    const results = await readStored<Results>(join(this.path, 'results.json'));
    return results && { ...results, patch: this.here(results.patch) };
  }

  /** The submitted patch, if there is one. */
  async savedPatch({ checkpoint, identity }: OpenModel): Promise<Patch | undefined> {
    if (!this.isSubmitted) return undefined;
    const path = this.patchPath;
    return parsePatch(await readBytes(path, 'patch', MAX_PATCH_BYTES), path, { source: checkpoint, identity });
  }

  savedScript(): Promise<string | undefined> {
    return readFile(join(this.path, 'script.patch.py'), 'utf8').catch(ifMissing(undefined));
  }

  /** An array that a call gave a handle to. A write may have used it, so it is kept while the session can be restored. */
  async heldArray(handle: string): Promise<NdArray> {
    return parseNpy(await readFile(join(this.path, 'handles', `${handle}.npy`)), handle);
  }

  /** Once it returns, the call survives a crash. */
  async record(entry: TrajectoryEntry, arrays: ReadonlyMap<string, NdArray> = new Map()): Promise<void> {
    this.requireCurrent();
    for (const [handle, array] of arrays)
      await writeAtomic(join(this.path, 'handles', `${handle}.npy`), serializeNpy(array));
    await this.trajectory.add(entry);
  }

  /** `from` is where the files that it loads lie. */
  async saveScript(script: string, from?: string): Promise<void> {
    this.requireCurrent();
    const taken = [...namesLoadedBy(script)].find((name) =>
      /^(\.\/)?(trajectory|transcript|traces)\.jsonl$/i.test(name),
    );
    if (taken && from !== undefined)
      throw new UserError(
        `The script loads ${taken}, and a run keeps its own record under that name. Rename the file.`,
      );
    await copyLoaded(script, from, this.path);
    await writeAtomic(join(this.path, 'script.patch.py'), script);
  }

  async savePatch(patch: Patch, writes: number): Promise<PatchRecord> {
    const record = patchRecord(patch, this.patchPath, writes);
    this.requireCurrent();
    await writeAtomic(record.path, patch.bytes);
    await writeJson(join(this.path, 'patch.json'), record);
    this.wasSubmitted = true;
    await rm(join(this.path, 'handles'), { recursive: true, force: true });
    return record;
  }

  /** Gives the results that count, which are the first. `results.json` comes last, so a folder that has it is complete. */
  async saveResults(results: Results): Promise<Results> {
    const first = await this.results();
    if (first) return first;
    await writeJson(join(this.path, 'completions.json'), { base: results.base, edited: results.edited });
    await writeJson(join(this.path, 'results.json'), results);
    return results;
  }

  private get patchPath(): string {
    return join(this.path, 'patch.safetensors');
  }

  /** A stored record's path says where the folder was when it was written. */
  private here(record: PatchRecord): PatchRecord {
    return { ...record, path: this.patchPath };
  }
}
