import { existsSync } from 'node:fs';
import { Session, type TrajectoryEntry } from '../../episode/session';
import type { InferenceWork } from '../../infer/inference';
import type { PatchRecord } from '../../patch/patch-file';
import { type Bench, requireEligible } from './bench';
import type { CalibratedTask } from './calibration';
import type { Episode } from './episode';
import { KeyedCalls } from './idempotency';
import { type Results, RunFolder, type RunOrigin } from './run-folder';
import type { TaskKey } from './task';

/** An episode in progress: a session, its items and its run folder. */
export class OpenEpisode {
  readonly session: Session;
  readonly keyed: KeyedCalls;
  record: PatchRecord | null = null;
  private submitting: Promise<PatchRecord> | undefined;
  private grading: Promise<Results> | undefined;

  /** Work in the `background` waits for any that a person is waiting for. */
  constructor(
    readonly bench: Bench,
    readonly episode: Episode,
    readonly folder: RunFolder,
    private readonly background: boolean,
  ) {
    const { inference } = bench;
    this.session = new Session(
      bench.model,
      {
        generate: (patch, request, work) => inference.generate(patch, request, { ...work, background }),
        read: (name, patch, request, work) => inference.read(name, patch, request, { ...work, background }),
      },
      (entry, arrays) => folder.record(entry, arrays),
    );
    this.keyed = new KeyedCalls(this.session, folder);
  }

  /** An ineligible task is refused, and leaves a folder with its calibration. */
  static async start(
    bench: Bench,
    key: TaskKey,
    origin: RunOrigin,
    work: InferenceWork,
  ): Promise<{ opened: OpenEpisode; task: CalibratedTask }> {
    const task = await bench.calibrate(key, work);
    const folder = await RunFolder.create(bench.workspace, task, origin);
    requireEligible(task);
    return { opened: new OpenEpisode(bench, task.episode, folder, work.background ?? false), task };
  }

  /** An episode as its folder has it. Calls after the first `keep` are taken back, unless it was submitted. */
  static async reopen(
    bench: Bench,
    id: string,
    { background, keep }: { background: boolean; keep: number },
  ): Promise<OpenEpisode> {
    const isSubmitted = existsSync(bench.workspace.path('runs', id, 'patch.json'));
    const { folder, episode, calls, record } = await RunFolder.reopen(
      bench.workspace,
      id,
      isSubmitted ? undefined : keep,
    );
    const opened = new OpenEpisode(bench, episode, folder, background);
    await opened.restore(calls, record);
    return opened;
  }

  /** Takes up what its folder has recorded. */
  async restore(calls: readonly TrajectoryEntry[], record: PatchRecord | null): Promise<void> {
    // A submitted session's weights are its patch file.
    await this.session.restore(calls, record ? undefined : (handle) => this.folder.heldArray(handle));
    this.session.submitted = record !== null;
    this.record = record;
  }

  status() {
    const { counters, revision, submitted, trajectory, executionFailure } = this.session;
    return {
      session_id: this.folder.id,
      trace_id: this.folder.origin.trace_id,
      counters,
      patch: this.record,
      revision,
      submitted,
      trajectory,
      execution_failure: executionFailure,
    };
  }

  /** Repeatable. One that can't be saved leaves the episode open, as a restart would find it. */
  submit(): Promise<PatchRecord> {
    const job = async (): Promise<PatchRecord> => {
      try {
        return (this.record ??= await this.folder.savePatch(await this.session.submit(), this.session.revision));
      } catch (error) {
        this.session.submitted = this.folder.isSubmitted;
        throw error;
      }
    };
    return (this.submitting ??= job().finally(() => (this.submitting = undefined)));
  }

  /** Repeatable. A grade that failed or was cancelled can be tried again. */
  grade(work: InferenceWork = {}): Promise<Results> {
    const job = async (): Promise<Results> => {
      const record = await this.submit();
      const { counters, trajectory } = this.session;
      const earlier = await this.folder.results();
      return (
        earlier ??
        this.bench.grade(this.episode, { mode: 'episode', counters, trajectory }, this.folder, record, {
          ...work,
          background: this.background,
        })
      );
    };
    return (this.grading ??= job().finally(() => (this.grading = undefined)));
  }
}
