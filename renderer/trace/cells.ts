// A trace's cells: which are the largest, what each stands for, and all of them as a table.
import { cellName } from '../../main/analysis/trace/describe';
import { csvLine } from '../../main/common/csv-line';
import { formatNumber } from '../../main/common/text';
import type { Input } from '../host/client';
import type { Spot, Traced } from '../state/tracer';

export const effectAt = ({ effects }: Traced, { layer, column }: Spot): number => effects[layer]![column]!;

export const isExactAt = ({ exact }: Traced, { layer, column }: Spot): boolean => exact[layer]![column]!;

export const isSameSpot = (a: Spot | undefined, b: Spot | undefined): boolean =>
  a?.layer === b?.layer && a?.column === b?.column;

export const metricText = (value: number): string => formatNumber(value, 3).replace(/^-/, '−');

export const signedEffect = (effect: number): string => (effect > 0 ? '+' : '') + metricText(effect);

/** For where the picture shows the position. */
export const briefName = (trace: Traced, { layer, column }: Spot): string =>
  cellName(trace, layer, column).replace(/ \(position \d+\)$/, '');

/** The columns of a layer with the largest effects, largest first. One pass, since a layer has thousands of neurons. */
export function largestIn(effects: readonly number[], count: number): number[] {
  const best: number[] = [];
  effects.forEach((effect, column) => {
    if (best.length === count && Math.abs(effect) <= Math.abs(effects[best.at(-1)!]!)) return;
    const at = best.findIndex((other) => Math.abs(effects[other]!) < Math.abs(effect));
    best.splice(at < 0 ? best.length : at, 0, column);
    best.length = Math.min(best.length, count);
  });
  return best;
}

export const largestCells = (trace: Traced, count: number): Spot[] =>
  trace.effects
    .flatMap((effects, layer) => largestIn(effects, count).map((column) => ({ layer, column })))
    .filter((spot) => effectAt(trace, spot) !== 0)
    .toSorted((a, b) => Math.abs(effectAt(trace, b)) - Math.abs(effectAt(trace, a)))
    .slice(0, count);

export type Part = Pick<Input<'traceCell'>, 'kind' | 'layer' | 'index' | 'back'>;

export function partAt({ over, axis, labels }: Traced, { layer, column }: Spot): Part {
  if (over === 'neurons') return { kind: 'neuron', layer, index: column };
  if (over === 'heads' || over === 'components')
    return labels[column] === 'MLP' ? { kind: 'mlp', layer } : { kind: 'head', layer, index: column };
  return { kind: over, layer, back: axis === 'position' ? column - labels.length : undefined };
}

/** A line for each cell, which says whether it was measured. */
export function traceCsv({ axis, labels, effects, exact }: Traced): string {
  const keys = (column: number) => (axis === 'position' ? [column, labels[column]!] : [labels[column]!]);
  const lines = effects.flatMap((row, layer) =>
    row.map((effect, column) =>
      csvLine([layer, ...keys(column), effect, exact[layer]![column] ? 'measured' : 'estimate']),
    ),
  );
  return csvLine(['layer', axis, ...(axis === 'position' ? ['token'] : []), 'effect', 'kind']) + lines.join('');
}
