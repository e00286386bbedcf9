// 95% intervals for a mean. Values that aren't independent, such as the checks of one prompt, count as one cluster.
import { mean } from '../common/lists';
import { Random } from '../common/random';

export type Interval = [low: number, high: number];

/** A figure and its 95% interval. The interval is null where there is too little to make one from. */
export interface Estimate<Value = number | null> {
  value: Value;
  interval: Interval | null;
}

/** Values that belong together, as their sum and their number. A weighted value has its weight for a count. */
export interface Cluster {
  sum: number;
  count: number;
}

/** Each benchmark fixes both, so that the same results always give the same interval. */
export interface Resampling {
  seed: string;
  draws: number;
}

const Z = 1.959964;

export const meanOf = (rows: readonly Cluster[]): number =>
  rows.reduce((total, { sum }) => total + sum, 0) / rows.reduce((total, { count }) => total + count, 0);

/**
 * The percentile bootstrap. Clusters are drawn again within each stratum, and `combine` makes one figure from the
 * strata's means. A plain bootstrap has one stratum. A stratum of one cluster would add no width, so there is then no
 * interval.
 */
export function bootstrap(
  strata: readonly (readonly Cluster[])[],
  { seed, draws }: Resampling,
  combine: (means: number[]) => number = mean,
): Interval | null {
  if (strata.some(({ length }) => length < 2)) return null;
  const random = new Random(seed);
  // This runs for every draw, so it builds no list.
  const drawnMean = (clusters: readonly Cluster[]): number => {
    let [sum, count] = [0, 0];
    for (let i = 0; i < clusters.length; i++) {
      const drawn = random.pick(clusters);
      sum += drawn.sum;
      count += drawn.count;
    }
    return sum / count;
  };
  const figures = Float64Array.from({ length: draws }, () => combine(strata.map(drawnMean))).sort();
  return [figures[Math.round(0.025 * draws)]!, figures[Math.round(0.975 * draws) - 1]!];
}

/** The normal interval of a ratio of sums, after adding `weight` made-up rows of each of some values. */
function around(rows: readonly Cluster[], extra: readonly number[], weight: number, quantile: number): Interval {
  const size = rows.reduce((total, { count }) => total + count, 0) / rows.length;
  const all = [
    ...rows.map((row) => ({ ...row, weight: 1 })),
    ...extra.map((value) => ({ sum: value * size, count: size, weight })),
  ];
  const total = (of: (row: Cluster) => number): number => all.reduce((sum, row) => sum + row.weight * of(row), 0);
  const centre = total(({ sum }) => sum) / total(({ count }) => count);
  const error = Math.sqrt(total(({ sum, count }) => (sum - centre * count) ** 2)) / total(({ count }) => count);
  return [centre - quantile * error, centre + quantile * error];
}

const within = ([low, high]: Interval, least: number): Interval => [Math.max(least, low), Math.min(1, high)];

/** For values from 0 to 1. On passes and failures it is Agresti and Coull's. */
export const shareInterval = (rows: readonly Cluster[]): Interval => within(around(rows, [0, 1], 2, Z), 0);

/**
 * For paired differences from −1 to 1. On passes and failures it is Agresti and Min's. Unlike a bootstrap, it keeps a
 * width when no row flipped.
 */
export const differenceInterval = (rows: readonly Cluster[]): Interval =>
  within(around(rows, [-1, 0, 0, 1], 0.5, Z), -1);

/** Hoeffding's, for independent values from `least` to 1. It is wide, but holds however few they are. */
export function hoeffdingInterval(values: readonly number[], least: number): Interval {
  const [centre, reach] = [mean(values), (1 - least) * Math.sqrt(Math.log(40) / (2 * values.length))];
  return within([centre - reach, centre + reach], least);
}

/** Student's, for values without bounds. */
export function studentInterval(rows: readonly Cluster[]): Interval | null {
  const freedom = rows.length - 1;
  if (freedom < 4) return null;
  const t = Z + 2.3723 / freedom + 2.8225 / freedom ** 2 + 2.5558 / freedom ** 3;
  return around(rows, [], 0, t * Math.sqrt(rows.length / freedom));
}
