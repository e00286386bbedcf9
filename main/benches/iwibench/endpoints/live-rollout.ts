// A rollout that the workbench shows. Its run folder is its whole state, so it outlasts the host and a change of model.
import { recordedDamage } from '../../../analysis/damage/recorded';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isAbort, messageOf, UserError } from '../../../common/errors';
import { jsonDigest, randomHex } from '../../../common/hash';
import type { Progress, Work } from '../../../common/work';
import { chooseEditor } from '../../../episode/editors/choose';
import type { Editor } from '../../../episode/editors/editor';
import { BUILTIN } from '../../../episode/editors/settings';
import { Transcript } from '../../../episode/editors/transcript';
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
import { BY_AGENT, claimRun, markRun, type StoredRun } from '../mcp/stored';
import type { OpenEpisode } from '../open-episode';
import { episodeBehind, Rollout } from '../rollout';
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

const ELSEWHERE = 'Another host on this workspace is playing this rollout. Watch it there, or cancel it under Jobs.';

/** What must stay the same for a rollout to go on. Its server may change. */
const termsOf = (settings: Editor['settings']): Editor['settings'] =>
  settings.kind === 'llm' ? { ...settings, url: '' } : settings;

/** A rollout that was read from its folder has no editor until it goes on. */
interface Recorded {
  editor: Pick<Editor, 'settings' | 'prices'>;
  opened: OpenEpisode;
  transcript: Transcript;
}

export class LiveRollout {
  progress: Progress | undefined;
  error: string | undefined;
  /** Changes whenever the transcript is read anew, which may have shortened it. */
  sitting = randomHex(8);
  private playing: { controller: AbortController; since: number; ended: Promise<void> } | undefined;
  private results: Results | undefined;
  private readonly title: string;

  private constructor(
    readonly key: TaskKey,
    private rollout: Rollout | Recorded,
  ) {
    this.title = buildTask(key, rollout.opened.bench.model.identity).draft.title;
  }

  /** `onCreated` hears the run's id before the editor has been asked anything. */
  static async start(
    host: Host,
    key: TaskKey,
    kind: EditorKind,
    work: Work,
    onCreated: (id: string) => Promise<void>,
  ): Promise<LiveRollout> {
    const loaded = await host.loaded();
    const { editor, limit } = await editorIn(host.workspace, kind);
    const rollout = await Rollout.start(benchOn(loaded, host), key, editor, { ...work, background: true });
    const live = new LiveRollout(key, rollout);
    const { settings, prices } = editor;
    await markRun(host.workspace, live.id, key, loaded.model, BY_AGENT, { settings: termsOf(settings), prices });
    await onCreated(live.id);
    live.play(rollout, loaded, limit, work, await claimRun(host.workspace, live.id, ELSEWHERE));
    return live;
  }

  /** Plays an MCP client's, whose process holds it until that ends. */
  static of(loaded: LoadedModel, key: TaskKey, rollout: Rollout): LiveRollout {
    const live = new LiveRollout(key, rollout);
    live.play(rollout, loaded, null, {});
    return live;
  }

  /** One that an earlier host or another one left, as it stood then. */
  static async restore(host: Host, loaded: LoadedModel, { id, key, editor }: StoredRun): Promise<LiveRollout> {
    const release = await claimRun(host.workspace, id, ELSEWHERE);
    try {
      const transcript = await Transcript.read(host.workspace.path('runs', id));
      const opened = await episodeBehind(transcript, benchOn(loaded, host), id, true);
      const live = new LiveRollout(key, { editor: editor!, opened, transcript });
      const last = transcript.entries.at(-1)!;
      live.results = await opened.folder.results();
      if (!live.results && (last.type === 'stop' || last.type === 'grade_failure')) live.error = last.error;
      return live;
    } finally {
      await release();
    }
  }

  get id(): string {
    return this.rollout.opened.folder.id;
  }

  get isPlaying(): boolean {
    return this.playing !== undefined;
  }

  /** Another host has gone on with it since this one read it. */
  get isStale(): boolean {
    const { editor, opened } = this.rollout;
    if (this.playing || this.results || editor.settings.kind === 'mcp') return false;
    return !opened.folder.isCurrent || existsSync(join(opened.folder.path, 'results.json'));
  }

  /** Settles when it is no longer playing. */
  get ended(): Promise<void> {
    return this.playing?.ended ?? Promise.resolve();
  }

  get session(): Session {
    return this.rollout.opened.session;
  }

  get isPaidFor(): boolean {
    return this.rollout.editor.settings.kind === 'llm';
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
        damage: recordedDamage(results.metrics),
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
    const { editor, opened } = this.rollout;
    return !this.playing && !this.results && (editor.settings.kind !== 'builtin' || opened.record !== null);
  }

  /**
   * It takes the settings as they are now, so that a mended key or a higher limit counts. The built-in editor begins
   * again, and makes the same calls.
   */
  async resume(host: Host, work: Work): Promise<void> {
    const loaded = await host.loaded();
    if (this.playing ?? this.results) throw new UserError("This rollout can't go on. Start another.");
    this.checkModel(loaded);
    const { settings } = this.rollout.editor;
    const isGuest = settings.kind === 'mcp';
    const { editor, limit } = isGuest
      ? { editor: (this.rollout as Rollout).editor, limit: null }
      : await editorIn(host.workspace, settings.kind);
    if (jsonDigest(termsOf(settings)) !== jsonDigest(termsOf(editor.settings)))
      throw new UserError(
        "The editor's model, API, effort, manifest or tokens a reply have changed since this began. Change it back, or start another.",
      );
    const release = isGuest ? undefined : await claimRun(host.workspace, this.id, ELSEWHERE);
    try {
      const rollout = await Rollout.reopen(benchOn(loaded, host), this.key, editor, this.id, {
        ...work,
        background: true,
      });
      this.sitting = randomHex(8);
      // A client's episode goes on after the request that asked for it.
      this.play(rollout, loaded, limit, isGuest ? {} : work, release);
    } catch (error) {
      await release?.();
      throw error;
    }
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
      sitting: this.sitting,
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

  private play(
    rollout: Rollout,
    { closed }: LoadedModel,
    limit: number | null,
    work: Work,
    release?: () => Promise<void>,
  ): void {
    const { editor, transcript } = (this.rollout = rollout);
    const controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, closed.signal, work.signal ?? []].flat());
    const spend = limit === null ? undefined : new SpendLimit(limit, editor.prices!, transcript.usage);
    this.error = this.progress = undefined;
    const onProgress = (progress: Progress): void => {
      this.progress = progress;
      work.onProgress?.(progress);
    };
    work.onProgress?.({ label: 'The editor is at work' });
    const ended = rollout
      .play({ signal, onProgress }, spend)
      .finally(release)
      .then(
        (results) => void (this.results = results),
        (error: unknown) => void (isAbort(error) || (this.error = messageOf(error))),
      )
      .finally(() => (this.playing = undefined));
    this.playing = { controller, since: performance.now(), ended };
  }
}
