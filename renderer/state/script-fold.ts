// The script folds away by itself in a view that is for looking, for as long as it is empty.
import { create } from 'zustand';
import { type Fold, foldOf, useFold } from '../ui/folds';
import { useApp, type View, watch } from './app';
import { currentDraft, useDraft } from './draft';

const FOR_LOOKING: View[] = ['weights', 'trace', 'runs'];

const useIdle = create(() => false);

const isEmpty = (): boolean => currentDraft().script === '';

export function followScriptFold(): void {
  // Only on the way into a view, so that it doesn't close on someone who has just deleted the last line.
  watch(
    [useApp],
    () => useApp.getState().view,
    () => useIdle.setState(isEmpty() && FOR_LOOKING.includes(useApp.getState().view)),
  );
  useDraft.subscribe(() => isEmpty() || useIdle.setState(false));
}

export const scriptFold = (): Fold => foldOf(`script in ${useApp.getState().view}`, useIdle.getState());

export const useScriptFold = (): Fold => useFold(`script in ${useApp((state) => state.view)}`, useIdle());
