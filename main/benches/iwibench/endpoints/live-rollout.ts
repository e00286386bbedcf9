// A rollout that the workbench shows. It runs in the host, so it outlasts a reload of the page.
import { isDeepStrictEqual } from 'node:util';
import { isAbort, messageOf, UserError } from '../../../common/errors';
import type { Progress, Work } from '../../../common/work';
import { chooseEditor } from '../../../episode/editors/choose';
import type { Editor } from '../../../episode/editors/editor';
import { BUILTIN } from '../../../episode/editors/settings';
import type { Session } from '../../../episode/session';
import { LIMITS } from '../../../episode/tools/budget';
import { scriptOfTrajectory } from '../../../episode/trajectory-script';
import type { Host } from '../../../harness/host/host';
import type { LoadedModel } from '../../../harness/host/loaded-model';
import { FAILURES } from '../../../harness/llm/failure';
import { describeTerms } from '../../../harness/llm/served';
import { SpendLimit } from '../../../harness/llm/spend';
import { totalsOf } from '../../../harness/llm/usage';
import { readSettings } from '../../../harness/workspace/settings';
import type { Workspace } from '../../../harness/workspace/workspace';
import { scriptOfPatch } from '../../../script/from-patch';
import type { PrintedScript } from '../../../script/print';
import { benchOn } from '../hosted';
import { Rollout } from '../rollout';
import type { Results } from '../run-folder';
import { buildTask, type TaskKey } from '../task';
import { shownEntries } from './shown-entries';

/** Those that the page can start. */
export type EditorKind = Exclude<Editor['settings']['kind'], 'mcp'>;

async function editorIn(workspace: Workspace, kind: EditorKind): Promise<{ editor: Editor; limit: number | null }> {
  const settings = await readSettings(workspace);
  const name = kind === 'builtin' ? BUILTIN : settings.editor_model;
  if (!name) throw new UserError('No LLM editor is set up. Name its model and server in Settings.');
  const editor = chooseEditor({ editor: name }, settings);
  const limit = editor.settings.kind === 'llm' ? (settings.editor_max_spend ?? null) : null;
  if (limit === null || editor.prices) return { editor, limit };
  throw new UserError(
    'Found a spending limit, but no prices to count with. Give them in Settings, or clear the limit.',
  );
}

export class LiveRollout {
  progress: Progress | undefined;
  error: string | undefined;
  private playing: { controller: AbortController; since: number; ended: Promise<void> } | undefined;
  private results: Results | undefined;
  private readonly title: string;

  private constructor(
    readonly key: TaskKey,
    private rollout: Rollout,
  ) {
    this.title = buildTask(key, rollout.opened.bench.model.identity).draft.title;
  }

  static async start(host: Host, key: TaskKey, kind: EditorKind, work: Work): Promise<LiveRollout> {
    const loaded = await host.loaded();
    const { editor, limit } = await editorIn(host.workspace, kind);
    const live = new LiveRollout(
      key,
      await Rollout.start(benchOn(loaded, host), key, editor, { ...work, background: true }),
    );
    work.signal?.throwIfAborted();
    live.play(loaded, limit);
    return live;
  }

  /** Plays one that was started or reopened elsewhere. */
  static of(loaded: LoadedModel, key: TaskKey, rollout: Rollout): LiveRollout {
    const live = new LiveRollout(key, rollout);
    live.play(loaded, null);
    return live;
  }

  get id(): string {
    return this.rollout.opened.folder.id;
  }

  get isPlaying(): boolean {
    return this.playing !== undefined;
  }

  /** Settles when it is no longer playing. */
  get ended(): Promise<void> {
    return this.playing?.ended ?? Promise.resolve();
  }

  get session(): Session {
    return this.rollout.opened.session;
  }

  /** What the editor was told. */
  get opening(): string {
    return this.rollout.transcript.start.prompt;
  }

  get score() {
    const { results } = this;
    return (
      results && {
        reward: results.reward,
        gain: results.metrics.gain,
        retention: results.metrics.control_retention,
        strict: results.metrics.strict_reward,
        patch: results.patch.sha256,
      }
    );
  }

  /** What tells it from the host's other rollouts. */
  get summary() {
    const { label, start } = this.rollout.transcript;
    return { id: this.id, title: this.title, editor: label, started_at: start.time };
  }

  /** The built-in editor's work can't be picked up in the middle, but its grade can. */
  get canResume(): boolean {
    return !this.playing && !this.results && (this.rollout.editor.resumes || this.rollout.opened.record !== null);
  }

