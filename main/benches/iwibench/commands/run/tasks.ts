// The tasks that a run's flags name, before any is calibrated.
import { UserError } from '../../../../common/errors';
import type { Candidates } from '../../experiment/selection';
import type { OpenModel } from '../../../../model/open';
import { partitionOf, TASKS_A_FAMILY } from '../../catalogue/partition';
import { isFor, type TaskRow } from '../../catalogue/rows';
import { FAMILIES, familyOf } from '../../families';
import { type ItemVersion, LATEST_ITEMS } from '../../item-versions';
import { OWN_FAMILY } from '../../own-task';
import { keyAsOf, type TaskKey } from '../../task';
import type { CommonOptions } from '../../../../harness/commands/options';
import { type NamedTask, namedTask, ofRow, tasksFrom } from '../task-key';
import type { TaskChoice } from './options';

/** With no task named, a run is the benchmark. */
const BENCHMARK = { partition: 'test', episodes: 3 } as const;

type Options = TaskChoice & CommonOptions;

export interface NamedTasks {
  /** The target that they were made for, as `--model` would name it. */
  hubModel?: string;
  /** Throws if they are for another target. */
  on(model: OpenModel): Candidates;
}

const seedsOf = ({ seed, seeds }: Options): number[] | undefined =>
  seed === undefined ? seeds?.toSorted((a, b) => a - b) : [seed];

async function oneTask(options: Options): Promise<NamedTasks> {
  const stray = (['family', 'seed', 'seeds', 'partition', 'episodes'] as const).find(
    (name) => options[name] !== undefined,
  );
  if (stray) throw new UserError(`Found both --task, which names one task, and --${stray}. Leave one out.`);
  const { key, hubModel, check } = await namedTask({ ...options, family: undefined, seed: 0 });
  const on = (model: OpenModel): Candidates => {
    check(model);
    return { families: new Map([['own' in key ? OWN_FAMILY : key.family, [key]]]) };
  };
  return { hubModel, on };
}

/** A row that we can't build a task from loses no other. */
function tryRow(row: TaskRow, options: Options): NamedTask | { problem: string } {
  try {
    return ofRow(row, options);
  } catch (error) {
    if (error instanceof UserError) return { problem: error.message };
    throw error;
  }
}

async function ofRows(source: string, options: Options): Promise<NamedTasks> {
  const { family, partition, episodes } = options;
  const seeds = seedsOf(options)?.map(String);
  const rows = (await tasksFrom(source, { family, partition }, options))
    .filter(({ seed }) => !seeds || seeds.includes(seed))
    .toSorted((a, b) => a.variant_index - b.variant_index);
  if (rows.length === 0) throw new UserError(`${source} has no task that fits these flags. See task list.`);
  const on = (model: OpenModel): Candidates => {
    // A catalogue may have rows for several targets.
    const ours = rows.filter((row) => isFor(row, model.identity));
    const families = new Map<string, TaskKey[]>();
    const refused: Candidates['refused'] = [];
    for (const row of ours.length > 0 ? ours : rows) {
      if (!families.has(row.family)) families.set(row.family, []);
      const task = tryRow(row, options);
      if ('problem' in task) {
        refused.push({ task: row.id, family: row.family, seed: row.seed, title: row.id, reasons: [task.problem] });
        continue;
      }
      task.check(model);
      families.get(row.family)!.push(task.key);
    }
    return { families, episodes, refused };
  };
  const { model_id, checkpoint_revision } = rows[0]!;
  return { hubModel: options.retarget || model_id === 'local' ? undefined : `${model_id}@${checkpoint_revision}`, on };
}

function ofFamilies(options: Options, asOf: ItemVersion): NamedTasks {
  const given = seedsOf(options);
  const isBare = (options.family ?? given ?? options.partition ?? options.episodes) === undefined;
  const { partition, episodes } = isBare ? BENCHMARK : options;
  const seeds = given ?? ((partition ?? episodes) ? Array.from({ length: TASKS_A_FAMILY }, (_, seed) => seed) : [0]);
  const stray = partition && seeds.find((seed) => seed >= TASKS_A_FAMILY);
  if (stray)
    throw new UserError(
      `Found the seed ${stray}; the partitions have seeds 0 to ${TASKS_A_FAMILY - 1}. Leave out --partition.`,
    );
  const names = options.family?.flatMap((text) => text.split(',')).map((name) => familyOf(name.trim()));
  const families = new Map(
    (names ?? FAMILIES).map(({ id: family }) => [
      family,
      seeds
        .filter((seed) => !partition || partitionOf(family, seed, asOf) === partition)
        .map((seed) => keyAsOf(family, seed, asOf)),
    ]),
  );
  if ([...families.values()].every(({ length }) => length === 0))
    throw new UserError(`None of these seeds is in the ${partition} partition. Name others, or use --episodes.`);
  return { on: () => ({ families, episodes }) };
}

export const namedTasks = async (options: Options, asOf = LATEST_ITEMS): Promise<NamedTasks> =>
  options.task !== undefined
    ? oneTask(options)
    : options.tasks !== undefined
      ? ofRows(options.tasks, options)
      : ofFamilies(options, asOf);
