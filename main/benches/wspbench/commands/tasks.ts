// The tasks that a command's flags name.
import { dirname } from 'node:path';
import { UserError } from '../../../common/errors';
import { didYouMean, quote } from '../../../common/text';
import { readTaskFolder, taskFoldersIn } from '../folder';
import { generateTask, OWN_SET } from '../generate';
import type { Viewed, WeightView } from '../prompt';
import { type CircuitTask, type Family, FAMILY_IDS } from '../task';
import { terminal } from '../../../harness/commands/terminal';

const MAX_TASKS = 2000;

export interface TaskFlags {
  task?: string;
  family?: string | string[];
  seed?: number;
  seeds?: number[];
  json?: boolean;
  workspace?: string;
}

function familyOf(name: string): Family {
  const family = FAMILY_IDS.find((one) => one === name.toLowerCase().replaceAll('-', '_'));
  if (family) return family;
  throw new UserError(
    `There is no family ${quote(name)}; expected ${FAMILY_IDS.join(', ')}.${didYouMean(name, FAMILY_IDS)}`,
  );
}

export function generated({ family, seed, seeds = seed === undefined ? undefined : [seed] }: TaskFlags): CircuitTask[] {
  const families = family === undefined ? FAMILY_IDS : [...new Set([family].flat().map(familyOf))];
  const keys = seeds
    ? families.flatMap((one) => seeds.map((n) => ({ family: one, seed: n })))
    : OWN_SET.filter((key) => families.includes(key.family));
  if (keys.length > MAX_TASKS)
    throw new UserError(`That is ${keys.length} tasks; the limit is ${MAX_TASKS}. Take fewer seeds at once.`);
  return keys.map((key, done) => {
    terminal.onProgress({ label: 'Making tasks', done, total: keys.length, unit: 'items' });
    return generateTask(key.family, key.seed);
  });
}

/** A folder of a set that can't be read is a problem, and the rest are kept. */
export async function tasksOf(flags: TaskFlags): Promise<{ tasks: CircuitTask[]; problems: string[] }> {
  if (flags.task === undefined) return { tasks: generated(flags), problems: [] };
  const { folders, altered } = await taskFoldersIn(flags.task);
  const [tasks, problems]: [CircuitTask[], string[]] = [
    [],
    altered.map((name) => `${name} is missing, or lacks the hash in its manifest.`),
  ];
  for (const folder of folders) {
    try {
      tasks.push(await readTaskFolder(folder));
    } catch (error) {
      if (!(error instanceof UserError) || folders.length === 1) throw error;
      problems.push(error.message);
    }
  }
  if (tasks.length === 0) throw new UserError(problems[0] ?? `${flags.task} lists no task.`);
  return { tasks, problems };
}

export async function oneTask(flags: TaskFlags): Promise<CircuitTask> {
  if (flags.task !== undefined) return readTaskFolder(flags.task);
  const tasks = flags.family === undefined ? [] : generated({ seed: 0, ...flags });
  if (tasks.length === 1) return tasks[0]!;
  throw new UserError(
    `Found ${tasks.length || 'no'} tasks; expected one. Name it with --task DIR, or --family F --seed N.`,
  );
}

/** For `matched_wrong`, the sibling is the next of its family and stratum with other weights: beside its folder, or else of ours. */
export async function viewOf(task: CircuitTask, view: WeightView, flags: TaskFlags): Promise<Viewed> {
  if (view !== 'matched_wrong') return { task, view };
  const { family, id, target_stratum: stratum } = task.question;
  const beside = flags.task === undefined ? [] : (await tasksOf({ task: dirname(task.source) })).tasks;
  const kin = [beside, generated({ family })]
    .map((all) => all.filter(({ question }) => question.family === family && question.target_stratum === stratum))
    .flatMap((all) => {
      const at = all.findIndex(({ question }) => question.id === id);
      return [...all.slice(at + 1), ...all.slice(0, Math.max(0, at))];
    });
  const weightsOf = ({ target }: CircuitTask): string =>
    Object.values(target.tensors)
      .map(({ data }) => data.join())
      .join();
  const sibling = kin.find((other) => weightsOf(other) !== weightsOf(task));
  if (!sibling)
    terminal.note(`warning: no task like ${task.source} has other weights, so matched_wrong shows its own.`);
  return { task, view, sibling: sibling ?? task };
}
