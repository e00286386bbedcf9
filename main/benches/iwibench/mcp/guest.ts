// The one episode that a host offers its MCP client. Whatever this returns goes to the client's model.
import { isAbort, messageOf, UserError } from '../../../common/errors';
import type { Progress, Work } from '../../../common/work';
import { type Answer, McpEditor } from '../../../episode/editors/mcp/editor';
import type { McpSettings } from '../../../episode/editors/settings';
import type { Host } from '../../../harness/host/host';
import type { LoadedModel } from '../../../harness/host/loaded-model';
import type { OpenModel } from '../../../model/open';
import { requireEligible } from '../bench';
import { LiveRollout } from '../endpoints/live-rollout';
import { changeRollout, showRollout } from '../endpoints/rollout';
import { benchOn } from '../hosted';
import { Rollout } from '../rollout';
import { buildTask, type TaskKey } from '../task';
import { claimRun, isOn, markRun, type StoredRun, unfinishedRun } from './stored';

export interface Offer {
  key: TaskKey;
  /** A run to take up, or `true` for the task's newest unfinished one, if it has any. */
  resume?: StoredRun | true;
  /** What reports call the editor, in place of the client's own name. */
  editor?: string;
  revealReward?: boolean;
  /** Starts opening the model in the host. */
  openModel(): Promise<void>;
  /** Throws if the task is for another target. */
  check(model: OpenModel): void;
  onBegin(): void;
  /** For the person, and never for the client. */
  note(text: string): void;
}

export interface Caller {
  client: McpSettings['client'];
  signal: AbortSignal;
}

/** Clients commonly give up on a request after a minute. */
const PATIENCE_MS = 45_000;

const refusal = (text: string): Answer => ({ content: `Error: ${text}`, ok: false });

