// An episode: nothing runs until the user says so, and each call's cost is shown first.
import { create } from 'zustand';
import type { Counters } from '../../main/episode/tools/budget';
import { call, delay, latestOnly, type Result } from '../host/client';
import { notify, report, show, useApp, watch } from './app';
import {
  changeDraft,
  currentDraft,
  isDraftTask,
  listDrafts,
  newDraft,
  openDraft,
  taskKeyOf,
  useDraft,
  withTask,
} from './draft';
import { cancelJob, findJob, isAwaited, type Job, startJob, useJobs } from './jobs';

interface Episode extends Result<'runInEpisode'> {
  record?: Result<'episode'>;
  /** Why there is no record, such as that another model is open. */
  problem?: string;
  /** Of the script's calls that have yet to be made. */
  price?: Result<'priceScript'>;
  /** Of the call that is being composed. */
  callCost?: Partial<Counters>;
  busy: boolean;
}

const PRICE_PAUSE_MS = 200;
const NONE = {
  record: undefined,
  problem: undefined,
  price: undefined,
  callCost: undefined,
  diagnostics: [],
  printed: [],
};

export const useEpisode = create<Episode>(() => ({ ...NONE, busy: false }));

const { setState } = useEpisode;

const priceSignal = latestOnly();

/** The start of an episode that this tab is waiting for. */
export function episodeStart(draft = useDraft.getState().id): Job<'startEpisode'> | undefined {
  const job = findJob('startEpisode', draft);
  return job?.progress && isAwaited(job) ? job : undefined;
}

export const cancelStart = (): void => void cancelJob(episodeStart()).catch(report);

const NOT_STARTED = 'The episode was not started, since the task or the draft changed meanwhile.';

async function offerReturn(id: string | undefined, text: string): Promise<void> {
  if (id === undefined) return;
  const isOpen = (await call('unfinishedEpisodes', {})).some((one) => one.id === id);
  if (isOpen && currentDraft().episode !== id)
    notify(text, { stays: true, action: { label: 'Go back', run: () => returnTo(id) } });
}

/** It goes on with the episode `resume` instead, if that is unfinished and on the draft's task. */
export const startEpisode = (resume?: string): Promise<void> =>
  startJob('startEpisode', useDraft.getState().id, { task: taskKeyOf(currentDraft()), resume });

export async function episodeStarted({ subject, input, result, error }: Job<'startEpisode'>): Promise<void> {
  if (!result) throw new Error(error);
  if (subject !== useDraft.getState().id || !isDraftTask(input.task)) return notify(NOT_STARTED);
  const earlier = currentDraft().episode ?? currentDraft().leftEpisode;
  enter(result.id);
  await offerReturn(earlier, 'This is a new episode. The one before is still open, under Start.');
}

/** A draft goes back to the sandbox once its episode is over. */
export function closeEpisode(id: string | undefined): void {
  if (id !== undefined && currentDraft().episode === id) changeDraft({ episode: undefined });
}

function enter(id: string): void {
  useApp.setState({ notices: [] });
  changeDraft({ episode: id, leftEpisode: undefined });
  show('score');
}

/** Goes on with an episode: in this draft if it left that episode and still has its task, and else in one of its own. */
export async function returnTo(id: string): Promise<void> {
  cancelStart();
  const asked = currentDraft();
  const [{ task, script, isOnTask }, drafts] = await Promise.all([
    call('episodeDraft', { id, task: taskKeyOf(asked) }),
    listDrafts(),
  ]);
  if (currentDraft() !== asked) return returnTo(id);
  if (isOnTask && [asked.episode, asked.leftEpisode].includes(id)) return enter(id);
  const holder = drafts.find((draft) => draft.episode === id);
  await (holder ? openDraft(holder.id) : newDraft({ script, episode: id, ...withTask(task) }));
  show('score');
}

export async function leaveEpisode(): Promise<void> {
  cancelStart();
  const { episode } = currentDraft();
  if (episode === undefined) return;
  changeDraft({ episode: undefined, leftEpisode: episode });
  await offerReturn(
    episode,
    'Your episode is still open. The sandbox has its script, but no write that you made by a single call.',
  );
}

async function price(): Promise<void> {
  const signal = priceSignal();
  const { episode: id, script } = currentDraft();
  setState({ price: undefined });
  if (id === undefined) return;
  await delay(PRICE_PAUSE_MS, signal);
  setState({ price: await call('priceScript', { id, script }, { signal }) });
}

async function refresh(): Promise<void> {
  const id = currentDraft().episode;
  if (id === undefined) return;
  try {
    const record = await call('episode', { id });
    if (record.isGraded) closeEpisode(id);
    else if (currentDraft().episode === id) setState({ record, problem: undefined });
  } catch (error) {
    if (currentDraft().episode !== id) return;
    if ((error as Error).name !== 'UnknownEpisode') return setState({ problem: (error as Error).message });
    closeEpisode(id);
    notify((error as Error).message);
  }
}

async function spend<T>(job: (id: string) => Promise<T>): Promise<T> {
  setState({ busy: true });
  try {
    return await job(currentDraft().episode!);
  } finally {
    await refresh().finally(() => setState({ busy: false }));
    price().catch(() => undefined);
  }
}

/** Whether the script ran to its end. */
export const runInEpisode = (): Promise<boolean> =>
  spend(async (id) => {
    const result = await call('runInEpisode', { id, script: currentDraft().script });
    if (currentDraft().episode === id) setState(result);
    return result.diagnostics[0]?.severity !== 'error';
  });

export const callTool = (tool: string, request: unknown): Promise<void> =>
  spend((id) => call('callTool', { id, tool, request }));

export function followEpisode(): void {
  // Calibration can take a minute, and the episode must not land in a draft that shows another task by then.
  useDraft.subscribe(({ id }, before) => {
    const start = episodeStart(before.id);
    if (!start || (id === before.id && isDraftTask(start.input.task))) return;
    cancelJob(start).catch(report);
    notify(NOT_STARTED);
  });
  // A grade submits the episode, and ends it.
  watch(
    [useJobs],
    () => findJob('grade', useDraft.getState().id)?.state,
    () => void refresh(),
  );
  useDraft.subscribe(({ opened, draft }, before) => {
    if (opened === before.opened || draft.episode === before.draft.episode) return;
    offerReturn(before.draft.episode, 'This is another draft. Your episode is still open, under Start.').catch(report);
  });
  watch(
    [useDraft, useApp],
    () => [currentDraft().episode, useApp.getState().session],
    () => {
      setState(NONE);
      refresh().catch(report);
    },
  );
  watch(
    [useDraft, useApp],
    () => currentDraft().episode && [currentDraft().episode, currentDraft().script, useApp.getState().session],
    () => {
      setState({ diagnostics: [] });
      price().catch(() => undefined);
    },
  );
}
