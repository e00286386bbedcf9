import { join, resolve } from 'node:path';
import { writeAtomic } from '../../../common/files';
import { gather } from '../report/gather';
import { reportPage } from '../report/page';
import { summarise } from '../report/summary';
import { markdownOf, sectionsOf } from '../report/text';
import { LENS_FOLDER } from '../places';
import { Workspace } from '../../../harness/workspace/workspace';
import { table, terminal } from '../../../harness/commands/terminal';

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
