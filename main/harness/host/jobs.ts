// The page's long jobs. They belong to the host and are recorded in the workspace, so they outlast a reload of the
// page, a change of model and a restart.
import { existsSync } from 'node:fs';
import { sep } from 'node:path';
import pLimit from 'p-limit';
import { messageOf, UserError } from '../../common/errors';
import { jsonDigest, randomHex } from '../../common/hash';
import { oncePer } from '../../common/once';
import { parseWith } from '../../common/parse';
import { SoleFile, TakenOver } from '../../common/sole-writer';
import type { Progress } from '../../common/work';
import { storedPath, wholePath } from '../workspace/stored-paths';
import type { Host } from './host';
import type { JobKind } from './job-kind';
import { type FoundJob, type JobRecord, JobRecords, reopenPaths, storedInput, wholeInput } from './job-records';
import type { LoadedModel } from './loaded-model';

/** A job that was at work at so many deaths of a host may be their cause. */
const MAX_DEATHS = 3;
/** Beyond so many jobs that have ended, the oldest are forgotten. */
const MAX_ENDED = 30;
const LOOK_MS = 1000;

/** A job as the page sees it. */
export interface ListedJob<Input = unknown, Result = unknown, Partial = unknown> extends Pick<
  JobRecord,
  'kind' | 'subject' | 'title' | 'model' | 'started_at' | 'revision' | 'error'
> {
  id: string;
  /** A job is `waiting` until its model is open, and `elsewhere` while another host runs it. */
  state: 'running' | 'waiting' | 'elsewhere' | 'done' | 'failed' | 'cancelled';
  progress?: Progress;
  input?: Input;
  partial?: Partial;
  result?: Result;
}

interface Running {
  controller: AbortController;
  progress: Progress;
  ended?: Promise<void>;
}

const isUnfinished = ({ record, isCancelled }: FoundJob): boolean => !record.end && !isCancelled;

const isOn = ({ model }: JobRecord, loaded: LoadedModel | undefined): loaded is LoadedModel =>
  model.model_id === loaded?.model.identity.model_id && model.revision === loaded.model.identity.revision;

