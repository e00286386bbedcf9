// The official grade, and the runs on show.
import { create } from 'zustand';
import { notify, show, useApp } from './app';
import { currentDraft, isDraftTask, taskKeyOf, useDraft } from './draft';
import { closeEpisode, runInEpisode, useEpisode } from './episode';
import { hasMistake, isOnScreen, shownPatch, useEvaluation } from './evaluation';
import { findJob, type Job, startJob, useJob } from './jobs';
import { useLiveScore } from './live-score';
import { activeScript } from './script';

/** The run that is open, and the one that it is compared with. */
export const useShownRuns = create<{ run?: string; other?: string }>(() => ({}));

export function openRun(run: string): void {
  useShownRuns.setState({ run, other: undefined });
  show('runs');
}

/** This draft's latest grade. */
export const findGrade = (): Job<'grade'> | undefined => findJob('grade', useDraft.getState().id);

export const useGrade = (): Job<'grade'> | undefined => useJob('grade', useDraft().id);

/** A grade or a failure speaks of the script and the task as they were. */
export const isOfScreen = ({ input, result }: Job<'grade'>): boolean =>
  isOnScreen(input.script, result?.patch) && isDraftTask(input.task);

/** Why Submit can't be pressed now. */
export function submitObstacle(): string | undefined {
  const { taskProblem, calibration } = useLiveScore.getState();
  if (findGrade()?.progress) return 'A grade is under way.';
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

export async function submit(): Promise<void> {
  const { id, draft } = useDraft.getState();
  const [script, patch] = [activeScript(), shownPatch()];
  const { folder, origin, episode } = draft;
  const { record, price } = useEpisode.getState();
  // With a mistake on show, the button says that it submits only what has run.
  if (episode !== undefined && !record?.submitted && !price?.error && !(await runInEpisode()))
    throw new Error('The script stopped at a mistake, so the episode is still open.');
  await startJob('grade', id, { task: taskKeyOf(draft), script, folder, patch, origin, episode });
}

export function gradeEnded(job: Job<'grade'>, isWatching: boolean): void {
  const { run } = job.result!;
  closeEpisode(job.input.episode);
  // Someone who has gone on working is told, and not pulled away.
  if (isWatching && job.input.script === activeScript()) openRun(run);
  else notify('The grade is ready.', { action: { label: 'Show it', run: () => openRun(run) } });
}
