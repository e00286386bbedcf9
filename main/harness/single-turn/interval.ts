// 95% intervals for a mean, where the values of one row are not independent.

export type Interval = [low: number, high: number];

/** One row's values, as their sum and number. */
export interface Cluster {
  sum: number;
  count: number;
}

const Z = 1.959964;

export const meanOf = (rows: readonly Cluster[]): number =>
  rows.reduce((total, { sum }) => total + sum, 0) / rows.reduce((total, { count }) => total + count, 0);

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

/** Student's, for values without bounds. */
export function studentInterval(rows: readonly Cluster[]): Interval | null {
  const freedom = rows.length - 1;
  if (freedom < 4) return null;
  const t = Z + 2.3723 / freedom + 2.8225 / freedom ** 2 + 2.5558 / freedom ** 3;
  return around(rows, [], 0, t * Math.sqrt(rows.length / freedom));
}
