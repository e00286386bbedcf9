import { resolve } from 'node:path';
import { work } from '../../../harness/commands/context';
import type { CommonOptions } from '../../../harness/commands/options';
import { table, terminal } from '../../../harness/commands/terminal';
import { Workspace } from '../../../harness/workspace/workspace';
import { Bench } from '../bench';
import { buildCatalogue } from '../catalogue/build';
import { shortName } from '../episode';
import { FAMILIES, familyOf } from '../families';
import { withModelOrWorkers } from '../queue/open';

export async function run(
  options: CommonOptions & { family?: string[]; seeds: number[]; out?: string },
): Promise<void> {
  const families = [...new Set(options.family?.map(familyOf) ?? FAMILIES)].map(({ id }) => id);
  const workspace = await Workspace.open(options.workspace);
  await withModelOrWorkers(options, async (model, target, workersFor) => {
    const out = resolve(options.out ?? (await workspace.writable('catalogues', shortName(model.identity))));
    const result = await buildCatalogue(
      new Bench(model, target, workspace, { workersFor }),
      families,
      options.seeds,
      out,
      work,
    );
    terminal.result(options.json, result, () => [
      ...table([
        ['', 'tried', 'qualified', 'train', 'test'],
        ...Object.entries({ ...result.families, all: result }).map(([name, { tried, qualified, train, test }]) => [
          name,
          ...[tried, qualified, train, test].map(String),
        ]),
      ]),
      '',
      `${result.qualified} of ${result.tried} tasks qualified on ${result.model_id}. catalogue.json says why the others didn't.`,
      out,
    ]);
  });
}
