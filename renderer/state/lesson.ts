// The lesson on show, and what the learner has done in it. It survives a reload.
import { create } from 'zustand';
import type { Input, Result } from '../host/client';
import { show } from './app';

export type LessonKey = Input<'lesson'>['lesson'];

interface State {
  key?: LessonKey;
  /** Rises when the file must be read again. */
  reads: number;
  /** The version of the file that the rest is about, and what each of its steps runs and asks. */
  read?: { version: string; tasks: string[] };
  step: number;
  /** By step: the script in its box, the one that was applied, the option that was picked, and a prompt of one's own. */
  typed: Record<number, string>;
  applied: Record<number, string>;
  picked: Record<number, number>;
  asked: Record<number, string>;
  presenting: boolean;
}

const KEY = 'intraweight.lesson';
const FRESH = { read: undefined, step: 0, typed: {}, applied: {}, picked: {}, asked: {} };

export const useLesson = create<State>(() => ({
  ...FRESH,
  reads: 0,
  presenting: false,
  ...(JSON.parse(sessionStorage.getItem(KEY) ?? '{}') as Partial<State>),
}));

useLesson.subscribe((state) => sessionStorage.setItem(KEY, JSON.stringify(state)));

/** Every step goes back to the lesson's own script. */
export const forgetEdits = (): void => useLesson.setState({ typed: {}, applied: {} });

export const rereadLesson = (): void => useLesson.setState(({ reads }) => ({ reads: reads + 1 }));

/** After the file has changed, the learner's work moves with its step, and is dropped where the step's task is another. */
export function followLesson({ version, steps }: Result<'lesson'>): void {
  const tasks = steps.map(({ kind, script, solution, asks, options }) =>
    JSON.stringify([kind, script, solution, asks, options]),
  );
  const { read, step, typed, applied, picked, asked } = useLesson.getState();
  const free: (string | undefined)[] = [...tasks];
  const places = (read?.tasks ?? tasks).map((task) => {
    const place = free.indexOf(task);
    if (place >= 0) free[place] = undefined;
    return place;
  });
  const moved = <T>(byStep: Record<number, T>): Record<number, T> =>
    Object.fromEntries(places.flatMap((place, old) => (place >= 0 && old in byStep ? [[place, byStep[old]!]] : [])));
  useLesson.setState({
    read: { version, tasks },
    step: (places[step] ?? -1) >= 0 ? places[step]! : Math.min(step, steps.length - 1),
    typed: moved(typed),
    applied: moved(applied),
    picked: moved(picked),
    asked: moved(asked),
  });
}

export function openLesson(key: LessonKey | undefined): void {
  useLesson.setState({ ...FRESH, key, presenting: false });
  rereadLesson();
  show('lessons');
}
