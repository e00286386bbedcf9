// WSPBench's way of reporting: no overall score, nothing unlike pooled, and intervals over clusters of tasks.
import { csvLine } from '../../common/csv-line';
import { groupBy, mean, sum } from '../../common/lists';
import { countFailures } from '../../harness/llm/failure';
import { totalsOf } from '../../harness/llm/usage';
import { bootstrap, hoeffdingInterval, type Interval, type Resampling } from '../../harness/statistics';
import type { AttemptRecord } from './access/record';
import { headlineOf } from './grade';
import { accountOf } from './solver/account';

const RESAMPLING: Resampling = { seed: 'clusters', draws: 4000 };

type Ended = AttemptRecord & { outcome: NonNullable<AttemptRecord['outcome']> };
type Valued = { task: AttemptRecord['task']; value: number };

/** An estimate, under the names that report.json uses. */
export interface ClusterMean {
  mean: number;
  clusters: number;
  /** The 95% percentile interval of a bootstrap of clusters. */
  interval: Interval;
  /** Then it says nothing of the uncertainty. */
  zero_width: boolean;
  /** Hoeffding's, which holds however few the clusters are. */
  bound: Interval;
}

/** Attempts are averaged within a problem, problems within a mechanism, and then the mechanisms. `low` is the least possible value. */
export function estimate(values: readonly Valued[], low = 0): ClusterMean | null {
  if (values.length === 0) return null;
  const clusters = [...groupBy(values, ({ task }) => task.mechanism_family_id).values()]
    .map((cluster) => [...groupBy(cluster, ({ task }) => task.parent_problem_id).values()])
    .map((problems) => mean(problems.map((attempts) => mean(attempts.map(({ value }) => value)))))
    .toSorted((a, b) => a - b);
  const centre = mean(clusters);
  const interval = bootstrap([clusters.map((value) => ({ sum: value, count: 1 }))], RESAMPLING) ?? [centre, centre];
  const bound = hoeffdingInterval(clusters, low);
  return { mean: centre, clusters: clusters.length, interval, zero_width: interval[0] === interval[1], bound };
}

const settingOf = ({ solver, weight_view, task: { family, stratum, tier, split, hint } }: AttemptRecord) => ({
  solver,
  weight_view,
  family,
  stratum,
  tier,
  split,
  hint,
});

const hasEnded = (record: AttemptRecord): record is Ended => record.outcome !== undefined;

const isExact = ({ outcome }: Ended): number => Number(outcome.success);
const scoreOf = ({ outcome }: Ended): number => headlineOf(outcome);

function costOf(records: readonly AttemptRecord[]) {
  const costs = records.map((record) => {
    const { requests, cache_write_price: cache_write } = accountOf(record);
    return totalsOf(requests, record.prices && { ...record.prices, cache_write });
  });
  const total = (key: 'input_tokens' | 'output_tokens' | 'estimated_cost_usd'): number | null =>
    costs.some((one) => one[key] === null) ? null : sum(costs.map((one) => one[key]!));
  return {
    input_tokens: total('input_tokens'),
    output_tokens: total('output_tokens'),
    estimated_cost_usd: total('estimated_cost_usd'),
    seconds: sum(records.flatMap(({ turns }) => turns.map(({ seconds }) => seconds))),
  };
}

