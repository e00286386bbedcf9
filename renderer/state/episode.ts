// An episode: nothing runs until the user says so, and each call's cost is shown first.
import { create } from 'zustand';
import type { Progress } from '../../main/common/work';
import type { Counters } from '../../main/episode/tools/budget';
import { call, delay, latestOnly, type Result } from '../host/client';
import { notify, report, show, useApp, watch } from './app';
import { changeDraft, currentDraft, listDrafts, newDraft, openDraft, taskKeyOf, useDraft, withTask } from './draft';

interface Episode extends Result<'runInEpisode'> {
  record?: Result<'episode'>;
  starting?: Progress;
  /** Of the script's calls that have yet to be made. */
  price?: Result<'priceScript'>;
  /** Of the call that is being composed. */
  callCost?: Partial<Counters>;
  busy: boolean;
}

const PRICE_PAUSE_MS = 200;
const NONE = { record: undefined, price: undefined, callCost: undefined, diagnostics: [], printed: [] };

export const useEpisode = create<Episode>(() => ({ ...NONE, busy: false }));

const { setState } = useEpisode;

const [startSignal, priceSignal] = [latestOnly(), latestOnly()];

export function cancelStart(): void {
  startSignal();
  setState({ starting: undefined });
}

async function offerReturn(id: string | undefined, text: string): Promise<void> {
  if (id === undefined) return;
  const isOpen = (await call('unfinishedEpisodes', {})).some((one) => one.id === id);
  if (isOpen && currentDraft().episode !== id)
    notify(text, { stays: true, action: { label: 'Go back', run: () => returnTo(id) } });
}

/** It goes on with the episode `resume` instead, if that is unfinished and on the draft's task. */
export async function startEpisode(resume?: string): Promise<void> {
  const signal = startSignal();
  const subject = (): string => JSON.stringify([useDraft.getState().opened, taskKeyOf(currentDraft())]);
  const begunOn = subject();
  // Calibration can take a minute, and the episode must not land in a draft that shows another task by then.
  const stop = useDraft.subscribe(() => {
    if (signal.aborted || subject() === begunOn) return;
    cancelStart();
    notify('The episode was not started, since the task or the draft changed meanwhile.');
  });
  setState({ starting: { label: 'Starting the episode' } });
  try {
    const { id } = await call(
      'startEpisode',
      { task: taskKeyOf(currentDraft()), resume },
      { signal, onProgress: (starting) => setState({ starting }) },
    );
    signal.throwIfAborted();
    const earlier = currentDraft().episode ?? currentDraft().leftEpisode;
    enter(id);
    offerReturn(earlier, 'This is a new episode. The one before is still open, under Start.').catch(report);
  } finally {
    stop();
    if (!signal.aborted) setState({ starting: undefined });
  }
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
    if (currentDraft().episode === id) setState({ record });
  } catch (error) {
    if ((error as Error).name !== 'UnknownEpisode') throw error;
    if (currentDraft().episode !== id) return;
    changeDraft({ episode: undefined });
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
    [useDraft],
    () => currentDraft().episode && [currentDraft().episode, currentDraft().script],
    () => {
      setState({ diagnostics: [] });
      price().catch(() => undefined);
    },
  );
}
