import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UserError } from '../../../common/errors';
import { writeAtomic } from '../../../common/files';
import { checkOutside } from '../../../patch/output-path';
import { editorsReport } from '../report/describe';
import { editorsCsv } from '../report/editors-csv';
import { serializeRows } from '../report/rows';
import { gather } from '../report/sources';
import { summarise } from '../report/summary';
import { htmlPage } from '../../../harness/report/html';
import { terminalLines } from '../../../harness/report/text';
import { Workspace } from '../../../harness/workspace/workspace';
import { type Line, terminal } from '../../../harness/commands/terminal';

interface Options {
  out?: string;
  workspace?: string;
  json?: boolean;
}

export async function run(given: string[], { out, workspace, json }: Options): Promise<void> {
  const paths = given.length > 0 ? given : [(await Workspace.open(workspace)).root];
  const { rows, problems } = await gather(paths, terminal);
  for (const problem of problems) terminal.note(`warning: ${problem}`);
  const summary = summarise(rows);
  const contents = {
    'report.html': () => htmlPage(editorsReport(summary, rows, problems)),
    'editors.csv': () => editorsCsv(summary),
    'episodes.csv': () => serializeRows(rows),
  };
  const files =
    out === undefined
      ? []
      : Object.entries(contents).map(([name, content]) => ({ path: join(resolve(out), name), content }));

  const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
  const inputs = paths.flatMap((path) => [path, path.slice(path.indexOf('=') + 1)]).map(real);
  const clash = files.find(({ path }) => inputs.includes(real(path)));
  if (clash)
    throw new UserError(`${clash.path} is one of the inputs, and --out would replace it. Choose another folder.`);
  for (const { path } of files) await checkOutside(path, '--out');
  for (const { path, content } of files) await writeAtomic(path, content());

  const written = files.map(({ path }) => path);
  const lines = (): Line[] => [...terminalLines(editorsReport(summary, rows)), ...written];
  terminal.result(json, { ...summary, problems, files: written }, lines);
}
