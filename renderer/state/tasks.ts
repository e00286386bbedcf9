import type { OwnGroup, OwnItem, OwnTask } from '../../main/benches/iwibench/own-task';
import { create } from 'zustand';
import { formatCount } from '../../main/common/text';
import { show } from './app';
import { changeDraft, currentDraft, newDraft } from './draft';

export type ScoreTab = 'answers' | 'items' | 'sweep' | 'blame';

export const useScoreTab = create<{ tab: ScoreTab }>(() => ({ tab: 'answers' }));

/** The tasks that Start lists, where they are not those around the draft's. */
export const useBrowsedTasks = create<{ around?: { family: string; seed: number } }>(() => ({}));

export function browseTasks(family: string, seed: number): void {
  useBrowsedTasks.setState({ around: { family, seed } });
  show('start');
}

const MAX_ITEMS = 1000;

const EMPTY: OwnTask = {
  format: 'intraweight.task.v1',
  title: '',
  objective: '',
  max_new_tokens: 48,
  targets: [],
  controls: [],
};

export function showScore(tab: ScoreTab): void {
  useScoreTab.setState({ tab });
  show('score');
}

export const changeOwnTask = (changes: Partial<OwnTask>): void =>
  changeDraft({ own: { ...(currentDraft().own ?? EMPTY), ...changes } });

/** Makes the draft's own task the one that is scored, and adds items to it. */
export function addOwnItems(items: Partial<Record<OwnGroup, OwnItem[]>>): void {
  if (currentDraft().episode) throw new Error("An episode's task can't change. Leave the episode first.");
  if (currentDraft().circuit)
    throw new Error('Items are for the language model, and this draft is a circuit. Start a new draft first.');
  const own = currentDraft().own ?? EMPTY;
  const [targets, controls] = [own.targets.concat(items.targets ?? []), own.controls.concat(items.controls ?? [])];
  if (Math.max(targets.length, controls.length) > MAX_ITEMS)
    throw new Error(
      `That would make more than ${formatCount(MAX_ITEMS)} targets or controls, which is the limit. Start another task.`,
    );
  changeDraft({ own: { ...own, targets, controls }, useOwn: true });
}

/** A task that the draft already holds stays there, and the script goes on in a new draft. */
export async function adoptOwnTask(own: OwnTask = EMPTY): Promise<void> {
  const { own: held, script, folder, episode, circuit } = currentDraft();
  const occupied =
    held && held.targets.length + held.controls.length > 0 && JSON.stringify(held) !== JSON.stringify(own);
  if (circuit) await newDraft({ own, useOwn: true });
  else if (occupied || episode) await newDraft({ script, folder, own, useOwn: true });
  else changeDraft({ own, useOwn: true });
  showScore(own === EMPTY ? 'items' : 'answers');
}

export async function chooseTask(task: { family: string; seed: number }): Promise<void> {
  useBrowsedTasks.setState({ around: undefined });
  if (currentDraft().episode ?? currentDraft().circuit) await newDraft({ task, useOwn: false });
  else changeDraft({ task, useOwn: false });
  showScore('answers');
}
