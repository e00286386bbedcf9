// The episodes behind IWIBench's routes. Each one's run folder is its whole state, and memory only holds those in use.
import { stat } from 'node:fs/promises';
import { z } from 'zod';
import { DiskFull, ExecutionError, UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { formatNumber, quote } from '../../common/text';
import { withoutNulls } from '../../patch/expression';
import type { Workspace } from '../../workspace/workspace';
import { type Bench, requireEligible } from './bench';
import { type Briefing, briefingOf } from './briefing';
import { keyOfRequest, type TaskRow } from './catalogue/rows';
import { KeyedOpenings } from './idempotency';
import { OpenEpisode } from './open-episode';
import { RunFolder, runId } from './run-folder';
import { NotRecorded } from './session';
import { Budget, type Counters } from './tools/budget';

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

/** It names no path, since the editor reads it. */
const takenBack = ({ cause }: NotRecorded): Error =>
  cause instanceof DiskFull
    ? new DiskFull("The host's disk is full, so the call changed nothing. Free some space, and repeat it.", { cause })
    : new ExecutionError('The call could not be recorded, so it changed nothing. Repeat it.', { cause });

export class Service {
  /** Least recently used first. */
  private readonly held = new Map<string, { bench: Bench; opened: Promise<OpenEpisode>; users: number }>();
  private readonly openings = new KeyedOpenings();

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
      : this.openings.once(this.workspace, idempotencyKey, request, create));
    const { token_ids, ...briefing } = briefingOf(bench.model, task);
    return { session_id, ...briefing, counters: new Budget().counters, token_ids };
  }

  /** Runs `job` on a session, which is first read from its folder if it isn't in memory. */
  async with<T>(id: string, job: (opened: OpenEpisode) => T | Promise<T>): Promise<T> {
    const bench = await this.bench();
    const known = this.held.get(id);
    // One that was opened before a change of model would call a process that has been stopped.
    const entry =
      known && (known.bench === bench || known.users > 0) ? known : { bench, opened: this.restore(id), users: 0 };
    this.held.delete(id);
    this.held.set(id, entry);
    entry.users++;
    const forget = (): void => void (this.held.get(id) === entry && this.held.delete(id));
    let usable = false;
    try {
      const opened = await entry.opened;
      await this.check(opened);
      usable = true;
      return await job(opened);
    } catch (error) {
      if (!(error instanceof NotRecorded)) throw error;
      // The next call starts from the folder, which has every call that was answered.
      forget();
      throw takenBack(error);
    } finally {
      if (--entry.users === 0 && !usable) forget();
      for (const [old, { users }] of this.held) if (users === 0 && this.held.size > MAX_HELD) this.held.delete(old);
    }
  }

  private async restore(id: string): Promise<OpenEpisode> {
    const marked = runId.safeParse(id).success && (await this.workspace.read(z.object({}), 'runs', id, MARKER));
    if (!marked)
      throw new UserError(`There is no session ${quote(id)}; expected an id from POST /sessions in this workspace.`);
    const { folder, episode, calls, record } = await RunFolder.reopen(this.workspace, id);
    const opened = new OpenEpisode(await this.bench(), episode, folder, true);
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
