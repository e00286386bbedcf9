// A circuit's live grade in the sandbox, and a person's attempt under an access condition.
import { create } from 'zustand';
import { download } from '../files/download';
import { call, latestOnly, type Result } from '../host/client';
import { useApp, watch } from './app';
import { circuitName, useCircuit } from './circuit';
import { currentDraft, listDrafts, newDraft, openDraft, useDraft } from './draft';
import { buildPatch, useEvaluation } from './evaluation';
import { activeScript } from './script';
import { showScore } from './tasks';

export type Attempt = Result<'attempt'>;
export type PastAttempt = Result<'attempts'>['attempts'][number];

interface State {
  score?: Result<'circuitScore'>;
  attempt?: Attempt;
  failure?: string;
  running: boolean;
}

export const useCircuitScore = create<State>(() => ({ running: false }));

const { setState } = useCircuitScore;
const nextSignal = latestOnly();

export async function refreshCircuitScore(): Promise<void> {
  const signal = nextSignal();
  const [{ circuit }, patch] = [currentDraft(), useEvaluation.getState().patch?.sha256];
  if (!circuit || !patch || !useCircuit.getState().circuit)
    return setState({ score: undefined, attempt: undefined, failure: undefined, running: false });
  const { task, fields, attempt: id } = circuit;
  setState({ running: true, ...(id ? { score: undefined } : { attempt: undefined }) });
  try {
    const found = id
      ? { attempt: await call('attempt', { task, id }, { signal }) }
      : { score: await call('circuitScore', { task, patch, fields }, { signal }) };
    setState({ ...found, failure: undefined, running: false });
  } catch (error) {
    if (!signal.aborted) setState({ failure: (error as Error).message, running: false });
  }
}

export function followCircuitScore(): void {
  const select = (): unknown => {
    const { circuit } = currentDraft();
    const patch = useEvaluation.getState().patch?.sha256;
    return [
      useApp.getState().session,
      Boolean(useCircuit.getState().circuit),
      circuit?.attempt ? [circuit.attempt, Boolean(patch)] : [circuit, patch],
    ];
  };
  watch([useApp, useDraft, useEvaluation, useCircuit], select, () => void refreshCircuitScore());
}

/** As JSON, from the script and the fields as they now stand. */
export async function currentAnswer(): Promise<string> {
  const { task, fields } = currentDraft().circuit!;
  const { patch, diagnostics } = await buildPatch(activeScript());
  if (!patch) throw new Error(`The script has a mistake. Line ${diagnostics[0]!.line}: ${diagnostics[0]!.message}`);
  return call('circuitAnswer', { task, patch: patch.sha256, fields });
}

export const saveAnswer = async (): Promise<void> => download('answer.json', new Blob([await currentAnswer()]));

/** It gets a draft of its own, so that nothing from the sandbox carries over. */
export async function startAttempt(condition: Attempt['condition']): Promise<void> {
  const [{ task }, { title, script }] = [currentDraft().circuit!, useCircuit.getState().circuit!];
  const attempt = await call('startAttempt', { task, condition });
  await newDraft({ script, name: `${title}, condition ${condition}`, circuit: { task, fields: {}, attempt } });
}

/** The sandbox gets a copy, so that the attempt keeps its own draft. */
export function leaveAttempt(): Promise<void> {
  const { script, circuit } = currentDraft();
  const { task, fields } = circuit!;
  const title = useCircuit.getState().circuit?.title;
  return newDraft({ script, name: title && circuitName(title, task), circuit: { task, fields } });
}

/** Opens the draft that an attempt was made in, or a new one if that is gone. */
export async function openAttempt({ id, task, title, condition }: PastAttempt): Promise<void> {
  const holder = (await listDrafts()).find(({ circuit }) => circuit?.attempt === id);
  const name = `${title}, condition ${condition}`;
  await (holder ? openDraft(holder.id) : newDraft({ name, circuit: { task, fields: {}, attempt: id } }));
  showScore('answers');
}

/** With no tool, `text` is the answer. */
export async function takeTurn(tool: string | undefined, text: string): Promise<void> {
  const { task, attempt: id } = currentDraft().circuit!;
  setState({ running: true });
  try {
    setState({ attempt: await call('attemptTurn', { task, id: id!, tool, text }) });
  } finally {
    setState({ running: false });
  }
}

export const submitAttempt = async (): Promise<void> => takeTurn(undefined, await currentAnswer());
