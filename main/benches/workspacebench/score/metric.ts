// A family's figure from its items' values, with an interval.
import { Random } from '../../../common/random';
import type { Family } from '../family';

export const RESAMPLES = 1000;

export interface Valued {
  /** Null where it is undecided or left out. */
  value: number | null;
  weight?: number;
  control?: boolean;
}

export interface Estimate {
  value: number | null;
  ci95: [low: number, high: number] | null;
  n: number;
}

function meanOf(rows: readonly Valued[]): number {
  let [total, weights] = [0, 0];
  for (const { value, weight = 1 } of rows) [total, weights] = [total + value! * weight, weights + weight];
  return total / weights;
}

/** The mean of the first group, less that of any second. The interval is a percentile bootstrap over items. */
function estimateOf(groups: readonly Valued[][]): Estimate {
  const figure = ([first, second]: readonly Valued[][]): number => meanOf(first!) - (second ? meanOf(second) : 0);
  const [value, n] = [figure(groups), groups.flat().length];
  if (Number.isNaN(value)) return { value: null, ci95: null, n };
  if (groups.some(({ length }) => length < 2)) return { value, ci95: null, n };
  const random = new Random('bootstrap 0');
  const draws = Float64Array.from({ length: RESAMPLES }, () =>
    figure(groups.map((rows) => rows.map(() => random.pick(rows)))),
  ).sort();
  return { value, ci95: [draws[0.025 * RESAMPLES]!, draws[0.975 * RESAMPLES - 1]!], n };
}

const decided = (rows: readonly Valued[]): Valued[] =>
  rows.filter(({ value, weight }) => value !== null && weight !== 0);

export const estimateMean = (rows: readonly Valued[]): Estimate => estimateOf([decided(rows)]);

export function estimate(metric: Family['metric'], rows: readonly Valued[]): Estimate {
  const [real, controls] = [false, true].map((wanted) =>
    decided(rows).filter(({ control = false }) => control === wanted),
  );
  return estimateOf(metric === 'net_S2' ? [real!, controls!] : [real!]);
}
