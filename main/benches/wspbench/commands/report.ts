import { readdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { UserError } from '../../../common/errors';
import { explainFileError, readText } from '../../../common/files';
import { parseJson, parseWith } from '../../../common/parse';
import { formatCount, formatDollars, formatDuration, plural } from '../../../common/text';
import { circuitReport, type CircuitReport, type ClusterMean } from '../report';
import { type AttemptRecord, attemptSchema } from '../access/record';
import { Workspace } from '../../../harness/workspace/workspace';
import { type Line, terminal } from '../../../harness/commands/terminal';
import { figure, range } from '../../../harness/report/cells';
import { tableOf } from '../../../harness/report/report';
import { terminalLines } from '../../../harness/report/text';

const MAX_RECORD_BYTES = 200e6;

const withInterval = (one: ClusterMean | null): string | null =>
  one && `${figure(one.mean)} (${one.zero_width ? `${range(one.bound)}*` : range(one.interval)})`;

export function describeReport({ groups, tasks, differences, failures, ...total }: CircuitReport): Line[] {
  const cost = (dollars: number | null): string => (dollars === null ? 'unknown' : formatDollars(dollars));
  // The solver and the view are named in the heading or in each row. The rest, where they tell a family's rows apart.
  const isOfRun = (part: string): boolean => part === 'solver' || part === 'weight_view';
  const parts = ['solver', 'weight_view', 'stratum', 'tier', 'split', 'hint'] as const;
  type Setting = Pick<(typeof groups)[number], (typeof parts)[number] | 'family'>;
  const name = (row: Setting): string =>
    [
      row.family,
      ...parts
        .filter((part) =>
          groups.some((other) => (isOfRun(part) || other.family === row.family) && other[part] !== row[part]),
        )
        .map((part) => row[part]),
    ].join(', ');
  const usage = {
    Cost: (row: (typeof groups)[number]) => cost(row.estimated_cost_usd),
    Time: (row: (typeof groups)[number]) => formatDuration(row.seconds),
  };
  const unfinished = groups.reduce((sum, row) => sum + row.unfinished, 0);
  const shared = parts
    .filter((part) => isOfRun(part) && groups.every((row) => row[part] === groups[0]![part]))
    .map((part) => `${part === 'solver' ? 'Solver' : 'Weights'}: ${groups[0]![part]}.`);
  const hasBound = [...groups, ...differences].some(({ exact, score }) => exact?.zero_width || score?.zero_width);
  const order = (row: (typeof tasks)[number]): string => `${name(row)} ${row.task_id} ${row.condition}`;
  const blocks = [
    shared.length > 0 && shared.join(' '),
    tableOf(
      tasks.toSorted((a, b) => order(a).localeCompare(order(b))),
      {
        Task: (row) => row.task_id,
        Family: name,
        Condition: (row) => row.condition,
        Exact: (row) => `${Math.round((row.exact?.mean ?? 0) * row.attempts)} of ${row.attempts}`,
        Score: (row) => figure(row.score?.mean),
        'No edit': (row) => figure(row.no_edit),
        ...usage,
      },
    ),
    tableOf(groups, {
      Family: name,
      Condition: (row) => row.condition,
      Attempts: (row) => row.attempts,
      Exact: (row) => withInterval(row.exact),
      'On all inputs': (row) => figure(row.exact_on_all_inputs),
      Score: (row) => withInterval(row.score),
      'No edit': (row) => figure(row.no_edit),
      Affected: (row) => figure(row.affected_accuracy),
      Invalid: (row) => row.invalid,
      Violations: (row) => row.violations,
      ...usage,
    }),
    differences.length > 0 &&
      tableOf(differences, {
        Family: name,
        Contrast: (row) => row.contrast,
        Pairs: (row) => row.pairs,
        Exact: (row) => withInterval(row.exact),
        Score: (row) => withInterval(row.score),
      }),
    `Intervals are 95%, over clusters of tasks.${hasBound ? " * The bootstrap's has no width, so this is Hoeffding's." : ''}`,
    ...(unfinished > 0 ? [`Left out: ${plural(unfinished, 'unfinished attempt')}.`, ...failures] : []),
    `${total.input_tokens === null ? 'Unknown tokens' : `${formatCount(total.input_tokens)} tokens in, ${formatCount(total.output_tokens!)} out`}; cost ${cost(total.estimated_cost_usd)}.`,
  ];
  return terminalLines({ title: 'Circuits report', blocks });
}

export async function run(folders: string[], options: { workspace?: string; json?: boolean }): Promise<void> {
  const roots = folders.length > 0 ? folders : [(await Workspace.open(options.workspace)).path('circuits')];
  const paths = new Set<string>();
  for (const root of roots) {
    const names = await readdir(root, { recursive: true }).catch((error: unknown) =>
      folders.length > 0 ? Promise.reject(explainFileError(error, `read ${root}`)) : [],
    );
    for (const path of names.toSorted().map((name) => resolve(join(root, name))))
      if (basename(dirname(path)) === 'attempts' && /^[^.].*\.json$/.test(basename(path))) paths.add(path);
  }
  const records: AttemptRecord[] = [];
  for (const path of paths) {
    try {
      records.push(parseWith(attemptSchema, parseJson(await readText(path, 'attempt', MAX_RECORD_BYTES), path), path));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      terminal.note(`warning: ${error.message}`);
    }
  }
  if (records.length === 0)
    throw new UserError(`Found no attempt in ${roots.join(', ')}; expected what \`circuits run\` writes.`);
  const report = circuitReport(records);
  terminal.result(options.json, report, () => describeReport(report));
}
