// An agent at work on a task. It runs in the host, and this follows it.
import { create } from 'zustand';
import { call, delay, latestOnly, type Result } from '../host/client';
import { hasChosenView, notify, show, useApp, watch } from './app';
import { currentDraft, newDraft, taskKeyOf, withTask } from './draft';
import { openRun } from './grading';
import { cancelJob, findJob, type Job, startJob, useJobs } from './jobs';
import { showScore } from './tasks';

export type Rollout = NonNullable<Result<'rollout'>>;
export type EditorKind = Exclude<Rollout['settings']['kind'], 'mcp'>;

interface State {
  kind: EditorKind;
  rollout?: Rollout;
  isTakingOver?: boolean;
}

const POLL_MS = 300;
const KIND_KEY = 'intraweight.editor';

export const useRollout = create<State>(() => ({ kind: localStorage.getItem(KIND_KEY) === 'llm' ? 'llm' : 'builtin' }));

const { getState, setState } = useRollout;
const [followSignal, takeOverSignal] = [latestOnly(), latestOnly()];

export const isAtWork = (): boolean => ['editing', 'grading'].includes(getState().rollout?.phase ?? '');

/** The job that is starting an editor, or in which one is at work. */
export function agentJob(): Job<'startRollout'> | undefined {
  const job = findJob('startRollout');
  return job?.progress && job;
}

export function chooseEditor(kind: EditorKind): void {
  localStorage.setItem(KIND_KEY, kind);
  setState({ kind });
}

/** The Agent view shows how a rollout ended, but not why one could not begin or go on. */
export async function rolloutEnded({ result, error }: Job<'startRollout'>): Promise<void> {
  const rollout = await call('rollout', {});
  if (error !== undefined && error !== rollout?.error) throw new Error(error);
  if (useApp.getState().view === 'agent' || !rollout) return;
  if (result) {
    const text = rollout.score ? `earned ${rollout.score.reward.toFixed(3)}` : 'has been graded';
    notify(`${rollout.editor} ${text}.`, { action: { label: 'Show it', run: () => openRun(result.run) } });
  } else
    notify(`${rollout.editor} stopped without a score.`, {
      isError: true,
      action: { label: 'See why', run: () => show('agent') },
    });
}

/** Polls while it is at work. A host that is away is tried again when it is back. */
function follow(): void {
  const signal = followSignal();
  const poll = async (): Promise<void> => {
    const { rollout: known } = getState();
    const next = await call('rollout', { sitting: known?.sitting, from: known?.entries.length }, { signal });
    const earlier = known && known.sitting === next?.sitting ? known.entries : [];
    setState({
      rollout: next
        ? { ...next, entries: next.entries.length > 0 ? [...earlier, ...next.entries] : earlier }
        : undefined,
    });
    if (isAtWork() || agentJob())
      void delay(POLL_MS, signal)
        .then(poll)
        .catch(() => undefined);
  };
  poll().catch(() => undefined);
}

export function startRollout(): Promise<void> {
  show('agent');
  return startJob('startRollout', '', { task: taskKeyOf(currentDraft()), kind: getState().kind });
}

export const showRollout = (id: string): Promise<void> => call('showRollout', { id }).finally(follow);

// An MCP client's episode is no job of the host's.
export const stopRollout = (): Promise<void> =>
  (agentJob() ? cancelJob(agentJob()) : call('stopRollout', { id: getState().rollout!.id })).finally(follow);

export function resumeRollout(): Promise<void> {
  const { id } = getState().rollout!;
  return hasGuest() ? call('resumeRollout', { id }).finally(follow) : startJob('startRollout', '', { id });
}

export function cancelTakeOver(): void {
  takeOverSignal();
  setState({ isTakingOver: false });
}

export async function takeOver(): Promise<void> {
  const [{ id }, signal] = [getState().rollout!, takeOverSignal()];
  setState({ isTakingOver: true });
  try {
    const { script, folder, patch: origin, task } = await call('takeOver', { id }, { signal });
    await newDraft({ script, folder, origin, name: 'From the agent', ...withTask(task) });
    showScore('answers');
    notify("The agent's edits are a new draft. Your own is under Start.");
  } finally {
    if (!signal.aborted) setState({ isTakingOver: false });
    follow();
  }
}

export const hasGuest = (): boolean => useApp.getState().status?.guest !== undefined;

export function followRollout(): void {
  const app = useApp.getState;
  // Showing a rollout that an earlier host left means replaying its writes, so the page asks only when it has a reason.
  const isWanted = (): boolean => app().view === 'agent' || hasGuest() || agentJob() !== undefined || isAtWork();
  watch(
    [useApp, useJobs],
    () => [app().session, app().view === 'agent', app().status?.guest?.run, agentJob()?.id],
    () => isWanted() && follow(),
  );
  // A new tab on an MCP client's host is there to watch it.
  watch([useApp], hasGuest, () => hasGuest() && !hasChosenView() && show('agent'));
}
