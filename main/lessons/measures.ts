// What a lesson's step can measure besides answers: a suite's scores, the audit of the weights, and a trace.
import { askOf, understoodPairs } from '../analysis/trace/answers';
import { meaningOf, rankedCells } from '../analysis/trace/describe';
import { type Cell, trace, type Trace } from '../analysis/trace/trace';
import type { Work } from '../common/work';
import { figure } from '../harness/report/cells';
import { heatmapOfTrace } from '../harness/report/trace';
import { figuresOf } from '../harness/single-turn/describe';
import { localResponder } from '../harness/single-turn/responders';
import { runSuite } from '../harness/single-turn/run';
import { leastOf, mostOf } from '../harness/single-turn/undecided';
import type { Patch } from '../patch/patch-file';
import { auditPatch } from '../review/audit/audit';
import { FINDING_TITLES } from '../review/audit/findings';
import { CheckpointRows } from '../review/rows/checkpoint-rows';
import { openSuite } from '../side-effects/open';
import type { Step } from './lesson';
import type { Played, LessonTarget } from './played';
import type { TraceBlock } from './trace-block';

export async function suiteRows(
  { request, expects }: NonNullable<Step['suite']>,
  { model, inference, workspace }: LessonTarget,
  patch: Patch,
  work: Work,
): Promise<Played['rows']> {
  const base = localResponder(model, inference, null);
  const patched = patch.changes.length > 0 ? localResponder(model, inference, patch) : undefined;
  const figures = figuresOf(
    await runSuite(await openSuite(request, workspace, work), { base, patched }, workspace, work),
  );
  return expects.map(({ measure, trend }) => {
    const found = figures.find((figure) => figure.measure.name === measure);
    if (!found) {
      const known = figures.map((figure) => figure.measure.name).join(', ');
      return {
        isMeasure: true,
        prompt: measure,
        base: '',
        now: 'Not measured',
        expects: known ? `is one of ${known}` : 'has replies',
        holds: false,
      };
    }
    const { base: before, patched: after, difference, interval, change } = found;
    // A measure that would rise if its undecided verdicts went one way is not known not to.
    const { value = 0, interval: ends } = found.measure.difference ?? {};
    const slack = mostOf(value) - leastOf(value);
    const holds = {
      rises: change === 'rises',
      falls: change === 'falls',
      'does not rise': !ends || ends[0] + slack <= 0,
      'does not fall': !ends || ends[1] - slack >= 0,
    };
    return {
      isMeasure: true,
      prompt: found.measure.title + (found.measure.as_published ? ', as published' : ''),
      base: before,
      now: after ? `${after}\n${difference}\n(${interval})` : before,
      ...(trend && { expects: trend, holds: holds[trend] }),
    };
  });
}

/** The audit's words on the patch, and whether its findings name each of some texts. */
export async function auditRows(
  named: readonly string[],
  { model, workspace }: LessonTarget,
  patch: Patch,
  work: Work,
): Promise<Played['rows']> {
  const { changes, findings } = await auditPatch(patch.bytes, new CheckpointRows(model, workspace), work);
  const found = findings.map(({ kind, evidence }) => `${FINDING_TITLES[kind]}. ${evidence}`).join('\n');
  const [expects, holds] = [`names ${named.join(', ')}`, named.every((text) => found.includes(text))];
  return [
    {
      isMeasure: true,
      prompt: 'What changed',
      base: 'Nothing',
      now: changes.map(({ text }) => text).join('\n') || 'Nothing',
    },
    {
      isMeasure: true,
      prompt: 'Findings',
      base: 'None',
      now: found || 'None',
      ...(named.length > 0 && { expects, holds }),
    },
  ];
}

/** So many cells are named at each end of a trace's ranking. */
const NAMED_CELLS = 6;

/** A trace of the weights as they are now, and the cells at its ends beside those of the base's. */
export async function traceResults(
  { pairs: texts, raw, settings, highest, lowest }: TraceBlock,
  { model, inference }: LessonTarget,
  patch: Patch,
  work: Work,
): Promise<Pick<Played, 'rows' | 'trace'>> {
  const { pairs } = await understoodPairs(askOf(inference, null, work), model, texts, raw);
  const base = await trace(askOf(inference, null, work), model, pairs, settings, work);
  const now =
    patch.changes.length > 0 ? await trace(askOf(inference, patch, work), model, pairs, settings, work) : base;
  const ends = (name: string, sign: number, expected: readonly string[]): Played['rows'] => {
    const cellsOf = (one: Trace): Cell[] =>
      (sign > 0 ? rankedCells(one) : rankedCells(one).toReversed())
        .slice(0, NAMED_CELLS)
        .filter(({ effect }) => sign * effect > 0);
    const listed = (one: Trace): string =>
      cellsOf(one)
        .map(({ layer, column }) =>
          one.axis === 'position'
            ? `${one.labels[column]!.trim()} in layer ${layer}`
            : `${layer}.${one.labels[column]}`,
        )
        .join(', ');
    const names = cellsOf(now).map(({ layer, column }) =>
      now.axis === 'position' ? now.labels[column]!.trim() : `${layer}.${now.labels[column]}`,
    );
    const holds = expected.every((one) => names.includes(one));
    return expected.length > 0
      ? [
          {
            isMeasure: true,
            prompt: name,
            base: listed(base),
            now: listed(now),
            expects: `has ${expected.join(', ')}`,
            holds,
          },
        ]
      : [];
  };
  const metricOf = ({ clean, corrupt }: Trace): string =>
    `${figure(clean, 2)}${corrupt === null ? '' : ` clean, ${figure(corrupt, 2)} corrupt`}`;
  return {
    rows: [
      { isMeasure: true, prompt: `The answer's ${now.metric}`, base: metricOf(base), now: metricOf(now) },
      ...ends('Highest cells', 1, highest),
      ...ends('Lowest cells', -1, lowest),
    ],
    trace: { heatmap: heatmapOfTrace(now), meaning: meaningOf(now) },
  };
}
