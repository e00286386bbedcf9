// An agent at work on a task. It runs in the host, and this follows it.
import { create } from 'zustand';
import type { Progress } from '../../main/common/work';
import { call, delay, latestOnly, type Result } from '../host/client';
import { hasChosenView, notify, show, useApp, watch } from './app';
import { currentDraft, newDraft, taskKeyOf, withTask } from './draft';
import { openRun } from './grading';
import { showScore } from './tasks';

export type Rollout = NonNullable<Result<'rollout'>>;
export type EditorKind = Exclude<Rollout['settings']['kind'], 'mcp'>;

interface State {
  kind: EditorKind;
  rollout?: Rollout;
  /** A start or a takeover in progress. */
  busy?: Progress;
}

const POLL_MS = 300;
const KIND_KEY = 'intraweight.editor';

export const useRollout = create<State>(() => ({ kind: localStorage.getItem(KIND_KEY) === 'llm' ? 'llm' : 'builtin' }));

const { getState, setState } = useRollout;
const [followSignal, busySignal] = [latestOnly(), latestOnly()];

export const isAtWork = (): boolean => ['editing', 'grading'].includes(getState().rollout?.phase ?? '');

export function chooseEditor(kind: EditorKind): void {
  localStorage.setItem(KIND_KEY, kind);
  setState({ kind });
}

/** Someone who has gone on with other work is told how it ended. */
function announce({ id, editor, score, error }: Rollout): void {
  if (useApp.getState().view === 'agent') return;
  if (score)
    notify(`${editor} earned ${score.reward.toFixed(3)}.`, { action: { label: 'Show it', run: () => openRun(id) } });
  else if (error)
    notify(`${editor} stopped without a score.`, {
      isError: true,
      action: { label: 'See why', run: () => show('agent') },
    });
}

/** Polls while it is at work. A host that is away is tried again when it is back. */
function follow(): void {
  const signal = followSignal();
  const poll = async (): Promise<void> => {
    const { rollout: known } = getState();
    const wasAtWork = isAtWork();
    const next = await call('rollout', { id: known?.id, from: known?.entries.length }, { signal });
    const earlier = known && known.id === next?.id ? known.entries : [];
    setState({
      rollout: next
        ? { ...next, entries: next.entries.length > 0 ? [...earlier, ...next.entries] : earlier }
        : undefined,
    });
    if (isAtWork())
      void delay(POLL_MS, signal)
        .then(poll)
        .catch(() => undefined);
    else if (next && wasAtWork) announce(next);
  };
  poll().catch(() => undefined);
}

async function whileBusy(label: string, job: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
  const signal = busySignal();
  setState({ busy: { label } });
  try {
    await job(signal);
  } finally {
    if (!signal.aborted) setState({ busy: undefined });
    follow();
  }
}

export function cancelBusy(): void {
  busySignal();
  setState({ busy: undefined });
}

export function startRollout(): Promise<void> {
  show('agent');
  return whileBusy('Starting the episode', (signal) =>
    call(
      'startRollout',
      { task: taskKeyOf(currentDraft()), kind: getState().kind },
      { signal, onProgress: (busy) => setState({ busy }) },
    ),
  );
}

export const showRollout = (id: string): Promise<void> => call('showRollout', { id }).finally(follow);

export const stopRollout = (): Promise<void> => call('stopRollout', { id: getState().rollout!.id }).finally(follow);

export const resumeRollout = (): Promise<void> =>
  whileBusy('Taking it up again', (signal) => call('resumeRollout', { id: getState().rollout!.id }, { signal }));

export const takeOver = (): Promise<void> =>
  whileBusy('Turning its calls into a script', async (signal) => {
    const { id } = getState().rollout!;
    const { script, folder, patch: origin, task } = await call('takeOver', { id }, { signal });
    await newDraft({ script, folder, origin, name: 'From the agent', ...withTask(task) });
    showScore('answers');
    notify("The agent's edits are a new draft. Your own is under Start.");
  });

export const hasGuest = (): boolean => useApp.getState().status?.guest !== undefined;

export function followRollout(): void {
  const app = useApp.getState;
  // Another tab may have started one, so it also looks whenever the view is opened.
  watch([useApp], () => [app().session, app().view === 'agent', app().status?.guest?.run], follow);
  // A new tab on an MCP client's host is there to watch it.
  watch([useApp], hasGuest, () => hasGuest() && !hasChosenView() && show('agent'));
}
