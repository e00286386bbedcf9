import { join, resolve } from 'node:path';
import type { TextPair } from '../../analysis/trace/pairs';
import type { TraceSettings } from '../../analysis/trace/settings';
import { UserError } from '../../common/errors';
import { writeAtomic } from '../../common/files';
import { PatchFile, ScriptFile, withModel, work } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { terminal } from '../../harness/commands/terminal';
import { heatmapCsv, heatmapSvg } from '../../harness/report/heatmap';
import { htmlPage } from '../../harness/report/html';
import { terminalLines } from '../../harness/report/text';
import { checkOutside } from '../../patch/output-path';
import { readPairs } from '../pair-file';
import { traceTexts } from '../tracing';

type Options = CommonOptions &
  TraceSettings &
  Partial<TextPair> & {
    pairs?: string;
    patch?: string;
    script?: string;
    estimate?: boolean;
    raw?: boolean;
    out?: string;
  };

const FILES = ['trace.html', 'trace.svg', 'trace.csv'];

async function textsOf({
  pairs,
  clean,
  corrupt,
  noise,
  start,
  answer,
  versus,
  between,
  method,
}: Options): Promise<TextPair[]> {
  if (pairs !== undefined) return readPairs(pairs);
  if (clean === undefined) throw new UserError('There is no prompt to trace. Give --clean TEXT, or --pairs FILE.');
  if (answer === undefined && (!between || versus !== undefined))
    throw new UserError('There is no answer to trace. Give --answer TEXT.');
  if (method === 'patch' && !between && corrupt === undefined && noise === undefined)
    throw new UserError('Patching needs a second run that differs. Give --corrupt TEXT, or --noise WORDS.');
  return [{ clean, corrupt, noise, start, answer: answer ?? '', versus }];
}

export async function run(options: Options): Promise<void> {
  const { between, out } = options;
  const texts = await textsOf(options);
  if (between && options.patch === undefined && options.script === undefined)
    throw new UserError('--between compares the base with a patched model. Give --patch FILE, or --script FILE.');
  const files = out === undefined ? [] : FILES.map((name) => join(resolve(out), name));
  if (files.includes(resolve(options.pairs ?? '')))
    throw new UserError(`${options.pairs} is the file of pairs, and --out would replace it. Choose another folder.`);
  for (const path of files) await checkOutside(path, '--out');
  const file = options.patch === undefined ? undefined : await PatchFile.read(options.patch);
  const script = options.script === undefined ? undefined : await ScriptFile.read(options.script);

  await withModel({ ...options, hubModel: file?.hubModel }, async (model, inference) => {
    const patch = file?.on(model) ?? (await script?.runInSandbox(model, inference))?.patch ?? null;
    const { summary, report, heatmap } = await traceTexts({ model, inference }, patch, texts, options, work);
    const contents = [htmlPage(report), heatmapSvg(heatmap), heatmapCsv(heatmap)];
    for (const [i, path] of files.entries()) await writeAtomic(path, contents[i]!);
    terminal.result(options.json, { ...summary, files }, () => [...terminalLines(report), ...files]);
  });
}
