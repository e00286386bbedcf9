// Which of the candidate tasks an experiment plays.
import type { Work } from '../../../common/work';
import type { Bench } from '../bench';
import { calibrateAhead } from '../calibrate-ahead';
import type { TaskKey } from '../task';

export interface Candidates {
  /** In the order in which they are tried, by family. */
  families: Map<string, TaskKey[]>;
  /** So many eligible ones a family, or else all. */
  episodes?: number;
  /** Rows whose private items we can't build. */
  refused?: Selection['ineligible'];
}

export interface SelectedTask {
  key: TaskKey;
  /** The episode's id. */
  task: string;
  family: string;
  /** Another catalogue's may have 64 bits, and is text. */
  seed: number | string;
  title: string;
}

export interface Selection {
  tasks: SelectedTask[];
  ineligible: (Omit<SelectedTask, 'key'> & { reasons: string[] })[];
  /** Those with no eligible task. They have no reward, and no part in the macro reward. */
  unscored_families: string[];
}

/** Calibrates no more than it must. The pristine answers are cached, so a second time is quick. */
export async function selectTasks(
  bench: Bench,
  { families, episodes = Infinity, refused = [] }: Candidates,
  { signal, onProgress }: Work = {},
): Promise<Selection> {
  const selection: Selection = { tasks: [], ineligible: [...refused], unscored_families: [] };
  await calibrateAhead(bench, [...families.values()], episodes, { signal, onProgress });
  for (const [done, [family, keys]] of [...families].entries()) {
    let found = 0;
    for (const key of keys) {
      if (found === episodes) break;
      signal?.throwIfAborted();
      const label = `Finding eligible tasks (${family}${'seed' in key ? `, seed ${key.row?.seed ?? key.seed}` : ''})`;
      const report = (): void => onProgress?.({ label, done, total: families.size, unit: 'items' });
      const { episode, draft, calibration } = await bench.calibrate(key, { signal, onProgress: report });
      const named = { task: episode.id, family, seed: episode.source_row?.seed ?? episode.seed, title: draft.title };
      if (selection.tasks.some(({ task }) => task === episode.id)) continue;
      if (calibration.eligible) {
        selection.tasks.push({ key, ...named });
        found++;
      } else selection.ineligible.push({ ...named, reasons: calibration.reasons });
    }
    if (found === 0) selection.unscored_families.push(family);
  }
  return selection;
}
