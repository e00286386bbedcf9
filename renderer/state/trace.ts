// What the Trace view has been asked. It is kept with the tab, so a reload brings it back.
import { create } from 'zustand';
import { call } from '../host/client';
import { fileName } from '../ui/format';
import { report, show, useApp } from './app';
import { runIfWaiting, useEvaluation } from './evaluation';
import { createTracer, type TextPair, type TraceRequest } from './tracer';

interface Settings extends Pick<TraceRequest, 'over' | 'method'> {
  /** Whose weights: the base's, the script's, or the script's against the base's. */
  on: 'base' | 'patched' | 'between';
  window: number;
  /** Without it, a chat if the model has one. */
  raw?: boolean;
}

export interface TraceInputs extends Settings {
  typed: Record<Exclude<keyof TextPair, 'place'>, string>;
  /** Which of the two typed ways to corrupt the prompt counts. */
  contrast: 'corrupt' | 'noise';
  /** These take the place of the typed pair. */
  many?: { name: string; pairs: TextPair[] };
}

/** What other code gives to open the view. `name` is what several pairs are called. */
export type TraceQuestion = Partial<Settings> & { pairs: TextPair[]; name?: string };

const KEY = 'intraweight.trace';

const BLANK: TraceInputs = {
  typed: { clean: '', corrupt: '', noise: '', start: '', answer: '', versus: '' },
  contrast: 'corrupt',
  on: 'patched',
  method: 'patch',
  over: 'residual',
  window: 1,
};

export const useTraceInputs = create<TraceInputs>(() => ({
  ...BLANK,
  ...(JSON.parse(sessionStorage.getItem(KEY) ?? '{}') as Partial<TraceInputs>),
}));

const { getState, setState } = useTraceInputs;

useTraceInputs.subscribe((inputs) => {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(inputs));
  } catch {
    // The file is too large for the browser's storage.
    sessionStorage.setItem(KEY, JSON.stringify({ ...inputs, many: undefined }));
  }
});

export const tracer = createTracer();

export const isRaw = ({ raw }: TraceInputs): boolean => !useApp.getState().model?.hasChat || (raw ?? false);

export const hasWindow = ({ method, over }: Settings): boolean =>
  method === 'patch' && (over === 'attention' || over === 'mlp');

/** Zeroing and direct contributions look at the clean run alone. A mean is taken over contrasting prompts too. */
export const usesContrast = ({ on, method, contrast }: TraceInputs): boolean =>
  on !== 'between' && (method === 'patch' || (method === 'mean' && contrast === 'corrupt'));

export function pairsOf(inputs: TraceInputs): TextPair[] {
  const { typed, contrast, many, on } = inputs;
  if (many) return on === 'between' ? many.pairs.map(({ corrupt: _, noise: __, ...pair }) => pair) : many.pairs;
  const given = (text: string): string | undefined => (text.trim() === '' ? undefined : text);
  const { clean, answer, start, versus } = typed;
  const other = usesContrast(inputs) && { [contrast]: given(typed[contrast]) };
  return [
    {
      clean,
      answer,
      start: isRaw(inputs) ? undefined : given(start),
      versus: answer ? versus || undefined : undefined,
      ...other,
    },
  ];
}

/** What must still be typed, if anything. */
export function missingIn(inputs: TraceInputs): string | undefined {
  const { clean, corrupt, noise, answer } = pairsOf(inputs)[0]!;
  if (clean.trim() === '') return 'Type a prompt.';
  if (inputs.on === 'between' || inputs.many) return undefined;
  if (inputs.method === 'patch' && (corrupt ?? noise) === undefined)
    return inputs.contrast === 'noise' ? 'Type the words to blur.' : 'Type a contrasting prompt.';
  return answer === '' ? 'Type or pick an answer.' : undefined;
}

export function requestOf(inputs: TraceInputs, patch: string | undefined): TraceRequest {
  const { on, over, method, window } = inputs;
  return {
    patch: on === 'base' ? null : (patch ?? null),
    pairs: pairsOf(inputs),
    raw: isRaw(inputs),
    over,
    method,
    between: on === 'between',
    window: hasWindow(inputs) ? window : 1,
  };
}

/** Settles once the script's patch is known, so that a trace is of what is on screen. */
const scriptHasRun = (): Promise<void> =>
  new Promise((resolve) => {
    const check = (): void => {
      if (useEvaluation.getState().running) return;
      stop();
      resolve();
    };
    const stop = useEvaluation.subscribe(check);
    check();
  });

export async function runTrace(): Promise<void> {
  if (getState().on !== 'base') await scriptHasRun().then(runIfWaiting);
  if (!missingIn(getState())) await tracer.run(requestOf(getState(), useEvaluation.getState().patch?.sha256));
}

/** Other settings follow where they must. A picture that is on show is drawn again. */
export function changeSettings(changes: Partial<Settings>): void {
  const next = { ...getState(), ...changes };
  if (next.on === 'between') next.method = 'patch';
  if (changes.method && changes.method !== 'patch' && !['heads', 'neurons'].includes(next.over))
    next.over = 'components';
  if (changes.method === 'patch' && next.over === 'components') next.over = 'heads';
  setState(next);
  if (tracer.use.getState().request) runTrace().catch(report);
}

export function typedAs(pair: TextPair): Pick<TraceInputs, 'typed' | 'contrast' | 'many'> {
  const { clean, corrupt = '', noise = '', start = '', answer, versus = '' } = pair;
  return {
    typed: { clean, corrupt, noise, start, answer, versus },
    contrast: noise ? 'noise' : 'corrupt',
    many: undefined,
  };
}

/** Shows the Trace view with these inputs, and traces them. */
export function openTrace({ pairs, name = 'Pairs', ...settings }: TraceQuestion): Promise<void> {
  setState({ ...BLANK, ...typedAs(pairs[0]!), ...settings, ...(pairs.length > 1 && { many: { name, pairs } }) }, true);
  show('trace');
  return runTrace();
}

/** `path` is a file that the user has picked. */
export async function openPairs(path: string): Promise<void> {
  const name = fileName(path);
  // The place of an upload's copy means nothing to the user.
  const pairs = await call('tracePairs', { path }).catch((error: Error) =>
    Promise.reject(new Error(error.message.replaceAll(path, name))),
  );
  setState({ many: { name, pairs } });
}
