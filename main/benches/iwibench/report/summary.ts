// Editors side by side.
import { type Level, levelOf } from '../../../analysis/damage/reading';
import { UserError } from '../../../common/errors';
import { groupBy, mean, sum } from '../../../common/lists';
import { bootstrap, type Interval, type Resampling } from '../../../harness/statistics';
import { itemSetOf } from './item-sets';
import type { EpisodeRow } from './rows';

export const RESAMPLING: Resampling = { seed: 'bootstrap', draws: 10_000 };

/** Beyond so many editors, each is compared only with the best. */
const MAX_ALL_PAIRS = 10;

type Scored = EpisodeRow & { reward: number };

const isScored = (row: EpisodeRow): row is Scored => row.reward !== null;

const taskOf = (row: EpisodeRow): string =>
  [row.model_id, row.revision, row.family_version, row.family, row.parameter_seed, row.task].join('\0');

const sorted = <T>(groups: Map<string, T>): [string, T][] => [...groups].toSorted(([a], [b]) => (a < b ? -1 : 1));

/** The values of each task's episodes, by family. */
type Strata = number[][][];

/** The mean of each family's episodes, then the mean of the families. */
const macroOf = (strata: Strata): number => mean(strata.map((tasks) => mean(tasks.flat())));

/** Tasks are drawn again within each family. A task's episodes go together, since they are not independent. */
export const macroInterval = (strata: Strata): Interval | null =>
  bootstrap(
    strata.map((tasks) => tasks.map((values) => ({ sum: sum(values), count: values.length }))),
    RESAMPLING,
  );

/** In a fixed order, so that an interval doesn't depend on the order of the rows. */
const strataOf = <Row extends EpisodeRow>(rows: readonly Row[], valueOf: (row: Row) => number): Strata =>
  sorted(groupBy(rows, ({ family }) => family)).map(([, family]) =>
    sorted(groupBy(family, taskOf)).map(([, task]) => task.map(valueOf)),
  );

/** Nothing, unless every episode has the value. */
function totalOf(
  rows: readonly EpisodeRow[],
  column: keyof { [Key in keyof EpisodeRow as EpisodeRow[Key] extends number | null ? Key : never]: 0 },
): number | null {
  const values = rows.map((row) => row[column]);
  return values.length > 0 && values.every((value) => value !== null) ? sum(values) : null;
}

/** The share of all targets that the edit made right, less the share that it made wrong. */
export const signedChange = ({
  target_base_correct: before,
  target_edited_correct: after,
  target_count: count,
}: EpisodeRow): number | null => (before === null || after === null || !count ? null : (after - before) / count);

/** Of the episodes that recorded a drift. The level is that of the median one. */
function damageOf(rows: readonly EpisodeRow[]) {
  const read = rows.filter(({ drift }) => drift !== null).toSorted((a, b) => a.drift! - b.drift!);
  if (read.length === 0) return null;
  const [median, { family, parameter_seed, drift, worst_damage }] = [
    read[Math.floor(read.length / 2)]!.drift!,
    read.at(-1)!,
  ];
  const count = (level: Level): number => read.filter((row) => levelOf(row.drift!) === level).length;
  return {
    level: levelOf(median),
    median_drift: median,
    episodes: { none: count('none'), slight: count('slight'), heavy: count('heavy') },
    worst: { family, parameter_seed, drift: drift!, example: worst_damage || null },
  };
}

