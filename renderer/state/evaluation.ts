// The sandbox: runs the script as it is typed, and holds the patch that it gives.
import { create } from 'zustand';
import type { Progress } from '../../main/common/work';
import { call, type CallOptions, type Input, delay, latestOnly, onUnknownPatch, type Result } from '../host/client';
import { useApp, watch } from './app';
import { editedModel, useCircuit } from './circuit';
import { currentDraft, useDraft } from './draft';
import { activeScript, useScript } from './script';

export type PatchSummary = NonNullable<Result<'runScript'>['patch']>;

interface Evaluation extends Omit<Result<'runScript'>, 'patch'> {
  /** The text that the diagnostics and effects belong to. */
  script: string;
  running: boolean;
  /** How far a run has come that is taking a while. */
  progress?: Progress;
  /** The figures and files are an older text's, because this one stopped before it made them. */
  isOlder: boolean;
  /** The last that the script gave. While it has a mistake or waits to be run, that is an older text's. */
  patch?: PatchSummary;
  /** The host failed, which is not the script's mistake. */
  failure?: string;
}

const TYPING_PAUSE_MS = 180;
const CIRCUIT_PAUSE_MS = 40;
const PROGRESS_AFTER_MS = 1500;
const STARTING = { label: 'Running the script' };

const NOTHING = {
  script: '',
  diagnostics: [],
  printed: [],
  effects: [],
  figures: [],
  files: [],
  isOlder: false,
  isHeavy: false,
  waitsAt: undefined,
  progress: undefined,
  patch: undefined,
  failure: undefined,
};

export const useEvaluation = create<Evaluation>(() => ({ ...NOTHING, running: false }));

const { getState, setState } = useEvaluation;

const emptyPatches = new Set<string>();

export const outputsOf = ({ figures, files }: Pick<Evaluation, 'figures' | 'files'>): number =>
  figures.length + files.length;

export const isEmptyPatch = (hash: string): boolean => emptyPatches.has(hash);

export const hasMistake = ({ diagnostics }: Pick<Evaluation, 'diagnostics'>): boolean =>
  diagnostics.some(({ severity }) => severity === 'error');

/** The script is too heavy to run as it is typed, or its run was cancelled. */
export const isWaiting = ({ waitsAt }: Pick<Evaluation, 'waitsAt'>): boolean => waitsAt !== undefined;

/** Runs any script in the current draft's folder. */
export async function buildPatch(
  script: string,
  { unasked, ...options }: CallOptions<'runScript'> & Pick<Input<'runScript'>, 'unasked'> = {},
): Promise<Result<'runScript'>> {
  const { folder, circuit } = currentDraft();
  const subject = circuit && { circuit: circuit.task, inAttempt: circuit.attempt !== undefined };
  // A step of a replay leaves statements out.
  const isPartial = script !== currentDraft().script;
  const result = await call('runScript', { script, folder, isPartial, unasked, ...subject }, options);
  if (result.patch?.changed_parameters === 0) emptyPatches.add(result.patch.sha256);
  return result;
}

const nextSignal = latestOnly();
let patchScript = '';

/** An unchanged figure keeps its identity, so that it isn't drawn again at each keystroke. */
const keepingSame = <T>(items: T[], before: T[]): T[] =>
  items.map((item, i) => (JSON.stringify(item) === JSON.stringify(before[i]) ? before[i]! : item));

/** With a `pause`, the script was only typed, and a heavy one stops and waits. Without one, the user asked for the run. */
export async function evaluate(pause?: number): Promise<void> {
  const signal = nextSignal();
  if (!editedModel() || currentDraft().episode) return setState({ ...NOTHING, running: false });
  const [script, started, wasHeavy] = [activeScript(), Date.now(), getState().isHeavy];
  setState({ running: true, progress: pause === undefined && isWaiting(getState()) ? STARTING : undefined });
  const onProgress = (progress: Progress): void => {
    if (getState().progress || Date.now() - started > PROGRESS_AFTER_MS) setState({ progress });
  };
  try {
    await delay(pause ?? 0, signal);
    const result = await buildPatch(script, {
      signal,
      onProgress,
      unasked: pause === undefined ? undefined : { wasHeavy },
    });
    if (result.patch) patchScript = script;
    // A script that has never run leaves the base in place.
    const patch = result.patch ?? getState().patch ?? (await buildPatch((patchScript = ''), { signal })).patch!;
    const before = getState();
    const effects = useScript.getState().outline.error ? before.effects : result.effects;
    const isOlder = !result.patch && outputsOf(result) < outputsOf(before);
    const { figures, files } = isOlder ? before : result;
    setState({
      ...result,
      effects,
      script,
      patch,
      files,
      isOlder,
      figures: keepingSame(figures, before.figures),
      waitsAt: result.waitsAt,
      // A mistake may have stopped it short of its heavy part.
      isHeavy: result.isHeavy || (wasHeavy && !result.patch),
      running: false,
      progress: undefined,
      failure: undefined,
    });
  } catch (error) {
    if (!signal.aborted) setState({ running: false, progress: undefined, failure: (error as Error).message });
  }
}

/** The host remembers what was computed, so the next run goes on from there. */
export async function cancelRun(): Promise<void> {
  const signal = nextSignal();
  const before = getState();
  const left = { diagnostics: [], printed: [], effects: [], isOlder: outputsOf(before) > 0 };
  setState({ ...left, script: activeScript(), waitsAt: 0, isHeavy: true, running: false, progress: undefined });
  if (!before.patch) setState({ patch: (await buildPatch((patchScript = ''), { signal })).patch! });
}

/** For what needs the patch of the script on screen: a script that waits is run first, with its progress on show. */
export async function runIfWaiting(): Promise<void> {
  if (!isWaiting(getState())) return;
  await evaluate();
  if (isWaiting(getState())) throw new Error('The script has not run to its end. Run it, and try again.');
}

export function startEvaluating(): void {
  onUnknownPatch(() => buildPatch(patchScript));
  let context = '';
  const contextNow = (): string =>
    `${useApp.getState().session} ${useDraft.getState().opened} ${currentDraft().episode ?? currentDraft().circuit?.attempt} ${editedModel()?.revision}`;
  let script: string | undefined;
  let edits = 0;
  const select = (): unknown => {
    if (script !== (script = activeScript())) edits++;
    return [contextNow(), edits, currentDraft().folder];
  };
  watch([useApp, useDraft, useScript, useCircuit], select, () => {
    const fresh = context !== (context = contextNow());
    if (fresh) setState(NOTHING);
    void evaluate(fresh ? 0 : currentDraft().circuit ? CIRCUIT_PAUSE_MS : TYPING_PAUSE_MS);
  });
}

/** The hash of the patch that the script on screen gives, once it has run. */
export function shownPatch(): string | undefined {
  const shown = useEvaluation.getState();
  return shown.script === activeScript() && !hasMistake(shown) && !isWaiting(shown) ? shown.patch?.sha256 : undefined;
}

/** Whether a result is of what is on screen. One script gives another patch when a file that it loads has changed. */
export const isOnScreen = (script: string, patch: string | undefined): boolean =>
  script === activeScript() && (patch === undefined || patch === (shownPatch() ?? patch));
