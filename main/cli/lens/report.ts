import { join, resolve } from 'node:path';
import { writeAtomic } from '../../common/files';
import { gather } from '../../review/lens-report/gather';
import { reportPage } from '../../review/lens-report/page';
import { summarise } from '../../review/lens-report/summary';
import { markdownOf, sectionsOf } from '../../review/lens-report/text';
import { LENS_FOLDER } from '../../suites/workspacebench/places';
import { Workspace } from '../../workspace/workspace';
import { table, terminal } from '../terminal';

interface Options {
  floors?: string[] | boolean;
  out?: string;
  workspace?: string;
  json?: boolean;
}

export async function run(given: string[], { floors, out, workspace, json }: Options): Promise<void> {
  const paths = given.length > 0 ? given : [(await Workspace.open(workspace)).path(LENS_FOLDER)];
  const gathered = await gather(paths, Array.isArray(floors) ? floors : []);
  for (const problem of gathered.problems) terminal.note(`warning: ${problem}`);
  const summary = summarise(floors === false ? { ...gathered, floors: [] } : gathered);
  const files = out === undefined ? [] : [join(resolve(out), 'summary.md'), join(resolve(out), 'report.html')];
  for (const [i, path] of files.entries()) await writeAtomic(path, [markdownOf, reportPage][i]!(summary));
  terminal.result(json, { ...summary, files }, () => [
    ...sectionsOf(summary, true).flatMap(({ title, cells, notes }) => [
      title,
      ...table(cells, '  '),
      ...notes.map((note) => `  ${note}`),
      '',
    ]),
    ...summary.cautions,
    ...files,
  ]);
}
