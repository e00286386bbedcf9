import { UserError } from '../../../common/errors';
import { writeAtomic } from '../../../common/files';
import { promptOf, type WeightView } from '../prompt';
import { canonicalJson } from '../python-json';
import type { Condition } from '../task';
import { terminal } from '../../../harness/commands/terminal';
import { oneTask, type TaskFlags, viewOf } from './tasks';

export async function run(
  options: TaskFlags & { condition?: Condition; view: WeightView; out?: string },
): Promise<void> {
  const task = await oneTask(options);
  const { conditions } = task.question;
  const condition = options.condition ?? conditions[0] ?? 'A';
  if (!conditions.includes(condition))
    throw new UserError(`This task has no condition ${condition}; expected ${conditions.join(' or ')}.`);
  const { prompt, messages, digests } = promptOf(await viewOf(task, options.view, options), condition);
  if (options.out !== undefined) await writeAtomic(options.out, canonicalJson(prompt));
  // JSON.stringify would lose the points of whole floats, and with them the digests.
  if (options.json) return void process.stdout.write(`${canonicalJson({ ...prompt, messages, digests, condition })}\n`);
  for (const [name, digest] of Object.entries(digests)) terminal.note(`${name} ${digest}`);
  terminal.result(false, null, () =>
    options.out === undefined
      ? messages
          .map(({ content }) => content)
          .join('\n\n')
          .split('\n')
      : [options.out],
  );
}
