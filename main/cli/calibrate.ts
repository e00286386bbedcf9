import { Bench } from '../suites/iwibench/bench';
import { FAMILIES, familyOf } from '../suites/iwibench/families';
import { sweep } from '../suites/iwibench/sweep';
import { Workspace } from '../workspace/workspace';
import { withModel, work } from './context';
import type { CommonOptions } from './options';
import { table, terminal } from './terminal';

export async function run(options: CommonOptions & { family?: string[]; seeds: number[] }): Promise<void> {
  const families = [...new Set(options.family?.map(familyOf) ?? FAMILIES)].map(({ id }) => id);
  const workspace = await Workspace.open(options.workspace);
  await withModel(options, async (model, target, workersFor) => {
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
