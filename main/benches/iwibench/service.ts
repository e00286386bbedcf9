// The episodes behind IWIBench's routes. Each one's run folder is its whole state, and memory only holds those in use.
// Hosts that share a workspace take turns at a session, and each reads it again if another has changed it.
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { z } from 'zod';
import { DiskFull, ExecutionError, UserError } from '../../common/errors';
import { takeLock, withLock } from '../../common/lock';
import { parseWith } from '../../common/parse';
import { TakenOver } from '../../common/sole-writer';
import { formatNumber, quote } from '../../common/text';
import { withoutNulls } from '../../patch/expression';
import type { Workspace } from '../../harness/workspace/workspace';
import { type Bench, requireEligible } from './bench';
import { type Briefing, briefingOf } from '../../episode/briefing';
import { keyOfRequest, type TaskRow } from './catalogue/rows';
import { openOnce } from './idempotency';
import { OpenEpisode } from './open-episode';
import { type Results, RunFolder, runId } from './run-folder';
import { NotRecorded } from '../../episode/session';
import { Budget, type Counters } from '../../episode/tools/budget';

export const DEFAULT_SESSION_HOURS = 24;

/** Beyond so many, the sessions that have been idle longest leave memory. */
const MAX_HELD = 64;

/** Marks a run folder as a session of the service. No other can be reached through its routes. */
const MARKER = 'session.json';

const openSchema = z.object({
  family: z.string(),
  model_id: z.string(),
  /** One with more than 53 bits arrives as digits. */
  seed: z
    .union([z.int().nonnegative(), z.string().regex(/^\d{16,20}$/)], 'expected a whole number, 0 or more')
    .transform((seed) => (Number.isSafeInteger(Number(seed)) ? Number(seed) : seed))
    .optional(),
  split: z.literal('development').default('development'),
  trace_id: z.string().max(1000).default(''),
  run_type: z.string().max(100).default('prime'),
  variant_index: z.int().optional(),
  catalog_version: z.string().optional(),
});

const BUSY = {
  afterMs: 600_000,
  message: 'Another host has been at work on this session for ten minutes, so the call changed nothing. Repeat it.',
};

/** It names no path, since the editor reads it. */
const takenBack = (cause: unknown): Error =>
  cause instanceof DiskFull
    ? new DiskFull("The host's disk is full, so the call changed nothing. Free some space, and repeat it.", { cause })
    : new ExecutionError(
        `${cause instanceof TakenOver ? 'Another host changed the session meanwhile' : 'The call could not be recorded'}, so this call changed nothing. Repeat it.`,
        { cause },
      );

/** A host's turn at a session. It lasts while any of the host's requests uses the session. */
interface Turn {
  opened: Promise<OpenEpisode>;
  users: number;
  end(): Promise<void>;
}

export class Service {
  /** Each session's latest turn, least recently used first. */
  private readonly held = new Map<string, Turn>();

  /** `bench` gives that of the open model. A session expires after `hours` without a tool call. `rows` are those of other catalogues. */
  constructor(
    private readonly workspace: Workspace,
    private readonly bench: () => Promise<Bench>,
    private readonly hours = DEFAULT_SESSION_HOURS,
    private readonly rows: readonly TaskRow[] = [],
  ) {}

  /** A repeat with the same `idempotencyKey` opens nothing, and gets the first reply. */
  async open(body: unknown, idempotencyKey?: string): Promise<Briefing & { session_id: string; counters: Counters }> {
    const request = parseWith(openSchema, withoutNulls(body), 'The session request');
    const bench = await this.bench();
    const { model_id: ours } = bench.model.identity;
    if (request.model_id !== ours) {
      throw new UserError(
        `The request is for ${quote(request.model_id)}; this host has ${ours}. Start one with --model ${quote(request.model_id)}.`,
      );
    }
    const { trace_id, run_type } = request;
    const key = keyOfRequest(request, bench.model.identity, this.rows);
    const task = await bench.calibrate(key, { background: true });
    const create = async (): Promise<string> => {
      const { id } = await RunFolder.create(this.workspace, task, { trace_id, run_type });
      requireEligible(task);
      await this.workspace.write({ opened_at: new Date().toISOString() }, 'runs', id, MARKER);
      return id;
    };
    const session_id = await (idempotencyKey === undefined
      ? create()
      : openOnce(this.workspace, idempotencyKey, request, create));
    const { token_ids, ...briefing } = briefingOf(bench.model, task);
    return { session_id, ...briefing, counters: new Budget().counters, token_ids };
  }

