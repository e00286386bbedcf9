import { join, resolve } from 'node:path';
import { writeAtomic } from '../../../common/files';
import { gather } from '../report/gather';
import { lensReport } from '../report/describe';
import { summarise } from '../report/summary';
import { LENS_FOLDER } from '../places';
import { Workspace } from '../../../harness/workspace/workspace';
import { terminal } from '../../../harness/commands/terminal';
import { htmlPage } from '../../../harness/report/html';
import { markdown, terminalLines } from '../../../harness/report/text';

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
  const report = lensReport(summary);
  for (const [i, path] of files.entries()) await writeAtomic(path, [markdown, htmlPage][i]!(report));
  terminal.result(json, { ...summary, files }, () => [...terminalLines(report), ...files]);
}
