import { work } from '../../../harness/commands/context';
import type { CommonOptions } from '../../../harness/commands/options';
import { table, terminal } from '../../../harness/commands/terminal';
import { Workspace } from '../../../harness/workspace/workspace';
import { Bench } from '../bench';
import { FAMILIES, familyOf } from '../families';
import { withModelOrWorkers } from '../queue/open';
import { sweep } from '../sweep';

export async function run(options: CommonOptions & { family?: string[]; seeds: number[] }): Promise<void> {
  const families = [...new Set(options.family?.map(familyOf) ?? FAMILIES)].map(({ id }) => id);
  const workspace = await Workspace.open(options.workspace);
  await withModelOrWorkers(options, async (model, target, workersFor) => {
    const result = await sweep(new Bench(model, target, workspace, { workersFor }), families, options.seeds, work);
    const { tasks } = result;
    terminal.result(options.json, result, () => [
      ...table(
        tasks.map(({ family, seed, title, eligible, reasons }) => [
          family,
          String(seed),
          title,
          eligible ? 'eligible' : reasons.join(' '),
        ]),
      ),
      '',
      `${tasks.filter(({ eligible }) => eligible).length} of ${tasks.length} tasks are eligible on ${result.model_id}.`,
    ]);
  });
}
