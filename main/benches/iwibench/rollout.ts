// One editor in one episode, from its opening message to its grade. All of it is in the run folder as it happens.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isAbort, messageOf } from '../../common/errors';
import { randomHex } from '../../common/hash';
import { type Briefing, briefingOf } from '../../episode/briefing';
import { type Editor, servedSettings } from '../../episode/editors/editor';
import { labelOf } from '../../episode/editors/settings';
import { type StopCondition, Transcript } from '../../episode/editors/transcript';
import { type FailureKind, kindOf, ProviderError } from '../../harness/llm/failure';
import { type SpendLimit, SpendLimitReached } from '../../harness/llm/spend';
import type { InferenceWork } from '../../infer/inference';
import type { Bench } from './bench';
import { OpenEpisode } from './open-episode';
import type { Results } from './run-folder';
import type { TaskKey } from './task';
import { saveTrace, type Traced } from './trace';

function conditionOf(error: unknown): StopCondition {
  if (isAbort(error)) return 'interrupted';
  if (error instanceof SpendLimitReached) return 'spend_limit';
  return error instanceof ProviderError ? 'provider_error' : 'harness_error';
}

/** A rollout's episode as its editor last saw it. A call whose reply the editor never got is taken back, and made again. */
export const episodeBehind = (
  transcript: Transcript,
  bench: Bench,
  id: string,
  background: boolean,
): Promise<OpenEpisode> =>
  OpenEpisode.reopen(bench, id, {
    background,
    keep: transcript.all('tool').filter(({ call }) => call !== null).length,
  });

export class Rollout {
  private constructor(
    readonly editor: Editor,
    readonly opened: OpenEpisode,
    readonly transcript: Transcript,
    private readonly briefing: Briefing,
  ) {}

  static async start(bench: Bench, key: TaskKey, editor: Editor, work: InferenceWork): Promise<Rollout> {
    const settings = servedSettings(editor);
    const origin = {
      trace_id: randomHex(32),
      run_type: settings.kind === 'builtin' ? 'development_baseline' : 'prime',
    };
    const { opened, task } = await OpenEpisode.start(bench, key, origin, work);
    const briefing = briefingOf(bench.model, task);
    const transcript = await Transcript.create(opened.folder.path, [
      {
        type: 'start',
        format: 'intraweight.transcript.v1',
        editor_label: labelOf(settings),
        editor: settings,
        prompt: editor.opening(briefing),
        time: new Date().toISOString(),
      },
    ]);
    return new Rollout(editor, opened, transcript, briefing);
  }

  /** An unfinished rollout, with the weights, handles and budgets that its editor last saw. */
  static async reopen(bench: Bench, key: TaskKey, editor: Editor, id: string, work: InferenceWork): Promise<Rollout> {
    const briefing = briefingOf(bench.model, await bench.calibrate(key, work));
    const path = bench.workspace.path('runs', id);
    const isSubmitted = existsSync(join(path, 'patch.json'));
    let transcript = await Transcript.read(path, { toAdd: true });
    if (!isSubmitted && !editor.resumes)
      transcript = await Transcript.create(path, [transcript.start, ...transcript.all('stop')]);
    const opened = await episodeBehind(transcript, bench, id, work.background ?? false);
    return new Rollout(editor, opened, transcript, briefing);
  }

  /** Plays on to the grade. Whatever stops it first is recorded and thrown, and leaves no score. */
  async play(work: InferenceWork, spend?: SpendLimit): Promise<Results> {
    const { opened, transcript } = this;
    const trace = (ending: Pick<Traced, 'results' | 'error'>): Promise<void> =>
      saveTrace(opened.folder, {
        label: transcript.label,
        model: this.editor.settings.model,
        episode: opened.episode,
        transcript,
        ...ending,
      });
    try {
      if (!opened.record) await this.edit(work.signal, spend);
      const results = await opened.grade(work).catch(async (error: unknown) => {
        if (!isAbort(error) && opened.folder.isCurrent)
          await transcript.add({ type: 'grade_failure', error: messageOf(error), failure: kindOf(error) });
        throw error;
      });
      await trace({ results });
      return results;
    } catch (error) {
      // The trace of an episode that another process has taken up is that one's to write.
      if (opened.folder.isCurrent) await trace({ error: isAbort(error) ? undefined : messageOf(error) });
      throw error;
    }
  }

  private async edit(signal: AbortSignal | undefined, spend: SpendLimit | undefined): Promise<void> {
    const { session, episode, folder } = this.opened;
    const started = performance.now();
    const stop = (condition: StopCondition, why?: { error: string; failure?: FailureKind }): Promise<void> => {
      folder.requireCurrent();
      return this.transcript.add({ type: 'stop', condition, ...why, seconds: (performance.now() - started) / 1000 });
    };
    const task = { family: episode.family, parameters: episode.parameters };
    try {
      const editorContext = { briefing: this.briefing, task, session, signal };
      const { finish, script } = await this.editor.play(editorContext, this.transcript, spend);
      if (script !== undefined) await folder.saveScript(script);
      await session.submit();
      await stop(finish);
    } catch (error) {
      const why = { error: session.executionFailure ?? messageOf(error), failure: kindOf(error) };
      await stop(conditionOf(error), isAbort(error) ? undefined : why);
      throw error;
    }
  }
}
