// Calibrations, grades and episodes, done by workers and kept in this workspace.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readBytes } from '../../../common/files';
import { jsonDigest, randomHex } from '../../../common/hash';
import type { Work } from '../../../common/work';
import { TRANSCRIPT_FILE } from '../../../episode/editors/transcript';
import type { ModelIdentity } from '../../../model/checkpoint';
import { MAX_PATCH_BYTES } from '../../../patch/patch-file';
import type { PatchOnDisk } from '../../../infer/processes/grader-main';
import type { Episode } from '../episode';
import type { Results } from '../run-folder';
import type { TaskKey } from '../task';
import type { Answers, Calibrated, Workers } from '../workers';
import { hasSeen } from '../../../harness/workspace/seen';
import type { Workspace } from '../../../harness/workspace/workspace';
import type { Link } from '../../../harness/queue/link';
import { checkParcel, type Result, throwIfFailed } from '../../../harness/queue/result';
import type { Job } from './jobs';
import { pack, unpack } from './parcel';
import { Sender } from '../../../harness/queue/sender';
import { stampOf } from '../../../harness/queue/stamp';

export type EpisodeJob = Omit<Extract<Job, { kind: 'episode' }>, 'kind' | 'resumed'>;

const calibratedSchema = z.looseObject({
  outputs: z.record(z.string(), z.string()),
  by: z.looseObject({ worker: z.string() }),
});

export class Queued implements Workers {
  private readonly sender: Sender;

  constructor(
    link: Link,
    model: ModelIdentity,
    private readonly workspace: Workspace,
  ) {
    this.sender = new Sender(link, stampOf(model));
  }

  async known(key: TaskKey): Promise<Calibrated | undefined> {
    return (await this.workspace.read(calibratedSchema, ...this.placeOf(key)).catch(() => undefined)) as
      Calibrated | undefined;
  }

  async calibrate(key: TaskKey, { signal }: Work): Promise<Calibrated> {
    const known = await this.known(key);
    if (known) return known;
    const take = async (result: Result): Promise<Result> => {
      if (!result.failure) await this.workspace.write(result.value, ...this.placeOf(key));
      return result;
    };
    const result = await this.sender.send({
      id: `calibrate-${this.digestOf(key)}`,
      job: { kind: 'calibrate', key },
      take,
      signal,
    });
    throwIfFailed(result);
    return result.value as Calibrated;
  }

  async answer(episode: Episode, { path, sha256 }: PatchOnDisk, { signal, onProgress }: Work): Promise<Answers> {
    onProgress?.({ label: 'Waiting for a worker to grade it' });
    const result = await this.sender.send({
      id: `answer-${randomHex(32)}`,
      job: { kind: 'answer', episode, sha256 },
      input: async () => checkParcel('patch', await readBytes(path, 'patch', MAX_PATCH_BYTES)),
      take: (taken) => taken,
      signal,
    });
    throwIfFailed(result);
    return result.value as Answers;
  }

  /** Plays an episode into the run folder `run`, from wherever that has come to. */
  async play(job: EpisodeJob, run: string, { signal }: Work): Promise<void> {
    const folder = await this.workspace.writable('runs', run);
    const transcript = join(folder, TRANSCRIPT_FILE);
    const resumed = existsSync(transcript);
    const withSeen = (text: string): string => {
      const results = JSON.parse(text) as Results;
      results.provenance.seen ||= hasSeen(this.workspace, results.episode.id);
      return `${JSON.stringify(results, null, 2)}\n`;
    };
    const result = await this.sender.send({
      // The same after an interruption, so that a job which went on meanwhile is found again.
      id: `episode-${run}-${resumed ? statSync(transcript).size : 0}`,
      job: { kind: 'episode', ...job, resumed },
      input: resumed ? () => pack(folder) : undefined,
      async take(taken) {
        if (taken.bytes) await unpack(taken.bytes, folder, withSeen);
        return taken;
      },
      signal,
    });
    throwIfFailed(result);
  }

  private digestOf(key: TaskKey): string {
    return jsonDigest([this.sender.stamp, key]).slice(0, 32);
  }

  /** Apart from this machine's own answers, which another processor's may not equal. */
  private placeOf(key: TaskKey): string[] {
    return ['cache', 'calibrations', `${this.digestOf(key)}.json`];
  }
}