export class HostJobs {
  private readonly kinds = new Map<string, JobKind>();
  private readonly records: JobRecords;
  private readonly running = new Map<string, Running>();
  /** Jobs whose failure could not be recorded, as on a full disk. This host does not try them again. */
  private readonly unrecorded = new Map<string, string>();
  private readonly turns = pLimit(1);
  private readonly closing = new AbortController();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly host: Host) {
    this.records = new JobRecords(host.workspace);
    host.closers.push(() => this.close());
  }

  /** From here on, it takes up any unfinished job of these kinds whose model is open. */
  watch(kinds: Record<string, JobKind>): void {
    for (const [name, kind] of Object.entries(kinds)) this.kinds.set(name, kind);
    this.timer ??= setInterval(() => void this.turns(() => this.look()).catch(() => undefined), LOOK_MS).unref();
  }

  /** Gives the job's id once it is recorded. If the same job is already unfinished, that one is the answer. */
  async start(name: string, kind: JobKind, subject: string, given: unknown): Promise<string> {
    const { host } = this;
    const loaded = await host.loaded();
    const title = await kind.title(given, { host, loaded });
    const { input, opened } = await storedInput(host, given, kind.pathFields);
    const { identity, checkpoint } = loaded.model;
    this.kinds.set(name, kind);
    return this.turns(async () => {
      const found = await this.look();
      const same = found.find(
        (job) =>
          isUnfinished(job) &&
          isOn(job.record, loaded) &&
          jsonDigest([job.record.kind, job.record.subject, job.record.input]) === jsonDigest([name, subject, input]),
      );
      if (same) return same.id;
      for (const { id } of found.filter((job) => !isUnfinished(job)).slice(MAX_ENDED)) await this.records.remove(id);
      const id = randomHex(16);
      await host.workspace.writable();
      const release = await this.records.claim(id);
      const record: JobRecord = {
        format: 'intraweight.job.v1',
        kind: name,
        subject,
        title,
        model: { ...identity, folder: storedPath(host.workspace, checkpoint.folder) },
        started_at: new Date().toISOString(),
        revision: 0,
        open_attempts: 0,
        input,
        opened,
      };
      await this.begin(id, record, loaded, release);
      return id;
    });
  }

  /** Newest first. `known` has the revisions that the caller holds, and what it holds is left out. */
  list(known: Record<string, number> = {}): Promise<ListedJob[]> {
    const { workspace } = this.host;
    return this.turns(async () => {
      // One that ends while the records are read must not seem to be another host's.
      const before = new Map(this.running);
      return (await this.look()).map(({ id, record, isCancelled, isHeld }) => {
        const { kind, subject, title, model, started_at, revision, end, error, partial, result } = record;
        const running = this.running.get(id) ?? before.get(id);
        const unfinished = running ? 'running' : isHeld ? 'elsewhere' : 'waiting';
        return {
          id,
          kind,
          subject,
          title,
          model: { ...model, folder: wholePath(workspace, model.folder) },
          started_at,
          revision,
          state: end ?? (isCancelled ? 'cancelled' : unfinished),
          progress: running?.progress,
          error,
          ...(known[id] !== revision && { input: wholeInput(workspace, record), partial, result }),
        };
      });
    });
  }

  /** Settles once this host has stopped working on it. Another host stops within a second. */
  async cancel(id: string): Promise<void> {
    const running = this.running.get(id);
    if (!existsSync(this.records.path(id, 'json'))) return;
    await this.records.markCancelled(id).finally(() => running?.controller.abort());
    await running?.ended;
  }

  /** Takes a job off the list, after cancelling it if need be. What it made stays. */
  async forget(id: string): Promise<void> {
    await this.cancel(id);
    await this.turns(() => this.records.remove(id));
  }

  /** Puts down every job, for the next host to take up. */
  async close(): Promise<void> {
    clearInterval(this.timer);
    this.closing.abort();
    await this.turns(() => Promise.all([...this.running.values()].map(({ ended }) => ended)));
  }

  /** Reads the records, stops the jobs that were cancelled elsewhere, and takes up those that nobody has. */
  private async look(): Promise<FoundJob[]> {
    const found = (await this.records.list()).filter(({ record }) => this.kinds.has(record.kind));
    for (const [id, { controller }] of this.running)
      if (found.find((job) => job.id === id)?.isCancelled ?? true) controller.abort();
    for (const job of found) {
      const error = this.unrecorded.get(job.id);
      if (error !== undefined) job.record = { ...job.record, end: 'failed', error };
      if (isUnfinished(job) && !job.isHeld && !this.running.has(job.id)) await this.takeUp(job);
    }
    return found;
  }

  private async takeUp({ id, record }: FoundJob): Promise<void> {
    const { current, guest } = this.host;
    // A host that an MCP client started is there for that client alone.
    if (guest || this.closing.signal.aborted || !isOn(record, current)) return;
    const release = await this.records.claim(id).catch(() => undefined);
    if (!release) return;
    // Another host may have finished it just before the claim.
    const latest = await this.records.read(id);
    if (!latest || latest.end || existsSync(this.records.path(id, 'cancelled'))) return release();
    await this.begin(id, latest, current, release).catch((error: unknown) => this.unrecorded.set(id, messageOf(error)));
  }

  /** Settles once the attempt is on the disk, which it must be before the job can kill the host. */
  private async begin(id: string, record: JobRecord, loaded: LoadedModel, release: () => Promise<void>): Promise<void> {
    const attempts = record.open_attempts;
    let file: SoleFile | undefined;
    const writes = pLimit(1);
    const save = (changes: Partial<JobRecord>): Promise<void> =>
      writes(async () => {
        record = { ...record, ...changes, revision: record.revision + 1 };
        await (file ??= await SoleFile.open(this.records.path(id, 'json'))).save(record);
      });
    await save({ open_attempts: attempts + 1 }).catch((error: unknown) => release().then(() => Promise.reject(error)));

    const running: Running = { controller: new AbortController(), progress: { label: 'Starting' } };
    this.running.set(id, running);
    running.ended = this.attempt(id, record, loaded, running, save)
      .then((outcome) => save({ ...outcome, open_attempts: attempts }))
      .catch((error: unknown) => error instanceof TakenOver || this.unrecorded.set(id, messageOf(error)))
      .then(release)
      .finally(() => this.running.delete(id));
  }

  /** Runs the job until it ends or has to stop. A job that had to stop has no outcome. */
  private async attempt(
    id: string,
    record: JobRecord,
    loaded: LoadedModel,
    running: Running,
    save: (changes: Partial<JobRecord>) => Promise<void>,
  ): Promise<Partial<JobRecord>> {
    const { host } = this;
    const kind = this.kinds.get(record.kind)!;
    const signal = AbortSignal.any([running.controller.signal, loaded.closed.signal, this.closing.signal]);
    try {
      if (record.open_attempts > MAX_DEATHS)
        throw new UserError(
          `The host died ${MAX_DEATHS} times while this job was at work, so it was not taken up again. It may need more memory than there is.`,
        );
      await reopenPaths(host, record);
      const result = await kind.run(parseWith(kind.schema, wholeInput(host.workspace, record), 'The job'), {
        host,
        loaded,
        signal,
        onProgress: (progress) => (running.progress = progress),
        partial: record.partial,
        keep: (partial) => save({ partial }),
        cancel: async () => {
          await this.records.markCancelled(id);
          running.controller.abort();
          throw signal.reason;
        },
      });
      return { end: 'done', result };
    } catch (error) {
      if (signal.aborted) return {};
      if (!(error instanceof UserError)) console.error(error);
      return { end: 'failed', error: messageOf(error).replaceAll(host.workspace.root + sep, '') };
    }
  }
}

export const jobsOf = oncePer((host: Host) => new HostJobs(host));
