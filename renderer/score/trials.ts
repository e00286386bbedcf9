// Scores several versions of the script, one after another. The host keeps their answers, so a stopped run resumes.
import { create } from 'zustand';
import { formatCount } from '../../main/common/text';
import { call, latestOnly } from '../host/client';
import { useApp } from '../state/app';
import { currentDraft, taskKeyOf, useDraft } from '../state/draft';
import { buildPatch } from '../state/evaluation';
import type { Score } from '../state/live-score';
import { activeScript, MAX_OUTLINED, useScript } from '../state/script';

/** A version either has a score or says why not. */
export type Trial<About> = About & { script: string; score?: Score; failure?: string };

interface Trials<About> {
  trials: Trial<About>[];
  /** The script, the task and the model that they were made from. */
  basis?: { script: string; context: string };
  running: boolean;
}

const contextNow = (): string =>
  JSON.stringify([useApp.getState().model?.revision, useDraft.getState().opened, taskKeyOf(currentDraft())]);

export function createTrials<About>() {
  const useStore = create<Trials<About>>(() => ({ trials: [], running: false }));
  const nextSignal = latestOnly();

  async function run(trials: Trial<About>[]): Promise<void> {
    const signal = nextSignal();
    const task = taskKeyOf(currentDraft());
    const context = contextNow();
    useStore.setState({ trials, basis: { script: activeScript(), context }, running: true });
    for (const [i, { script }] of trials.entries()) {
      if (context !== contextNow()) break;
      const outcome = await (async () => {
        const { patch, diagnostics } = await buildPatch(script, signal);
        if (!patch) return { failure: `Line ${diagnostics[0]!.line}: ${diagnostics[0]!.message}` };
        return { score: await call('score', { task, patch: patch.sha256, background: true }, { signal }) };
      })().catch((error: Error) => ({ failure: error.message }));
      if (signal.aborted) return;
      useStore.setState((state) => ({ trials: state.trials.with(i, { ...trials[i]!, ...outcome }) }));
    }
    useStore.setState({ running: false });
  }

  function stop(): void {
    nextSignal();
    useStore.setState({ running: false });
  }

  /** Those of another task or model are gone. Those of an older script stay, marked `outdated`. */
  function useTrials() {
    const { trials, basis, running } = useStore();
    useDraft();
    useScript();
    const kept = basis?.context === contextNow() ? trials : [];
    const done = kept.filter(({ score, failure }) => score ?? failure).length;
    return {
      trials: kept,
      done,
      running,
      basis: basis?.script,
      outdated: kept.length > 0 && basis?.script !== activeScript(),
    };
  }

  return { run, stop, useTrials };
}

export const obstacleToTrials = (): string | undefined =>
  currentDraft().script.length > MAX_OUTLINED
    ? `This works on scripts of up to ${formatCount(MAX_OUTLINED)} characters. Use loops, and keep arrays in .npy files.`
    : undefined;