  /** Runs `job` on a session, as its folder has it. */
  async with<T>(id: string, job: (opened: OpenEpisode) => T | Promise<T>): Promise<T> {
    const bench = await this.bench();
    const last = this.held.get(id);
    const turn = last && last.users > 0 ? last : this.nextTurn(id, bench, last);
    this.held.delete(id);
    this.held.set(id, turn);
    turn.users++;
    const forget = (): void => void (this.held.get(id) === turn && this.held.delete(id));
    let usable = false;
    try {
      const opened = await turn.opened;
      await this.check(opened);
      usable = true;
      return await job(opened);
    } catch (error) {
      if (!(error instanceof NotRecorded || error instanceof TakenOver)) throw error;
      // The next call starts from the folder, which has every call that was answered.
      forget();
      throw takenBack(error.cause ?? error);
    } finally {
      const isLast = --turn.users === 0;
      if (isLast && !usable) forget();
      for (const [old, { users }] of this.held) if (users === 0 && this.held.size > MAX_HELD) this.held.delete(old);
      if (isLast) await turn.end();
    }
  }

  /** Submits if need be. While one host grades, the others wait for its result. */
  async grade(id: string): Promise<Results> {
    const earlier = await this.with(id, async (opened) => (await opened.submit(), opened.folder.results()));
    return earlier ?? withLock(this.lockOf(`${id}.grade`), {}, () => this.with(id, (opened) => opened.grade()));
  }

  private lockOf(name: string): string {
    return this.workspace.path('runs', `.${name}.lock`);
  }

  private nextTurn(id: string, bench: Bench, last: Turn | undefined): Turn {
    let release: (() => Promise<void>) | undefined;
    const open = async (): Promise<OpenEpisode> => {
      const marked = runId.safeParse(id).success && (await this.workspace.read(z.object({}), 'runs', id, MARKER));
      if (!marked)
        throw new UserError(`There is no session ${quote(id)}; expected an id from POST /sessions in this workspace.`);
      // A submitted session takes no more calls, so any number of hosts can read it.
      if (!existsSync(this.workspace.path('runs', id, 'patch.json')))
        release = await takeLock(this.lockOf(id), { giveUp: BUSY }).catch((error: Error) =>
          // A file's error names a path.
          Promise.reject(error.cause ? takenBack(error) : error),
        );
      const known = await last?.opened;
      // One that was opened before a change of model would call a process that has been stopped.
      return known?.bench === bench && known.folder.isCurrent ? known : this.restore(id, bench);
    };
    return { opened: open(), users: 0, end: async () => release?.() };
  }

  private async restore(id: string, bench: Bench): Promise<OpenEpisode> {
    const { folder, episode, calls, record } = await RunFolder.reopen(this.workspace, id);
    const opened = new OpenEpisode(bench, episode, folder, true);
    await this.check(opened);
    await opened.restore(calls, record);
    return opened;
  }

  private async check({ episode, folder }: OpenEpisode): Promise<void> {
    const { model_id, revision } = (await this.bench()).model.identity;
    if (model_id !== episode.model_id || revision !== episode.checkpoint_revision) {
      throw new UserError(
        `This session is on ${episode.model_id}@${episode.checkpoint_revision}, and the host has since opened ${model_id}@${revision}. Open that model again, and repeat the call.`,
      );
    }
    const idle = (Date.now() - (await stat(folder.trajectoryPath)).mtimeMs) / 3_600_000;
    if (idle <= this.hours || folder.isSubmitted) return;
    throw new UserError(
      `This session has expired: it had no tool call for ${formatNumber(idle, 3)} hours, and the limit is ${this.hours}. Open a new one.`,
    );
  }
}