/** Nothing, if the work takes too long. It goes on regardless. */
function inTime<T>(work: Promise<T>, spent = 0): Promise<T | undefined> {
  let timer: NodeJS.Timeout;
  const late = new Promise<undefined>(
    (resolve) => (timer = setTimeout(() => resolve(undefined), Math.max(0, PATIENCE_MS - spent))),
  );
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

export class Guest {
  readonly objective: string;
  private readonly closing = new AbortController();
  private readonly work: Work = {
    signal: this.closing.signal,
    onProgress: (progress) => (this.host.guest!.progress = progress),
  };
  private preparing: Promise<LoadedModel> | undefined;
  private beginning: Promise<{ live: LiveRollout; editor: McpEditor }> | undefined;
  private live: LiveRollout | undefined;

  constructor(
    private readonly host: Host,
    private readonly offer: Offer,
  ) {
    // A task's words are the same for every model.
    const { title, objective } = buildTask(offer.key, { model_id: '', revision: '' }).draft;
    this.objective = objective;
    host.guest = { title, objective };
  }

  get progress(): Progress | undefined {
    return this.live
      ? this.live.progress
      : (this.host.opening?.progress ?? this.host.current?.loading ?? this.host.guest!.progress);
  }

  /** Opens the model and calibrates the task, but starts no episode. After a failure, it tries again. */
  prepare(): Promise<LoadedModel> {
    const job = async (): Promise<LoadedModel> => {
      Object.assign(this.host.guest!, { error: undefined, progress: { label: 'Opening the model' } });
      if (!this.host.current) await this.offer.openModel();
      const loaded = await this.host.loaded();
      this.offer.check(loaded.model);
      requireEligible(await benchOn(loaded, this.host).calibrate(this.offer.key, this.work));
      return loaded;
    };
    return (this.preparing ??= job()
      .finally(() => (this.host.guest!.progress = undefined))
      .catch((error: unknown) => {
        this.preparing = undefined;
        throw this.reported(error);
      }));
  }

  async answer(tool: string, given: Record<string, unknown>, { client, signal }: Caller): Promise<Answer> {
    const asked = performance.now();
    try {
      const begun = await inTime(this.begin(client));
      if (!begun) return refusal('The model is still being fetched or prepared. Nothing was charged. Call again.');
      const { live, editor } = begun;
      if (tool === 'objective') return this.briefing(live);
      if (tool === 'submit')
        return signal.aborted ? refusal('It was cancelled.') : await this.submit(live, editor, asked);
      return (await editor.call(tool, given, signal)) ?? (await this.whyNot(live));
    } catch (error) {
      return refusal(
        error instanceof UserError ? error.message : 'The host failed. Its log and its workbench say why.',
      );
    }
  }

  /** An episode that wasn't submitted is left as it is, without a score. */
  async close(): Promise<void> {
    this.closing.abort();
    const { live } = this;
    await live?.stop();
    if (live && !live.score) this.offer.note(`The episode has no grade yet. To go on, add --resume ${live.id}`);
  }

  private reported(error: unknown): unknown {
    if (isAbort(error) || this.host.guest!.error === messageOf(error)) return error;
    this.offer.note(`intraweight: ${(this.host.guest!.error = messageOf(error))}`);
    return error;
  }

  /** Clients start their servers long before any use, and some twice. So only a call begins the episode. */
  private begin(client: Caller['client']) {
    const job = async () => {
      await this.prepare();
      const loaded = await this.host.loaded();
      this.offer.check(loaded.model);
      const editor = new McpEditor({ kind: 'mcp', model: this.offer.editor ?? client.name, client });
      const rollout = await this.rolloutOn(loaded, editor);
      this.closing.signal.throwIfAborted();
      const live = (this.live = LiveRollout.of(loaded, this.offer.key, rollout));
      showRollout(this.host, live);
      Object.assign(this.host.guest!, { run: live.id, error: undefined, progress: undefined });
      this.offer.note(`Episode: ${rollout.opened.folder.path}`);
      this.offer.onBegin();
      return { live, editor };
    };
    return (this.beginning ??= job().catch((error: unknown) => {
      this.beginning = undefined;
      throw this.reported(error);
    }));
  }

  private async rolloutOn(loaded: LoadedModel, editor: McpEditor): Promise<Rollout> {
    const bench = benchOn(loaded, this.host);
    const { model, workspace } = bench;
    const { key, resume } = this.offer;
    const run = resume === true ? await unfinishedRun(workspace, key, model) : resume;
    if (!run) {
      const rollout = await Rollout.start(bench, key, editor, this.work);
      await claimRun(workspace, rollout.opened.folder.id);
      await markRun(workspace, rollout.opened.folder.id, key, model);
      return rollout;
    }
    if (!isOn(run, model))
      throw new UserError(
        `This episode is on ${run.model.model_id}@${run.model.revision}, and the model is ${model.identity.model_id}@${model.identity.revision}. Name its own with --model.`,
      );
    const release = await claimRun(workspace, run.id);
    return Rollout.reopen(bench, key, editor, run.id, this.work).catch(async (error: unknown) => {
      await release();
      throw error;
    });
  }

  private briefing({ opening, session: { counters, revision, submitted } }: LiveRollout): Answer {
    return { content: `${opening}\n\nSo far: ${JSON.stringify({ counters, revision, submitted })}`, ok: true };
  }

  private async whyNot(live: LiveRollout): Promise<Answer> {
    if (live.session.submitted) return refusal('This episode has been submitted, so its tools no longer work.');
    await live.ended;
    if (live.error === undefined)
      return refusal(
        'The person who is watching has stopped this episode. Ask them to press Continue in the workbench.',
      );
    this.offer.note(`intraweight: ${live.session.executionFailure ?? live.error}`);
    return refusal(
      'A call failed inside the host, so the episode has stopped with no score. The person who runs it can take it up again from before that call.',
    );
  }

  private async submit(live: LiveRollout, editor: McpEditor, asked: number): Promise<Answer> {
    // A grade that failed or was stopped is tried again.
    await changeRollout(this.host, live.id, async () => {
      if (live.session.submitted && live.canResume) await live.resume(this.host, this.work);
    });
    await editor.finish();
    await inTime(live.ended, performance.now() - asked);
    const { score, session, isPlaying } = live;
    if (!session.submitted && !isPlaying) return this.whyNot(live);
    if (!score && !isPlaying) {
      this.offer.note(`intraweight: ${live.error ?? 'The grade was stopped.'}`);
      return refusal(
        'The patch is submitted, but grading did not finish, so it has no score. Call submit to try again.',
      );
    }
    if (score) this.offer.note(`Reward: ${score.reward.toFixed(3)}`);
    const told = !score
      ? { note: 'It is still being graded. Call submit again to wait for that.' }
      : this.offer.revealReward
        ? { reward: score.reward, strict_reward: score.strict, gain: score.gain, control_retention: score.retention }
        : { note: "The editor isn't told its reward. The person who runs this finds it in the workbench, under Runs." };
    const { counters, revision } = session;
    return { content: JSON.stringify({ submitted: true, graded: !!score, ...told, counters, revision }), ok: true };
  }
}
