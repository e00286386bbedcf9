// A trace as a heatmap and as a report.
import { cautionOf, cellName, meaningOf, rankedCells, runNames, titleOf } from '../../analysis/trace/describe';
import type { Pair } from '../../analysis/trace/pairs';
import type { Trace } from '../../analysis/trace/trace';
import { formatCount, plural, quote } from '../../common/text';
import type { ModelIdentity } from '../../model/checkpoint';
import type { Tokenizer } from '../../model/tokenizer';
import { figure } from './cells';
import type { Heatmap } from './heatmap';
import { caution, heatmapBlock, type Report, section, tableOf } from './report';

const LISTED = 10;

/** Leading positions at which the two runs are the same are left out, except for the last of them. */
export function heatmapOfTrace(trace: Trace): Heatmap {
  const { axis, labels, effects, exact, firstColumn } = trace;
  const from = axis === 'position' ? Math.max(0, firstColumn - 1) : 0;
  return {
    title: `${titleOf(trace)}${exact.flat().includes(false) ? ' (estimated)' : ''}`,
    rows: { name: 'layer', labels: effects.map((_, layer) => String(layer)) },
    columns: { name: axis === 'position' ? 'token' : axis, labels: labels.slice(from) },
    values: effects.map((row) => row.slice(from)),
  };
}

export function traceReport(
  trace: Trace,
  pairs: readonly Pair[],
  tokenizer: Tokenizer,
  made: ModelIdentity & { patch_sha256: string | null },
): Report {
  const [first, [cleanRun, corruptRun]] = [pairs[0]!, runNames(trace)];
  const text = (tokens: readonly number[]): string => quote(tokenizer.decodeContinuation(tokens), 600);
  const estimated = trace.exact.flat().filter((is) => !is).length;
  const rows = Object.entries({
    Model: `${made.model_id}, revision ${made.revision.replace('sha256:', '').slice(0, 7)}`,
    Patch: made.patch_sha256?.slice(0, 12),
    [pairs.length > 1 ? `First of ${plural(pairs.length, 'prompt')}` : 'Prompt']: text(first.clean),
    Contrast: String(first.clean) !== String(first.corrupt) && text(first.corrupt),
    Blurred: first.blurred.length > 0 && text(first.blurred.map((at) => first.clean[at]!)),
    Answer: `${text(first.answer)}${first.versus ? ` against ${text(first.versus)}` : ''}`,
    [`Its ${trace.metric}`]:
      trace.corrupt === null
        ? figure(trace.clean)
        : `${figure(trace.clean)} in the ${cleanRun}, and ${figure(trace.corrupt)} in the ${corruptRun}`,
  }).flatMap(([name, value]) => (value ? [[name, value]] : []));
  const largest = rankedCells(trace)
    .toSorted((a, b) => Math.abs(b.effect) - Math.abs(a.effect))
    .filter(({ effect }) => effect !== 0)
    .slice(0, LISTED);
  return {
    title: 'Trace',
    blocks: [
      { kind: 'table', rows },
      ...[...trace.notes, cautionOf(trace) ?? []].flat().map(caution),
      heatmapBlock(heatmapOfTrace(trace)),
      meaningOf(trace),
      estimated > 0 &&
        caution(
          `${formatCount(estimated)} of the cells are estimates from one backward pass. They can be far off, above all for the residual in early layers.`,
        ),
      largest.length > 0 &&
        section(
          'The largest effects',
          tableOf(largest, {
            Where: ({ layer, column }) => cellName(trace, layer, column),
            Effect: ({ effect }) => figure(effect),
            From: estimated > 0 && (({ layer, column }) => (trace.exact[layer]![column] ? 'a run' : 'the estimate')),
          }),
        ),
    ],
  };
}