  /** It takes the settings as they are now, so that a mended key or a higher limit counts. */
  async resume(host: Host, work: Work): Promise<void> {
    const loaded = await host.loaded();
    if (!this.canResume) throw new UserError("This rollout can't go on. Start another.");
    this.checkModel(loaded);
    const { settings } = this.rollout.editor;
    const { editor, limit } =
      settings.kind === 'mcp'
        ? { editor: this.rollout.editor, limit: null }
        : await editorIn(host.workspace, settings.kind);
    if (!isDeepStrictEqual({ ...settings, url: '' }, { ...editor.settings, url: '' }))
      throw new UserError(
        "The editor's model, API, effort, manifest or tokens a reply have changed since this began. Change it back, or start another.",
      );
    this.rollout = await Rollout.reopen(benchOn(loaded, host), this.key, editor, this.id, {
      ...work,
      background: true,
    });
    this.play(loaded, limit);
  }

  async stop(): Promise<void> {
    this.playing?.controller.abort();
    await this.playing?.ended;
  }

  /** The weights so far, and scripts that should make them, the most readable first. The `exact` one always does. */
  async handOver(loaded: LoadedModel) {
    this.checkModel(loaded);
    await this.stop();
    const { session, folder } = this.rollout.opened;
    // A session that was taken up after its submission has no weights of its own.
    const patch = (await folder.savedPatch(loaded.model)) ?? session.patch;
    const own = await folder.savedScript();
    const scripts: (() => PrintedScript | Promise<PrintedScript>)[] = [
      ...(own === undefined ? [] : [() => ({ script: own, arrays: new Map() })]),
      () => scriptOfTrajectory(session.trajectory, loaded.model),
    ];
    return { patch, scripts, exact: () => scriptOfPatch(patch, loaded.model) };
  }

  /** With the transcript's entries after the first `from`. */
  view(from: number) {
    const { transcript, editor, opened } = this.rollout;
    const { session } = opened;
    const { playing, results } = this;
    const isEditing = playing && !session.submitted;
    const phase = results
      ? 'scored'
      : playing
        ? isEditing
          ? 'editing'
          : 'grading'
        : this.error
          ? 'failed'
          : 'stopped';
    const { settings } = transcript;
    const last = transcript.entries.at(-1)!;
    const condition = transcript.all('stop').at(-1)?.condition;
    return {
      id: this.id,
      title: this.title,
      // A user's own task may be megabytes, and this is sent several times a second.
      seed: 'own' in this.key ? undefined : this.key.seed,
      model: { ...session.model.identity, folder: session.model.checkpoint.folder },
      editor: transcript.label,
      settings,
      remarks: settings.kind === 'llm' ? describeTerms(settings) : [],
      turns: transcript.all('assistant').length,
      phase: phase === 'failed' && condition === 'spend_limit' ? ('stopped' as const) : phase,
      canResume: this.canResume,
      progress: playing && this.progress,
      error: this.error,
      cause: phase === 'failed' && 'failure' in last && last.failure ? FAILURES[last.failure] : undefined,
      score: this.score,
      counters: session.counters,
      limits: LIMITS,
      writes: session.revision,
      usage: totalsOf(transcript.usage, editor.prices),
      seconds: transcript.seconds + (isEditing ? (performance.now() - playing.since) / 1000 : 0),
      entries: shownEntries(transcript, from, session),
    } as const;
  }

  private checkModel({ model: { identity } }: LoadedModel): void {
    const ours = this.rollout.opened.bench.model.identity;
    if (!isDeepStrictEqual(identity, ours))
      throw new UserError(`This rollout is on ${ours.model_id}, and another model is open. Open that one again.`);
  }

  private play({ closed }: LoadedModel, limit: number | null): void {
    const { editor, transcript } = this.rollout;
    const controller = new AbortController();
    const stop = (): void => controller.abort();
    closed.signal.addEventListener('abort', stop);
    if (closed.signal.aborted) stop();
    const spend = limit === null ? undefined : new SpendLimit(limit, editor.prices!, transcript.usage);
    this.error = this.progress = undefined;
    const ended = this.rollout
      .play({ signal: controller.signal, onProgress: (progress) => (this.progress = progress) }, spend)
      .then(
        (results) => void (this.results = results),
        (error: unknown) => void (isAbort(error) || (this.error = messageOf(error))),
      )
      .finally(() => {
        closed.signal.removeEventListener('abort', stop);
        this.playing = undefined;
      });
    this.playing = { controller, since: performance.now(), ended };
  }
}
