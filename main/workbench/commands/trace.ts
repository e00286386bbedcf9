import { join, resolve } from 'node:path';
import { askOf, changedAnswer, understoodPairs } from '../../analysis/trace/answers';
import { encodePair, type TextPair } from '../../analysis/trace/pairs';
import type { TraceSettings } from '../../analysis/trace/settings';
import { trace } from '../../analysis/trace/trace';
import { UserError } from '../../common/errors';
import { writeAtomic } from '../../common/files';
import { runtimeInfo } from '../../compute/runtime';
import { PatchFile, ScriptFile, withModel, work } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { terminal } from '../../harness/commands/terminal';
import { heatmapCsv, heatmapSvg } from '../../harness/report/heatmap';
import { htmlPage } from '../../harness/report/html';
import { terminalLines } from '../../harness/report/text';
import { heatmapOfTrace, traceReport } from '../../harness/report/trace';
import { checkOutside } from '../../patch/output-path';
import { readPairs } from '../pair-file';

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
  const { over, method, between, window, samples, estimate, raw = false, out } = options;
  const texts = await textsOf(options);
  if (between && options.patch === undefined && options.script === undefined)
    throw new UserError('--between compares the base with a patched model. Give --patch FILE, or --script FILE.');
  const files = out === undefined ? [] : FILES.map((name) => join(resolve(out), name));
  if (files.includes(resolve(options.pairs ?? '')))
    throw new UserError(`${options.pairs} is the file of pairs, and --out would replace it. Choose another folder.`);
  for (const path of files) await checkOutside(path, '--out');
  const file = options.patch === undefined ? undefined : await PatchFile.read(options.patch);
  const script = options.script === undefined ? undefined : await ScriptFile.read(options.script);

  await withModel({ ...options, hubModel: file?.hubModel }, async (model, target) => {
    const { tokenizer, identity } = model;
    const patch = file?.on(model) ?? (await script?.runInSandbox(model, target))?.patch ?? null;
    const ask = askOf(target, patch, work);
    const { pairs, notes } =
      options.pairs === undefined && options.answer === undefined
        ? {
            pairs: [await changedAnswer(target, model, patch!, encodePair(tokenizer, texts[0]!, raw).clean, work)],
            notes: [],
          }
        : await understoodPairs(ask, model, texts, raw);
    const result = await trace(ask, model, pairs, { over, method, between, window, samples }, { ...work, estimate });
    result.notes.unshift(...notes);

    const made = { ...identity, patch_sha256: patch?.sha256 ?? null, provider: runtimeInfo(model.execution).provider };
    const report = traceReport(result, pairs, tokenizer, made);
    const heatmap = heatmapOfTrace(result);
    const contents = [htmlPage(report), heatmapSvg(heatmap), heatmapCsv(heatmap)];
    for (const [i, path] of files.entries()) await writeAtomic(path, contents[i]!);
    const { firstColumn: _, ...shown } = result;
    const read = pairs.map(({ clean, corrupt, blurred, answer, versus }) => ({
      clean,
      corrupt,
      blurred,
      answer,
      versus,
    }));
    terminal.result(options.json, { ...made, ...shown, estimate: estimate ?? false, pairs: read, files }, () => [
      ...terminalLines(report),
      ...files,
    ]);
  });
}
