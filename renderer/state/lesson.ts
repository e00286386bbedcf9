// The lesson on show, and what the learner has done in it. It survives a reload.
import { create } from 'zustand';
import type { Input } from '../host/client';
import { show } from './app';

export type LessonKey = Input<'lesson'>['lesson'];

interface State {
  key?: LessonKey;
  step: number;
  /** By step: the script in its box, the one that was applied, the option that was picked, and a prompt of one's own. */
  typed: Record<number, string>;
  applied: Record<number, string>;
  picked: Record<number, number>;
  asked: Record<number, string>;
  presenting: boolean;
}

const KEY = 'intraweight.lesson';
const FRESH = { step: 0, typed: {}, applied: {}, picked: {}, asked: {} };

export const useLesson = create<State>(() => ({
  ...FRESH,
  presenting: false,
  ...(JSON.parse(sessionStorage.getItem(KEY) ?? '{}') as Partial<State>),
}));

useLesson.subscribe((state) => sessionStorage.setItem(KEY, JSON.stringify(state)));

/** Every step goes back to the lesson's own script. */
export const forgetEdits = (): void => useLesson.setState({ typed: {}, applied: {} });

export function openLesson(key: LessonKey | undefined): void {
  useLesson.setState({ ...FRESH, key, presenting: false });
  show('lessons');
}
