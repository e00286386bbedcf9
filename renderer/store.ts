import { create } from 'zustand';
import type { Progress } from '../main/common/work';
import type { Diagnostic } from '../main/patch/script/diagnostic';
import { call, type Result } from './host/client';

const TASK = { family: 'alias_acquisition', seed: 0 };

interface State {
  status?: Result<'status'>;
  task?: Result<'task'>;
  script: string;
  diagnostics: Diagnostic[];
  patch?: Result<'runScript'>['patch'];
  base: Record<string, string>;
  patched: Record<string, string>;
  grading?: Progress;
  result?: Result<'submit'>;
  error?: string;
}

export const useStore = create<State>(() => ({ script: '', diagnostics: [], base: {}, patched: {} }));

const { setState, getState } = useStore;

const report = (error: Error): void => void (error.name === 'AbortError' || setState({ error: error.message }));

function answer(side: 'base' | 'patched', patch: string | null, signal?: AbortSignal): Promise<void> {
  const prompts = getState().task!.practice.map(({ prompt }) => prompt);
  return call(
    'answer',
    { patch, prompts },
    { signal, onEvent: ({ prompt, text }) => setState((state) => ({ [side]: { ...state[side], [prompt]: text } })) },
  );
}

let evaluation = new AbortController();

export function edit(script: string): void {
  evaluation.abort();
  const { signal } = (evaluation = new AbortController());
  setState({ script });
  const evaluate = async (): Promise<void> => {
    const { patch, diagnostics } = await call('runScript', { script }, { signal });
    setState({ patch, diagnostics, patched: {}, error: undefined });
    if (patch) await answer('patched', patch.sha256, signal);
  };
  setTimeout(() => evaluate().catch(report), 250);
}

export function submit(): void {
  setState({ grading: { label: 'Starting' }, result: undefined, error: undefined });
  call('submit', { task: TASK, script: getState().script }, { onProgress: (grading) => setState({ grading }) })
    .then((result) => setState({ result }), report)
    .finally(() => setState({ grading: undefined }));
}

export function start(): void {
  setInterval(() => call('status', {}).then((status) => setState({ status }), report), 400);
  call('task', TASK)
    .then((task) => {
      setState({ task });
      return answer('base', null);
    })
    .catch(report);
}
