import { basename, dirname, resolve } from 'node:path';
import { isAbort, UserError } from '../../common/errors';
import type { Figure } from '../../common/figures';
import { randomHex } from '../../common/hash';
import { oneLine, plural } from '../../common/text';
import { interruptible, ScriptFile, withModel } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { terminal } from '../../harness/commands/terminal';
import { shownTable } from '../../harness/report/figures';
import { htmlPage } from '../../harness/report/html';
import { markup } from '../../harness/report/markup';
import { type Block, caution, drawing, section } from '../../harness/report/report';
import { blockLines } from '../../harness/report/text';
import { Workspace } from '../../harness/workspace/workspace';
import type { OpenModel } from '../../model/open';
import { patchSize } from '../../patch/patch-file';
import { Effects } from '../../script/effects';
import { Outputs } from '../../script/outputs';
import { Sandbox } from '../../script/sandbox';
import { Workload } from '../../script/workload';
import { prepareFolder, writeResults } from './script-results';

const PAGE = 'report.html';
const STYLE = `pre { margin: 8px 0; padding: 10px 12px; border: 1px solid var(--line); border-radius: 5px; font: 12px/1.5 ui-monospace, Menlo, Consolas, monospace; overflow: auto; max-height: 70vh }`;

function blockOf(figure: Figure): Block {
  if (figure.kind !== 'table') return figure;
  const { note = false, ...cells } = shownTable(figure.table);
  return section(figure.table.title, { kind: 'table', ...cells }, note);
}

const preformatted = (lines: readonly string[]): Block =>
  lines.length > 0 &&
  drawing(markup`<pre tabindex="0">${lines.map((line) => line.split('\t').map(oneLine).join('\t')).join('\n')}</pre>`);

/** The output and the figures in the order that the script made them. `places` counts the lines before each figure. */
function pageOf(script: ScriptFile, { identity }: OpenModel, run: Run, notes: Block[]): string {
  const { output, places, outputs } = run;
  const made = outputs.figures.flatMap((figure, i) => [
    preformatted(output.slice(places[i - 1] ?? 0, places[i])),
    blockOf(figure),
  ]);
  const blocks = [
    `On ${identity.model_id}@${identity.revision.replace('sha256:', '').slice(0, 7)}.`,
    ...notes,
    ...made,
    preformatted(output.slice(places.at(-1) ?? 0)),
    section('Script', preformatted(script.text.trimEnd().split('\n'))),
  ];
  return htmlPage({ title: basename(script.path), blocks }, STYLE);
}

interface Run {
  output: string[];
  places: number[];
  outputs: Outputs;
}

export async function run(path: string, options: CommonOptions & { out?: string }): Promise<void> {
  const script = await ScriptFile.read(path);
  if (options.out?.trim() === '') throw new UserError('--out is empty; expected a folder. Name one, or leave it out.');
  if (options.out !== undefined) await prepareFolder(resolve(options.out));
  const made: Run = { output: [], places: [], outputs: new Outputs() };
  const { output, places, outputs } = made;
  let followsText = false;
  const drawNewFigures = (): void => {
    for (const figure of outputs.figures.slice(places.length)) {
      places.push(output.length);
      if (!options.json) terminal.print([...(followsText ? [''] : []), ...blockLines([blockOf(figure)]), '']);
      followsText = false;
    }
  };
  const onPrint = (text: string): void => {
    drawNewFigures();
    const lines = text.split('\n');
    for (const line of lines) output.push(line);
    terminal.print(lines, options.json ? process.stderr : process.stdout);
    followsText = true;
  };

  await withModel(options, (model, target) =>
    interruptible(async ({ signal, onProgress }) => {
      const [effects, workload] = [new Effects(model), new Workload({ onProgress })];
      const sandbox = new Sandbox(model, target, { folder: dirname(resolve(path)), effects, workload, signal });
      // What a script made before a mistake or Ctrl-C may have taken hours, so it is written all the same.
      const failure = await script.run(sandbox, effects, { signal, outputs, onPrint }).then(
        () => undefined,
        (error: Error) => error,
      );
      drawNewFigures();
      const changed = failure ? 0 : patchSize(sandbox.patch).changed_parameters;
      const edit =
        changed > 0 &&
        `The script changed ${plural(changed, 'value')} of the weights, in memory only. patch build saves them.`;
      const notes = [
        failure !== undefined &&
          caution(`The script did not finish. ${isAbort(failure) ? 'It was stopped.' : failure.message}`),
        edit,
        outputs.files.size > 0 && `It saved ${[...outputs.files.keys()].join(', ')}.`,
      ];
      const hasResults = outputs.files.size + outputs.figures.length + output.length > 0;
      let [out, files] = [null as string | null, [] as string[]];
      if (outputs.files.size > 0 || (options.out !== undefined && (hasResults || !failure))) {
        const stamp = `${new Date().toISOString().slice(0, 19).replace(/[T:]/g, '-')}-${randomHex(4)}`;
        out = resolve(options.out ?? (await Workspace.open(options.workspace)).path('analyses', stamp));
        const page = { name: PAGE, bytes: pageOf(script, model, made, notes) };
        files = await writeResults(out, resolve(path), [...outputs.files.values(), page]);
      }
      if (edit) terminal.note(edit);
      if (failure || !options.json) for (const file of files) terminal.note(`Wrote ${file}`);
      if (failure) throw failure;
      if (options.json)
        terminal.result(true, { output, files, out, figures: outputs.figures, changed_parameters: changed }, () => []);
    }),
  );
}
