// The sandbox's score, kept in step with the patch and the task.
import { create } from 'zustand';
import type { Calibration } from '../../main/benches/iwibench/calibration';
import type { LiveAnswer } from '../../main/benches/iwibench/live-score';
import { call, delay, latestOnly, type Result } from '../host/client';
import { useApp, watch } from './app';
import { isBrowseOnly } from './browsing';
import { currentDraft, taskKeyOf, useDraft } from './draft';
import { useEvaluation } from './evaluation';
import { findJob, forgetJob, startJob, useJobs } from './jobs';
import { isSolveOpen, useSolve } from './solve';

export type Score = Result<'score'>;
export type Answers = Record<string, LiveAnswer['answer']>;

interface LiveScore {
  task?: Result<'task'>;
  /** Why the task can't be used as it stands. */
  taskProblem?: string;
  calibration?: Calibration;
  base: Answers;
  edited: Answers;
  /** Why an item doesn't count, by its id. */
  uncounted: Record<string, string>;
  /** The patch that `edited` comes from. */
  patch?: string;
  /** The last one that was finished. It names its own patch. */
  score?: Score;
  /** Why the current patch has no score. */
  failure?: string;
  running: boolean;
}

const ITEM_PAUSE_MS = 400;
const PAINT_MS = 80;

export const useLiveScore = create<LiveScore>(() => ({ base: {}, edited: {}, uncounted: {}, running: false }));

const { getState, setState } = useLiveScore;

const [taskSignal, scoreSignal, calibrationSignal] = [latestOnly(), latestOnly(), latestOnly()];

/** The subject of the job that calibrates the task on screen, once the page has asked about it. */
let calibrating: string | undefined;

async function readCalibration(): Promise<Calibration | undefined> {
  const calibration = await call('calibration', taskKeyOf(currentDraft()), { signal: calibrationSignal() });
  if (calibration) setState({ calibration });
  return calibration ?? undefined;
}

/** In the background, once the first score is up. It also does a part of the official grade's work ahead of need. */
async function calibrate(): Promise<void> {
  if (calibrating !== undefined || currentDraft().useOwn || isBrowseOnly()) return;
  const { family, seed } = currentDraft().task;
  const subject = (calibrating = `${family} ${seed}`);
  // One that was cancelled or has failed is not started again.
  if (!(await readCalibration()) && (findJob('calibrate', subject)?.state ?? 'done') === 'done')
    await startJob('calibrate', subject, { family, seeds: [seed] });
}

/** Nobody asked for the calibration of a task that has left the screen, so it stops. */
function dropCalibration(): void {
  const { starting, jobs } = useJobs.getState();
  const unwanted = [...starting, ...jobs].find(
    (job) => job.kind === 'calibrate' && job.subject === calibrating && job.progress,
  );
  forgetJob(unwanted).catch(() => undefined);
  calibrationSignal();
  calibrating = undefined;
}

/** Someone who only watches an MCP client must not slow it down with the score of a draft that is out of sight. */
const isWatchingGuest = (): boolean =>
  useApp.getState().view === 'agent' && useApp.getState().status?.guest !== undefined;

export async function rescore(): Promise<void> {
  const signal = scoreSignal();
  const patch = useEvaluation.getState().patch?.sha256;
  const ready =
    patch !== undefined &&
    !isWatchingGuest() &&
    !currentDraft().circuit &&
    !useEvaluation.getState().patch!.isOfCircuit &&
    getState().task !== undefined;
  setState({ edited: {}, patch, failure: undefined, running: ready, ...(!ready && { score: undefined }) });
  if (!ready) return;

  const answers = { base: { ...getState().base }, edited: {} as Answers };
  const uncounted = { ...getState().uncounted };
  let timer: ReturnType<typeof setTimeout> | undefined;
  const paint = (): void => {
    timer = undefined;
    if (!signal.aborted)
      setState({ base: { ...answers.base }, edited: { ...answers.edited }, uncounted: { ...uncounted } });
  };
  const onEvent = ({ id, side, answer, uncounted: reason }: LiveAnswer): void => {
    if (reason) uncounted[id] = reason;
    if (side === 'edited' || answers.base[id]?.success === undefined) answers[side][id] = answer;
    timer ??= setTimeout(paint, PAINT_MS);
  };
  try {
    const background = useApp.getState().view === 'probe' || isSolveOpen(useSolve.getState());
    const score = await call('score', { task: taskKeyOf(currentDraft()), patch, background }, { signal, onEvent });
    paint();
    setState({ score, running: false });
  } catch (error) {
    if (!signal.aborted) setState({ score: undefined, failure: (error as Error).message, running: false });
  }
  if (!signal.aborted) calibrate().catch(() => undefined);
}

export async function loadTask(): Promise<void> {
  const signal = taskSignal();
  dropCalibration();
  setState({ task: undefined, taskProblem: undefined, calibration: undefined, base: {}, uncounted: {} });
  if (isBrowseOnly()) return;
  try {
    if (currentDraft().useOwn) await delay(ITEM_PAUSE_MS, signal);
    setState({ task: await call('task', taskKeyOf(currentDraft()), { signal }) });
  } catch (error) {
    if (!signal.aborted) setState({ taskProblem: (error as Error).message });
  }
}

export function startScoring(): void {
  let [key, changes]: [unknown, number] = [undefined, 0];
  const selectTask = (): unknown => {
    const { own, task, useOwn } = currentDraft();
    if (key !== (key = useOwn ? own : JSON.stringify(task))) changes++;
    return [changes, useApp.getState().session, isBrowseOnly()];
  };
  watch([useDraft, useApp], selectTask, () => void loadTask());
  const isCalibrated = (): boolean => calibrating !== undefined && findJob('calibrate', calibrating)?.state === 'done';
  watch([useJobs], isCalibrated, () => isCalibrated() && readCalibration().catch(() => undefined));
  watch(
    [useEvaluation, useLiveScore, useApp],
    () => [useEvaluation.getState().patch?.sha256, getState().task !== undefined, isWatchingGuest()],
    () => void rescore(),
  );
}

// A score that is under way makes way for Solve, and keeps the answers that it has.
useSolve.subscribe((now, before) => isSolveOpen(now) && !isSolveOpen(before) && getState().running && void rescore());
