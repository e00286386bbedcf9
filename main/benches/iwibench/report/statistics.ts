import { mean, sum } from '../../../common/lists';
import { Random } from '../../../common/random';
import type { Interval } from '../../../harness/single-turn/interval';

export const RESAMPLES = 10_000;

/** The values of each task's episodes, by family. */
export type Strata = readonly (readonly (readonly number[])[])[];

/** The mean of each family's episodes, then the mean of the families. */
export const macroOf = (strata: Strata): number => mean(strata.map((tasks) => mean(tasks.flat())));

/**
 * A 95% percentile interval for `macroOf`. Tasks are drawn again within each family, a task's episodes together, since
 * those are not independent. A family of one task would add no width, so there is then no interval.
 */
export function bootstrap(strata: Strata): Interval | null {
  if (strata.some(({ length }) => length < 2)) return null;
  const random = new Random('bootstrap');
  const families = strata.map((tasks) => ({ sums: tasks.map(sum), counts: tasks.map(({ length }) => length) }));
  const draws = Float64Array.from({ length: RESAMPLES }, () => {
    let macro = 0;
    for (const { sums, counts } of families) {
      let [total, count] = [0, 0];
      for (let i = 0; i < sums.length; i++) {
        const task = random.integer(0, sums.length - 1);
        total += sums[task]!;
        count += counts[task]!;
      }
      macro += total / count;
    }
    return macro / families.length;
  }).sort();
  return [draws[Math.round(0.025 * RESAMPLES)]!, draws[Math.round(0.975 * RESAMPLES) - 1]!];
}