/** A malformed answer and a violation count as 0. An attempt that didn't end is left out, and counted. */
function figuresOf(records: readonly AttemptRecord[]) {
  const ended = records.filter(hasEnded);
  const of = (valueOf: (record: Ended) => number): ClusterMean | null =>
    estimate(ended.map((record) => ({ task: record.task, value: valueOf(record) })));
  const isWrite = ended[0]?.outcome.no_edit !== undefined;
  return {
    attempts: ended.length,
    unfinished: records.length - ended.length,
    invalid: ended.filter(({ outcome }) => outcome.status === 'invalid').length,
    violations: ended.filter(({ outcome }) => outcome.status === 'protocol_violation').length,
    exact: of(isExact),
    exact_on_all_inputs: of(({ outcome }) => Number(outcome.all_inputs.success))?.mean ?? null,
    score: of(scoreOf),
    no_edit: isWrite ? of(({ outcome }) => headlineOf(outcome.no_edit!))!.mean : null,
    no_edit_exact: isWrite ? of(({ outcome }) => Number(outcome.no_edit!.success))!.mean : null,
    affected_accuracy:
      ended[0]?.outcome.no_edit?.metrics.affected_accuracy === undefined
        ? null
        : of(({ outcome }) => outcome.metrics.affected_accuracy ?? 0)!.mean,
    ...costOf(records),
  };
}

/** Only where a task's attempt ended under both conditions. A loop is played under C alone. */
function differencesIn(records: readonly Ended[]) {
  const keyOf = ({ task, attempt }: Ended, condition: string): string =>
    `${task.task_id} ${task.target_digest} ${attempt} ${condition}`;
  // A person's attempts, and those of two runs, share a number. They pair in the order that they began.
  const byKey = groupBy(
    records.toSorted((a, b) => a.started_at.localeCompare(b.started_at)),
    (record) => keyOf(record, record.condition),
  );
  return [
    ['B', 'A'],
    ['C', 'B'],
  ].flatMap(([more, less]) => {
    const pairs = records.flatMap((record) => {
      if (record.condition !== more || record.task.family === 'loop_repair') return [];
      const other = byKey.get(keyOf(record, less!))?.[byKey.get(keyOf(record, more))!.indexOf(record)];
      return other ? [[record, other] as const] : [];
    });
    const of = (valueOf: (record: Ended) => number): ClusterMean =>
      estimate(
        pairs.map(([a, b]) => ({ task: a.task, value: valueOf(a) - valueOf(b) })),
        -1,
      )!;
    return pairs.length > 0
      ? {
          ...settingOf(records[0]!),
          contrast: `${more}−${less}`,
          pairs: pairs.length,
          exact: of(isExact),
          score: of(scoreOf),
        }
      : [];
  });
}

export function circuitReport(records: readonly AttemptRecord[]) {
  const groups = <T>(all: readonly T[], keyOf: (record: T) => unknown): T[][] => [
    ...groupBy(all, (record) => JSON.stringify(keyOf(record))).values(),
  ];
  const accounts = records.map(accountOf);
  const rowOf = (group: AttemptRecord[]) => ({
    ...settingOf(group[0]!),
    condition: group[0]!.condition,
    ...figuresOf(group),
  });
  return {
    groups: groups(records, (record) => [settingOf(record), record.condition]).map(rowOf),
    tasks: groups(records, (record) => [
      settingOf(record),
      record.condition,
      record.task.task_id,
      record.task.target_digest,
    ]).map((group) => ({
      task_id: group[0]!.task.task_id,
      source: group[0]!.task.source,
      ...rowOf(group),
    })),
    differences: groups(records.filter(hasEnded), settingOf).flatMap(differencesIn),
    failures: [...new Set(records.flatMap(({ failure }) => failure ?? []))],
    failure_counts: countFailures(accounts.flatMap(({ failure }) => failure ?? [])),
    dropped_parameters: [...new Set(accounts.flatMap((account) => account.dropped_parameters ?? []))],
    ignored_parameters: [...new Set(accounts.flatMap((account) => account.ignored_parameters ?? []))],
    ...costOf(records),
  };
}

export type CircuitReport = ReturnType<typeof circuitReport>;

/** A line for each task and condition. A figure that isn't known is an empty cell. */
export function circuitCsv({ tasks }: CircuitReport): string {
  const rows = tasks.map((row) => ({ ...row, exact: row.exact?.mean, score: row.score?.mean }));
  return [Object.keys(rows[0] ?? {}), ...rows.map((row) => Object.values(row).map((value) => value ?? ''))]
    .map(csvLine)
    .join('');
}
