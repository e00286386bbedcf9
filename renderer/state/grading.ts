// The official grade, and the runs on show.
import { create } from 'zustand';
import type { Progress } from '../../main/common/work';
import { call, latestOnly } from '../host/client';
import { notify, show, useApp } from './app';
import { changeDraft, currentDraft, taskKeyOf, useDraft } from './draft';
import { runInEpisode, useEpisode } from './episode';
import { hasMistake, useEvaluation } from './evaluation';
import { useLiveScore } from './live-score';
import { activeScript } from './script';

interface Grading {
  progress?: Progress;
  failure?: string;
  /** The run that is open, and the one that it is compared with. */
  run?: string;
  other?: string;
  /** The latest grade from this page, and what it was of. */
  last?: { run: string; of: string };
}

export const useGrading = create<Grading>(() => ({}));

const { getState, setState } = useGrading;

const nextSignal = latestOnly();

// A failure speaks of the script and the task as they were.
useDraft.subscribe(
  ({ draft }, before) => draft !== before.draft && getState().failure && setState({ failure: undefined }),
);

export function openRun(run: string): void {
  setState({ run, other: undefined });
  show('runs');
}

export const subjectOf = (): string =>
  JSON.stringify([activeScript(), taskKeyOf(currentDraft()), useApp.getState().model?.revision]);

/** Why Submit can't be pressed now. */
export function submitObstacle(): string | undefined {
  const { taskProblem, calibration } = useLiveScore.getState();
  if (getState().progress) return 'A grade is under way.';
  if (currentDraft().circuit) return 'This draft is a circuit.';
  if (!useApp.getState().model) return 'No model is open yet.';
  const { obstacle } = useApp.getState().status ?? {};
  if (obstacle) return obstacle;
  if (currentDraft().episode) return useEpisode.getState().busy ? 'A call is under way.' : undefined;
  if (taskProblem) return taskProblem;
  if (calibration?.eligible === false) return 'This task is not eligible on this model.';
  const evaluation = useEvaluation.getState();
  return !evaluation.running && hasMistake(evaluation) ? 'The script has a mistake.' : undefined;
}

async function grade(signal: AbortSignal): Promise<string> {
  const options = { signal, onProgress: (progress: Progress) => setState({ progress }) };
  const draft = currentDraft();
  if (draft.episode === undefined) {
    const script = activeScript();
    const shown = useEvaluation.getState();
    const patch = shown.script === script && !hasMistake(shown) ? shown.patch?.sha256 : undefined;
    return (
      await call(
        'submit',
        { task: taskKeyOf(draft), script, folder: draft.folder, patch, origin: draft.origin },
        options,
      )
    ).run;
  }
  const { record, price } = useEpisode.getState();
  // With a mistake on show, the button says that it submits only what has run.
  if (!record?.submitted && !price?.error && !(await runInEpisode()))
    throw new Error('The script stopped at a mistake, so the episode is still open.');
  try {
    const { run } = await call('submitEpisode', { id: draft.episode }, options);
    if (currentDraft().episode === draft.episode) changeDraft({ episode: undefined });
    return run;
  } catch (error) {
    useEpisode.setState({ record: await call('episode', { id: draft.episode }) });
    throw error;
  }
}

export async function submit(): Promise<void> {
  const signal = nextSignal();
  const { view } = useApp.getState();
  const [{ script }, of] = [currentDraft(), subjectOf()];
  setState({ progress: { label: 'Running the script' }, failure: undefined });
  try {
    const run = await grade(signal);
    setState({ progress: undefined, last: { run, of } });
    // Someone who has gone on working is told, and not pulled away.
    if (useApp.getState().view === view && currentDraft().script === script) openRun(run);
    else notify('The grade is ready.', { action: { label: 'Show it', run: () => openRun(run) } });
  } catch (error) {
    if (!signal.aborted) setState({ progress: undefined, failure: (error as Error).message });
  }
}

export function cancelGrading(): void {
  nextSignal();
  setState({ progress: undefined });
}
