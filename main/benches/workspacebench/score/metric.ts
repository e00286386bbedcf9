// A family's figure from its items' values, with an interval.
import { bootstrap, type Interval, meanOf, type Resampling } from '../../../harness/statistics';
import type { Family } from '../family';

export const RESAMPLING: Resampling = { seed: 'bootstrap 0', draws: 1000 };

export interface Valued {
  /** Null where it is undecided or left out. */
  value: number | null;
  weight?: number;
  control?: boolean;
}

/** An estimate over `n` items, under the names that WorkspaceBench's files use. */
export interface MetricFigure {
  value: number | null;
  ci95: Interval | null;
  n: number;
}

/** The mean of the first group, less that of any second. Items are drawn again within each group. */
function estimateOf(groups: readonly Valued[][]): MetricFigure {
  const strata = groups.map((rows) => rows.map(({ value, weight = 1 }) => ({ sum: value! * weight, count: weight })));
  const net = ([first, second = 0]: number[]): number => first! - second;
  const value = net(strata.map(meanOf));
  return {
    value: Number.isNaN(value) ? null : value,
    ci95: bootstrap(strata, RESAMPLING, net),
    n: groups.flat().length,
  };
}

const decided = (rows: readonly Valued[]): Valued[] =>
  rows.filter(({ value, weight }) => value !== null && weight !== 0);

export const estimateMean = (rows: readonly Valued[]): MetricFigure => estimateOf([decided(rows)]);

export function estimate(metric: Family['metric'], rows: readonly Valued[]): MetricFigure {
  const [real, controls] = [false, true].map((wanted) =>
    decided(rows).filter(({ control = false }) => control === wanted),
  );
  return estimateOf(metric === 'net_S2' ? [real!, controls!] : [real!]);
}
