// Which tasks a model can be graded on: found by a sweep, or shipped for the default model.
import shipped from '../../../resources/iwibench/calibration.json';
import { jsonDigest } from '../../common/hash';
import type { Work } from '../../common/work';
import type { ModelIdentity } from '../../model/checkpoint';
import { runtimeInfo } from '../../compute/runtime';
import type { Bench } from './bench';
import { calibrateAhead } from './calibrate-ahead';
import { privateItems } from './episode';
import { LATEST_ITEMS } from './item-versions';
import { SCORER_VERSION } from './rules';
import { buildTask, type Task } from './task';
import type { WorkerInfo } from './workers';

export interface SweptTask {
  family: string;
  seed: number;
  title: string;
  eligible: boolean;
  reasons: string[];
  targets: number;
  /** Of the candidate items, so that a verdict is never taken for that of other items. */
  items_sha256: string;
}

const digestOf = ({ episode }: Task): string =>
  jsonDigest([privateItems(episode), episode.calibration_requirements, SCORER_VERSION]);

/** Every answer is cached as it ends, so a sweep that was stopped goes on from there. */
export async function sweep(
  bench: Bench,
  families: readonly string[],
  seeds: readonly number[],
  { signal, onProgress }: Work = {},
) {
  const tasks: SweptTask[] = [];
  await calibrateAhead(
    bench,
    families.map((family) => seeds.map((seed) => ({ family, seed }))),
    Infinity,
    { signal, onProgress },
  );
  const workers = new Map<string, WorkerInfo>();
  for (const family of families) {
    for (const seed of seeds) {
      onProgress?.({ label: 'Calibrating', done: tasks.length, total: families.length * seeds.length, unit: 'items' });
      const { draft, episode, calibration, by } = await bench.calibrate({ family, seed }, { signal });
      const { eligible, reasons } = calibration;
      if (by) workers.set(by.worker, by);
      tasks.push({
        family,
        seed,
        title: draft.title,
        eligible,
        reasons,
        targets: episode.targets.length,
        items_sha256: digestOf(buildTask({ family, seed }, bench.model.identity)),
      });
    }
  }
  return {
    ...bench.model.identity,
    family_version: LATEST_ITEMS,
    scorer_version: SCORER_VERSION,
    ...runtimeInfo(bench.model.execution),
    ...(workers.size > 0 && { workers: [...workers.values()] }),
    tasks,
  };
}

/** For showing only. Another processor may flip an answer, so a grade always calibrates for itself. */
export function shippedVerdict(task: Task, { model_id, revision }: ModelIdentity): SweptTask | undefined {
  if (shipped.model_id !== model_id || shipped.revision !== revision) return undefined;
  const { family, seed } = task.episode;
  const found = (shipped.tasks as SweptTask[]).find((one) => one.family === family && one.seed === seed);
  return found?.items_sha256 === digestOf(task) ? found : undefined;
}