function editorOf(editor: string, all: readonly EpisodeRow[]) {
  const rows = all.filter(isScored);
  const rewards = strataOf(rows, ({ reward }) => reward);
  const families = sorted(groupBy(rows, ({ family }) => family)).map(([family]) => family);
  const byFamily = <T>(valueOf: (tasks: Strata[number]) => T): Record<string, T> =>
    Object.fromEntries(families.map((family, i) => [family, valueOf(rewards[i]!)]));
  const per1000 = (tokens: number | null): number | null =>
    tokens ? (1000 * sum(rows.map(({ reward }) => reward))) / tokens : null;
  const [editorTokens, forwardTokens] = [totalOf(rows, 'editor_tokens'), totalOf(rows, 'forward_tokens')];
  const { model_id, revision } = all[0]!;
  return {
    editor,
    model_id,
    revision,
    family_version: itemSetOf(all),
    modes: [...new Set(rows.map(({ mode }) => mode).filter(Boolean))],
    episodes: rows.length,
    unscored: all.length - rows.length,
    macro_reward: rows.length > 0 ? macroOf(rewards) : null,
    macro_interval: rows.length > 0 ? macroInterval(rewards) : null,
    macro_strict_reward:
      totalOf(rows, 'strict_reward') === null ? null : macroOf(strataOf(rows, (row) => row.strict_reward!)),
    damage: damageOf(rows),
    family_rewards: byFamily((tasks) => macroOf([tasks])),
    family_intervals: byFamily((tasks) => macroInterval([tasks])),
    family_episodes: byFamily((tasks) => tasks.flat().length),
    targets: {
      base: totalOf(rows, 'target_base_correct'),
      edited: totalOf(rows, 'target_edited_correct'),
      count: totalOf(rows, 'target_count'),
    },
    controls: { retained: totalOf(rows, 'controls_retained'), count: totalOf(rows, 'control_count') },
    tool_calls: totalOf(rows, 'tool_calls'),
    run_calls: totalOf(rows, 'run_calls'),
    inspect_calls: totalOf(rows, 'inspect_calls'),
    forward_tokens: forwardTokens,
    editor_tokens: editorTokens,
    reward_per_1000_tokens: per1000(editorTokens),
    reward_per_1000_forward_tokens: per1000(forwardTokens),
  };
}

/** On the tasks that both have, of the same model and items. */
function compare(a: string, b: string, rows: Map<string, EpisodeRow[]>) {
  const tasksOf = (editor: string): Map<string, Scored[]> => groupBy(rows.get(editor)!.filter(isScored), taskOf);
  const [ours, theirs] = [tasksOf(a), tasksOf(b)];
  const rewardOf = (episodes: Scored[]): number => mean(episodes.map(({ reward }) => reward));
  const pairs = [...ours].flatMap(([task, episodes]) =>
    theirs.has(task) ? [{ ...episodes[0]!, lead: rewardOf(episodes) - rewardOf(theirs.get(task)!) }] : [],
  );
  if (pairs.length === 0) return [];
  const leads = strataOf(pairs, ({ lead }) => lead);
  const wins = pairs.filter(({ lead }) => lead > 1e-12).length;
  const losses = pairs.filter(({ lead }) => lead < -1e-12).length;
  const [tasks, ties] = [pairs.length, pairs.length - wins - losses];
  return [{ a, b, tasks, difference: macroOf(leads), interval: macroInterval(leads), wins, losses, ties }];
}

export function summarise(rows: readonly EpisodeRow[]) {
  if (!rows.some(isScored))
    throw new UserError(`Found ${rows.length} episodes, and none with a reward; expected graded runs or a result CSV.`);
  const byEditor = groupBy(rows, ({ editor }) => editor);
  const editors = sorted(byEditor)
    .map(([editor, own]) => editorOf(editor, own))
    .toSorted((a, b) => (b.macro_reward ?? -1) - (a.macro_reward ?? -1));
  const leaders = editors.length > MAX_ALL_PAIRS ? editors.slice(0, 1) : editors;
  const comparisons = leaders.flatMap((a, i) =>
    editors.slice(i + 1).flatMap((b) => compare(a.editor, b.editor, byEditor)),
  );
  const families = [...new Set(editors.flatMap(({ family_rewards }) => Object.keys(family_rewards)))].toSorted();
  const differ = (keyOf: (editor: (typeof editors)[number]) => unknown): boolean =>
    new Set(editors.map((editor) => String(keyOf(editor)))).size > 1;
  const cautions = [
    differ(({ model_id, revision, family_version }) => [model_id, revision, family_version]) &&
      "The editors' models or item versions differ, so their rewards aren't comparable.",
    differ(({ family_rewards }) => Object.keys(family_rewards)) &&
      'The editors have different families, so compare them by the paired differences.',
    editors.some(({ modes }) => modes.some((mode) => mode !== 'episode')) &&
      "Sandbox and imported patches had no budgets, so they aren't comparable with agents'.",
    editors.some(({ family_episodes }) => Object.values(family_episodes).some((count) => count < 5)) &&
      'With under five tasks in a family, the intervals are narrower than they should be.',
  ];
  return { editors, families, comparisons, cautions: cautions.filter((caution) => caution !== false) };
}

export type Summary = ReturnType<typeof summarise>;
