// Opinions on their way to the host. The browser keeps each until it is stored, since a host that restarts is opened in a new page.
import { create } from 'zustand';
import { plural } from '../../main/common/text';
import { call, type Input } from '../host/client';
import { notify, report } from './app';
import { noteLabel, useReviewList } from './review-list';

/** With who gave it and what they could see, both of which may change before it is stored. */
export type Given = Input<'addLabel'>;

interface State {
  unsaved: ReadonlyMap<string, Given>;
  /** Why each that was tried isn't stored. */
  failures: ReadonlyMap<string, string>;
}

const RETRY_MS = 2000;
const STORAGE = 'intraweight.label.';

export const useUnsaved = create<State>(() => ({ unsaved: new Map(), failures: new Map() }));

const { getState, setState } = useUnsaved;

let saves: Promise<unknown> = Promise.resolve();
let timer: ReturnType<typeof setTimeout> | undefined;

export const keyOf = (rollout: string | undefined, reviewer: string): string => `${rollout}\n${reviewer}`;

const storagePrefix = (): string => `${STORAGE}${useReviewList.getState().labels!.folder}\n`;

const without = <T>(map: ReadonlyMap<string, T>, key: string): Map<string, T> =>
  new Map([...map].filter(([other]) => other !== key));

export function discard(key: string): void {
  localStorage.removeItem(storagePrefix() + key);
  setState(({ unsaved, failures }) => ({ unsaved: without(unsaved, key), failures: without(failures, key) }));
}

/** One that the host refuses stays, and holds up no other. */
async function saveAll(): Promise<void> {
  for (const key of getState().unsaved.keys()) {
    const given = getState().unsaved.get(key);
    if (!given) continue;
    try {
      noteLabel(await call('addLabel', { ...given, trace_id: given.trace_id ?? null }));
      if (getState().unsaved.get(key) === given) discard(key);
    } catch (error) {
      const { name, message } = error as Error;
      if (getState().unsaved.has(key)) setState(({ failures }) => ({ failures: new Map(failures).set(key, message) }));
      if (name === 'Offline') return saveAfter(RETRY_MS);
    }
  }
}

export function saveOpinions(): Promise<unknown> {
  clearTimeout(timer);
  return (saves = saves.then(saveAll).catch(report));
}

function saveAfter(milliseconds: number): void {
  clearTimeout(timer);
  timer = setTimeout(saveOpinions, milliseconds);
}

export function give(given: Given, pause: number): void {
  const key = keyOf(given.rollout, given.reviewer);
  setState(({ unsaved }) => ({ unsaved: new Map(unsaved).set(key, given) }));
  saveAfter(pause);
  localStorage.setItem(storagePrefix() + key, JSON.stringify(given));
}

/** Those that were given in another folder wait for a word, since that may be this workspace before a move, or another one. */
export function recoverOpinions(): void {
  const listed = new Set(useReviewList.getState().list!.rollouts.map(({ id }) => id));
  const kept = Object.entries<string>(localStorage)
    .filter(([key]) => key.startsWith(STORAGE))
    .map(([key, json]) => ({ key, given: JSON.parse(json) as Given, isOurs: key.startsWith(storagePrefix()) }));
  for (const { given } of kept.filter(({ isOurs }) => isOurs)) give(given, 0);
  const others = kept.filter(({ given, isOurs }) => !isOurs && listed.has(given.rollout));
  const run = (): void => {
    for (const { key, given } of others) {
      give(given, 0);
      localStorage.removeItem(key);
    }
  };
  if (others.length > 0)
    notify(
      `This browser has ${plural(others.length, 'unsaved label')} on these rollouts, from a workspace in another place.`,
      {
        stays: true,
        action: { label: 'Store here', run },
      },
    );
}

addEventListener('beforeunload', (event) => {
  if (getState().unsaved.size === 0) return;
  void saveOpinions();
  event.preventDefault();
});
