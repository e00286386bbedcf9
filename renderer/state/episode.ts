// An episode: nothing runs until the user says so, and each call's cost is shown first.
import { create } from 'zustand';
import type { Progress } from '../../main/common/work';
import type { Counters } from '../../main/suites/iwibench/tools/budget';
import { call, delay, latestOnly, type Result } from '../host/client';
import { notify, report, show, useApp, watch } from './app';
import { changeDraft, currentDraft, newDraft, taskKeyOf, useDraft } from './draft';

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

export async function startEpisode(): Promise<void> {
  const signal = startSignal();
  setState({ starting: { label: 'Starting the episode' } });
  try {
    const { id } = await call('startEpisode', taskKeyOf(currentDraft()), {
      signal,
      onProgress: (starting) => setState({ starting }),
    });
    changeDraft({ episode: id });
    useApp.setState({ notices: [] });
    show('score');
  } finally {
    if (!signal.aborted) setState({ starting: undefined });
  }
}

export function leaveEpisode(): void {
  startSignal();
  setState({ starting: undefined });
  const { episode } = currentDraft();
  if (episode === undefined) return;
  const spent = useEpisode.getState().record?.counters.tool_calls ?? 0;
  const { script, task, own, useOwn } = currentDraft();
  const { opened } = useDraft.getState();
  changeDraft({ episode: undefined });
  // The host still has it.
  const run = (): unknown =>
    (useDraft.getState().opened === opened ? changeDraft : newDraft)({ episode, script, task, own, useOwn });
  const text =
    'You left the episode without submitting. The sandbox has its script, but no write that you made by a single call.';
  if (spent > 0) notify(text, { stays: true, action: { label: 'Go back', run } });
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
    setState(result);
    return result.diagnostics[0]?.severity !== 'error';
  });

export const callTool = (tool: string, request: unknown): Promise<void> =>
  spend((id) => call('callTool', { id, tool, request }));

export function followEpisode(): void {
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
