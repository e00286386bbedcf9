import { plural } from '../../../common/text';
import { writeTasks } from '../folder';
import { terminal } from '../../../harness/commands/terminal';
import { generated, type TaskFlags } from './tasks';

export async function run(options: TaskFlags & { out: string }): Promise<void> {
  const tasks = generated(options);
  const folders = await writeTasks(tasks, options.out);
  const made = tasks.map(({ question: { id, family }, source }, i) => ({
    task_id: id,
    family,
    source,
    directory: folders[i],
  }));
  terminal.result(options.json, { tasks: made }, () => [`Wrote ${plural(tasks.length, 'task')} in ${options.out}.`]);
}
