// The sandbox: runs the script as it is typed, and holds the patch that it gives.
import { create } from 'zustand';
import { call, delay, latestOnly, onUnknownPatch, type Result } from '../host/client';
import { useApp, watch } from './app';
import { editedModel, useCircuit } from './circuit';
import { currentDraft, useDraft } from './draft';
import { activeScript, useScript } from './script';

export type PatchSummary = NonNullable<Result<'runScript'>['patch']>;

interface Evaluation extends Omit<Result<'runScript'>, 'patch'> {
  /** The text that the diagnostics and effects belong to. */
  script: string;
  running: boolean;
  /** The last that the script gave. While it has a mistake, that is an older text's. */
  patch?: PatchSummary;
  /** The host failed, which is not the script's mistake. */
  failure?: string;
}

const TYPING_PAUSE_MS = 180;
const CIRCUIT_PAUSE_MS = 40;

const NOTHING = { script: '', diagnostics: [], printed: [], effects: [], patch: undefined, failure: undefined };

export const useEvaluation = create<Evaluation>(() => ({ ...NOTHING, running: false }));

const { getState, setState } = useEvaluation;

const emptyPatches = new Set<string>();

export const isEmptyPatch = (hash: string): boolean => emptyPatches.has(hash);

export const hasMistake = ({ diagnostics }: Pick<Evaluation, 'diagnostics'>): boolean =>
  diagnostics.some(({ severity }) => severity === 'error');

/** Runs any script in the current draft's folder. */
export async function buildPatch(script: string, signal?: AbortSignal): Promise<Result<'runScript'>> {
  const { folder, circuit } = currentDraft();
  const subject = circuit && { circuit: circuit.task, inAttempt: circuit.attempt !== undefined };
  // A step of a replay leaves statements out.
  const isPartial = script !== currentDraft().script;
  const result = await call('runScript', { script, folder, isPartial, ...subject }, { signal });
  if (result.patch?.changed_parameters === 0) emptyPatches.add(result.patch.sha256);
  return result;
}

const nextSignal = latestOnly();
let patchScript = '';

export async function evaluate(pause = 0): Promise<void> {
  const signal = nextSignal();
  if (!editedModel() || currentDraft().episode) return setState({ ...NOTHING, running: false });
  const script = activeScript();
  setState({ running: true });
  try {
    await delay(pause, signal);
    const result = await buildPatch(script, signal);
    if (result.patch) patchScript = script;
    // A script that has never run leaves the base in place.
    const patch = result.patch ?? getState().patch ?? (await buildPatch((patchScript = ''), signal)).patch!;
    const effects = useScript.getState().outline.error ? getState().effects : result.effects;
    setState({ ...result, effects, script, patch, running: false, failure: undefined });
  } catch (error) {
    if (!signal.aborted) setState({ running: false, failure: (error as Error).message });
  }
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
  return shown.script === activeScript() && !hasMistake(shown) ? shown.patch?.sha256 : undefined;
}

/** Whether a result is of what is on screen. One script gives another patch when a file that it loads has changed. */
export const isOnScreen = (script: string, patch: string | undefined): boolean =>
  script === activeScript() && (patch === undefined || patch === (shownPatch() ?? patch));
