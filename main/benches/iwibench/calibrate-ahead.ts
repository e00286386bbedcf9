import { sum } from '../../common/lists';
import type { Work } from '../../common/work';
import type { Bench } from './bench';
import type { TaskKey } from './task';

/** Of one list, in the queue at a time. */
const MAX_AT_ONCE = 200;

/**
 * Keeps workers busy with the tasks that a loop is about to calibrate one by one: of each list, those up to its first
 * `enough` eligible ones. Without workers it does nothing.
 */
export async function calibrateAhead(
  bench: Bench,
  lists: readonly (readonly TaskKey[])[],
  enough: number,
  { signal, onProgress }: Work,
): Promise<void> {
  if (!bench.workers) return;
  const total = sum(lists.map(({ length }) => Math.min(length, enough)));
  let done = 0;
  async function isEligible(key: TaskKey): Promise<number> {
    const { eligible } = (await bench.calibrate(key, { signal })).calibration;
    if (eligible || enough === Infinity)
      onProgress?.({ label: 'Calibrating on workers', done: ++done, total, unit: 'items' });
    return Number(eligible);
  }
  await Promise.all(
    lists.map(async (keys) => {
      for (let [found, next] = [0, 0]; found < enough && next < keys.length;)
        found += sum(
          await Promise.all(keys.slice(next, (next += Math.min(enough - found, MAX_AT_ONCE))).map(isEligible)),
        );
    }),
  );
}
