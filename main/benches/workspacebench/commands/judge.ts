import { join } from 'node:path';
import { isFolder, writeJson } from '../../../common/files';
import { formatCount, formatDollars, plural } from '../../../common/text';
import type { Work } from '../../../common/work';
import { interruptible } from '../../../harness/commands/context';
import { table, terminal } from '../../../harness/commands/terminal';
import type { DryRun } from '../../../harness/llm/judge';
import { Workspace } from '../../../harness/workspace/workspace';
import { RESULTS_FILE } from '../report/gather';
import { figure, range } from '../../../harness/report/cells';
import { type Results, scoreFamily, type Scoring } from '../score/results';
import { finishRun, judgeOf } from './flags';
import { type ReadoutFlags, scoringOf, sourcesIn } from './sources';

export async function judgeInto(
  scoring: Scoring & { folder: string },
  work: Work,
): Promise<Results & { path: string }> {
  const [scored, path] = [await scoreFamily(scoring, work), join(scoring.folder, RESULTS_FILE)];
  const judge_dropped_parameters = scoring.caller?.droppedParameters ?? [];
  const results = { ...scored, config: { ...scored.config, judge_dropped_parameters } };
  await writeJson(path, results);
  return { ...results, path };
}

export const describeDryRuns = (runs: readonly (DryRun & { family: string })[]): string[] =>
  runs.flatMap(({ family, calls, first }) =>
    (first
      ? `${family}: ${plural(calls, 'call')} to the judge, besides any that hang on their replies. The first:\n\n${first.instructions}\n\n${first.input}\n`
      : `${family}: no call to a judge.`
    ).split('\n'),
  );

function describe(all: readonly (Results & { path: string })[]): string[] {
  const rows = all.map(({ family, numbers, n_items, counts, config }) => [
    family,
    `${figure(numbers.value)}${numbers.metric === 'pass_rate' ? '' : ` ${numbers.metric}`}`,
    range(numbers.ci95),
    `${numbers.extras.n_items_decided} of ${n_items}`,
    figure(numbers.chance),
    ...[counts.n_expected_cells, counts.n_missing_cells, counts.n_unjudged_cells, counts.n_empty_cells].map(
      formatCount,
    ),
    [config.prompt_version, config.judge_model].filter(Boolean).join(', '),
  ]);
  const remarks = all.flatMap(({ family, notes, incomplete, numbers, counts }) => {
    const listed = (title: string, tally: Record<string, number>): string | false =>
      Object.values(tally).some(Boolean) &&
      `${title}: ${Object.entries(tally)
        .flatMap(([name, count]) => (count > 0 ? `${formatCount(count)} ${name}` : []))
        .join(', ')}.`;
    return [
      listed('Items left out', numbers.extras.left_out),
      listed('Rows skipped', counts.skipped_rows),
      counts.n_unverified_quotes > 0 &&
        `${plural(counts.n_unverified_quotes, 'positive')} had no true quote, and didn't count.`,
      counts.n_calls > 0 &&
        `${plural(counts.n_calls, 'call')} to the judge${counts.spend_usd === null ? '' : `, for ${formatDollars(counts.spend_usd)}`}.`,
      incomplete.length > 0 && `Not complete: ${incomplete.join(', ')}.`,
      ...notes,
    ].flatMap((remark) => (remark ? `${family}: ${remark}` : []));
  });
  return [
    ...table([
      ['Family', 'Score', '95% interval', 'Decided', 'Null', 'Cells', 'Missing', 'Unjudged', 'Empty', 'Scorer'],
      ...rows,
    ]),
    '',
    ...remarks,
    ...all.map(({ path }) => path),
  ];
}

export async function run(options: ReadoutFlags & { readouts: string }): Promise<void> {
  const workspace = await Workspace.open(options.workspace);
  const judge = await judgeOf(workspace, options);
  const sources = await sourcesIn(options.readouts, options, judge);
  const [results, dry] = [[] as (Results & { path: string })[], [] as (DryRun & { family: string })[]];
  await interruptible(async (work) => {
    // Every file is checked before any call is paid for.
    const scorings = [];
    for (const source of sources) scorings.push(await scoringOf(workspace, source, options, judge, work.signal));
    for (const scoring of scorings) {
      if (!options.dryRun) results.push(await judgeInto(scoring, work));
      else dry.push({ family: (await scoreFamily(scoring, work)).family, ...scoring.caller!.dry });
    }
  });
  const all = options.dryRun ? dry : results;
  terminal.result(options.json, isFolder(options.readouts) ? all : all[0], () =>
    options.dryRun ? describeDryRuns(dry) : describe(results),
  );
  await finishRun(judge);
}
