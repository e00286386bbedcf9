// A folder for each episode, with the files of an IWIBench service session. docs/formats.md lists them.
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { explainFileError, writeAtomic, writeJson } from '../../common/files';
import { randomHex } from '../../common/hash';
import type { RuntimeInfo } from '../../engine/runtime';
import { type Patch, patchRecord, type PatchRecord } from '../../patch/patch-file';
import { copyLoaded } from '../../patch/script/loads';
import type { Workspace } from '../../workspace/workspace';
import type { CalibratedTask } from './calibration';
import type { Completions, Episode } from './episode';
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
  intraweight: string;
  mode: RunMode;
  /** This workspace had been shown the task's private items before. */
  seen: boolean;
  grader_pid: number | null;
  graded_at: string;
}

export interface Results {
  format: 'intraweight.results.v1';
  trace_id: string;
  run_type: string;
  reward: number;
  metrics: Metrics;
  counters: Counters;
  patch: PatchRecord;
  trajectory: Omit<TrajectoryEntry, 'request'>[];
  episode: Episode;
  base: Completions;
  edited: Completions;
  provenance: Provenance;
  items: ItemResult[];
}

export interface RunOrigin {
  trace_id: string;
  run_type: string;
}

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

  async record(entry: TrajectoryEntry): Promise<void> {
    const path = join(this.path, 'trajectory.jsonl');
    await appendFile(path, `${JSON.stringify(entry)}\n`, { flush: true }).catch((error: unknown) =>
      Promise.reject(explainFileError(error, `write ${path}`)),
    );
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
    return record;
  }

  /** `results.json` comes last, so a folder that has it is complete. */
  async saveResults(results: Results): Promise<void> {
    await writeJson(join(this.path, 'completions.json'), { base: results.base, edited: results.edited });
    await writeJson(join(this.path, 'results.json'), results);
  }
}
