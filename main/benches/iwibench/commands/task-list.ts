import { UserError } from '../../../common/errors';
import { plural } from '../../../common/text';
import type { TaskFilter } from '../catalogue/load';
import { isForeign, keyOfRow, type TaskRow } from '../catalogue/rows';
import type { CommonOptions } from '../../../harness/commands/options';
import { tasksFrom } from './task-key';
import { table, terminal } from '../../../harness/commands/terminal';

function problemOf(row: TaskRow): string | null {
  try {
    keyOfRow(row);
    return null;
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
}

export async function run(source: string, options: CommonOptions & TaskFilter): Promise<void> {
  const rows = await tasksFrom(source, options, options);
  const tasks = rows.map((row) => ({ ...row, comparable_with_published: false, problem: problemOf(row) }));
  const usable = tasks.filter(({ problem }) => !problem).length;
  terminal.result(options.json, { tasks }, () => [
    ...table(tasks.map(({ id, partition, problem }) => [id, partition ?? '', problem ?? ''])),
    '',
    `${plural(tasks.length, 'task')}${usable < tasks.length ? `, of which ${usable} can be opened` : ''}.`,
    ...(rows.some(isForeign)
      ? ["IWIBench's rows get private items of ours, so their scores are not comparable with published ones."]
      : []),
  ]);
}
