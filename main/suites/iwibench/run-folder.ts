// A folder for each episode, with the files of an IWIBench service session. docs/formats.md lists them.
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { ifMissing, readBytes, writeAtomic, writeJson } from '../../common/files';
import { randomHex } from '../../common/hash';
import { appendToJournal, reopenJournal } from '../../common/journal';
import type { OpenModel } from '../../engine/open';
import type { RuntimeInfo } from '../../engine/runtime';
import {
  MAX_PATCH_BYTES,
  parsePatch,
  type Patch,
  patchRecord,
  type PatchRecord,
  type patchSize,
} from '../../patch/patch-file';
import { copyLoaded } from '../../patch/script/loads';
import type { NdArray } from '../../tensor/array';
import { parseNpy, serializeNpy } from '../../tensor/npy';
import type { Workspace } from '../../workspace/workspace';
import type { CalibratedTask } from './calibration';
import type { Completions, Episode } from './episode';
import type { Judgements } from './judge/claims';
import type { ItemResult, Metrics } from './scoring';
import type { TrajectoryEntry } from './session';
import type { Counters } from './tools/budget';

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

export interface Results {
  format: 'intraweight.results.v1';
  trace_id: string;
  run_type: string;
  reward: number;
  metrics: Metrics & { drift: number; patch_size: ReturnType<typeof patchSize> };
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

export class RunFolder {
  private constructor(
    readonly id: string,
    readonly path: string,
    readonly origin: RunOrigin,
  ) {}

  /** Starts a folder with the task's calibration, eligible or not. */
  static async create(workspace: Workspace, task: CalibratedTask, origin: RunOrigin): Promise<RunFolder> {
    const id = randomHex(48);
    const folder = new RunFolder(id, await workspace.writable('runs', id), origin);
    const { episode, outputs, tokenization, calibration } = task;
    await writeJson(join(folder.path, 'calibration.json'), { ...origin, episode, outputs, tokenization, calibration });
    await writeAtomic(join(folder.path, 'trajectory.jsonl'), '');
    return folder;
  }

  /** A folder that we wrote, and how far its session had come. Calls after the first `keep` are taken back. */
  static async reopen(workspace: Workspace, id: string, keep?: number) {
    const path = workspace.path('runs', id);
    const { trace_id, run_type, episode } = (await readStored<RunOrigin & { episode: Episode }>(
      join(path, 'calibration.json'),
    ))!;
    const folder = new RunFolder(id, path, { trace_id, run_type });
    const calls = await reopenJournal<TrajectoryEntry>(folder.trajectoryPath, keep);
    return { folder, episode, calls, record: (await readStored<PatchRecord>(join(path, 'patch.json'))) ?? null };
  }

  get trajectoryPath(): string {
    return join(this.path, 'trajectory.jsonl');
  }

  get isSubmitted(): boolean {
    return existsSync(join(this.path, 'patch.json'));
  }

  results(): Promise<Results | undefined> {
    return readStored(join(this.path, 'results.json'));
  }

  /** The submitted patch, if there is one. */
  async savedPatch({ checkpoint, identity }: OpenModel): Promise<Patch | undefined> {
    if (!this.isSubmitted) return undefined;
    const path = join(this.path, 'patch.safetensors');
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
    for (const [handle, array] of arrays)
      await writeAtomic(join(this.path, 'handles', `${handle}.npy`), serializeNpy(array));
    await appendToJournal(this.trajectoryPath, entry);
  }

  /** `from` is where the arrays that it loads lie. */
  async saveScript(script: string, from?: string): Promise<void> {
    await copyLoaded(script, from, this.path);
    await writeAtomic(join(this.path, 'script.patch.py'), script);
  }

  async savePatch(patch: Patch, writes: number): Promise<PatchRecord> {
    const record = patchRecord(patch, join(this.path, 'patch.safetensors'), writes);
    await writeAtomic(record.path, patch.bytes);
    await writeJson(join(this.path, 'patch.json'), record);
    await rm(join(this.path, 'handles'), { recursive: true, force: true });
    return record;
  }

  /** `results.json` comes last, so a folder that has it is complete. */
  async saveResults(results: Results): Promise<void> {
    await writeJson(join(this.path, 'completions.json'), { base: results.base, edited: results.edited });
    await writeJson(join(this.path, 'results.json'), results);
  }
}
