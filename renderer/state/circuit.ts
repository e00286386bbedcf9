// The draft's circuit, if it has one: a small model that stands in for the language model.
import { create } from 'zustand';
import { call, latestOnly, type Result } from '../host/client';
import { type ModelInfo, useApp, watch } from './app';
import { changeDraft, currentDraft, type Draft, listDrafts, newDraft, openDraft, useDraft } from './draft';
import { showScore } from './tasks';

export type Circuit = Result<'circuit'>;
export type CircuitKey = NonNullable<Draft['circuit']>['task'];

interface State {
  circuit?: Circuit;
  error?: string;
  /** The input that is drawn, and for a recurrent network its step. */
  row: number;
  step: number;
}

export const useCircuit = create<State>(() => ({ row: 0, step: 0 }));

const nextSignal = latestOnly();

export const useIsCircuit = (): boolean => useDraft(({ draft }) => draft.circuit !== undefined);

/** The model that the script edits. */
export const editedModel = (): ModelInfo | undefined =>
  currentDraft().circuit ? useCircuit.getState().circuit?.model : useApp.getState().model;

export function useEditedModel(): ModelInfo | undefined {
  const [own, circuit] = [useApp((state) => state.model), useCircuit((state) => state.circuit?.model)];
  return useIsCircuit() ? circuit : own;
}

export async function loadCircuit(): Promise<void> {
  const [signal, task] = [nextSignal(), currentDraft().circuit?.task];
  useCircuit.setState({ circuit: undefined, error: undefined, row: 0, step: 0 });
  try {
    if (task) useCircuit.setState({ circuit: await call('circuit', { task }, { signal }) });
  } catch (error) {
    if (!signal.aborted) useCircuit.setState({ error: (error as Error).message });
  }
}

export const followCircuit = (): void =>
  watch(
    [useDraft, useApp],
    () => [currentDraft().circuit?.task, !useApp.getState().offline],
    () => void (useApp.getState().offline ?? loadCircuit()),
  );

export const isSameCircuit = (a: CircuitKey | undefined, b: CircuitKey): boolean =>
  JSON.stringify(a, ['family', 'seed', 'folder']) === JSON.stringify(b, ['family', 'seed', 'folder']);

export const circuitName = (title: string, task: CircuitKey): string =>
  'seed' in task ? `${title} ${task.seed}` : title;

/** A new draft on a circuit. Earlier ones stay under Start. */
export async function startCircuit(task: CircuitKey): Promise<void> {
  const { title, script } = await call('circuit', { task });
  await newDraft({ script, name: circuitName(title, task), circuit: { task, fields: {} } });
  showScore('answers');
}

/** Opens the latest work on a circuit, if there is any. */
export async function openCircuit(task: CircuitKey): Promise<void> {
  const drafts = (await listDrafts()).filter(({ circuit }) => isSameCircuit(circuit?.task, task));
  const latest = drafts.find(({ isEmpty }) => !isEmpty) ?? drafts[0];
  if (!latest) return startCircuit(task);
  // A folder may have changed since it was last read.
  if (latest.id === useDraft.getState().id && 'folder' in task) await loadCircuit();
  await openDraft(latest.id);
  showScore('answers');
}

export const changeCircuit = (changes: Partial<NonNullable<Draft['circuit']>>): void =>
  changeDraft({ circuit: { ...currentDraft().circuit!, ...changes } });

export const chooseRow = (row: number): void => useCircuit.setState({ row, step: 0 });
