// Which panes are folded away. One with nothing to show starts folded, and the user's choice for either case is kept.
import { useSyncExternalStore } from 'react';
import { create } from 'zustand';

export interface Fold {
  isFolded: boolean;
  toggle(): void;
}

const KEY = 'intraweight.folds';

const useChoices = create(() => JSON.parse(localStorage.getItem(KEY) ?? '{}') as Record<string, boolean>);

useChoices.subscribe((choices) => localStorage.setItem(KEY, JSON.stringify(choices)));

export function foldOf(name: string, isIdle: boolean): Fold {
  const key = isIdle ? `${name}, idle` : name;
  const isFolded = useChoices.getState()[key] ?? isIdle;
  return { isFolded, toggle: () => useChoices.setState({ [key]: !isFolded }) };
}

export function useFold(name: string, isIdle: boolean): Fold {
  useChoices(() => foldOf(name, isIdle).isFolded);
  return foldOf(name, isIdle);
}

function onResize(listener: () => void): () => void {
  addEventListener('resize', listener);
  return () => removeEventListener('resize', listener);
}

export const useIsNarrowerThan = (pixels: number): boolean => useSyncExternalStore(onResize, () => innerWidth < pixels);
