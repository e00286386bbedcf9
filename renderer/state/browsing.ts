// A model that can be browsed and edited, but not run. A banner says why, and what needs to run it is hidden.
import { show, showInstead, useApp, type View, watch } from './app';
import { currentDraft, useDraft } from './draft';

export const isBrowseOnly = (): boolean => useApp.getState().status?.obstacle !== undefined;

export const useIsBrowseOnly = (): boolean => useApp(isBrowseOnly);

export function isViewHidden(view: View): boolean {
  if (!isBrowseOnly()) return false;
  // A circuit runs without the model, and an episode that is open must be left from somewhere.
  if (view === 'score') return !currentDraft().circuit && currentDraft().episode === undefined;
  if (view === 'agent') return useApp.getState().status?.guest === undefined;
  return view === 'probe' || view === 'trace' || view === 'sideEffects';
}

/** Weights stands in for a hidden view, and for Start once such a model has opened, since there is no task to choose. */
export function followBrowsing(): void {
  const isLost = (): boolean => isViewHidden(useApp.getState().view);
  watch([useApp, useDraft], isLost, () => isLost() && showInstead('weights'));
  useApp.subscribe(({ status, view }, { status: before }) => {
    const hasOpened = before && before.model?.revision !== status?.model?.revision;
    if (hasOpened && view === 'start' && isBrowseOnly()) show('weights');
  });
}
