// Whose weights the inspector and the probe show: the script's, or in the Review view a rollout's.
import { createContext, useContext } from 'react';
import { show, useApp } from './app';
import { type PatchSummary, useEvaluation } from './evaluation';
import { showTab } from './review';

export const RecordedWeights = createContext<PatchSummary | undefined>(undefined);

export function useInspected(): { patch: PatchSummary | undefined; isEditable: boolean } {
  const [recorded, own] = [useContext(RecordedWeights), useEvaluation((state) => state.patch)];
  return { patch: recorded ?? own, isEditable: recorded === undefined };
}

export const showInspector = (view: 'weights' | 'probe'): void =>
  useApp.getState().view === 'review' ? showTab(view) : show(view);
