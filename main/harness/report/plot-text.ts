// A plot in a terminal: its numbers beside bars where they are few, and otherwise a grid of marks.
import type { Plot } from '../../common/figures';
import { largest } from '../../common/lists';
import { table } from '../commands/terminal';
import { shownTable } from './figures';
import { plotTable } from './plot';
import { briefNumber, captionOf, labelOf } from './svg';

const MAX_LISTED = 48;
const BAR_WIDTH = 24;
const GRID = { rows: 14, columns: 72 };
const MARKS = '●○×+■□▲△abcdefghijklmnop';

/** Bars from 0, to the left for a negative value. */
function barsOf(values: readonly (number | null)[]): string[] {
  const [below, above] = [-1, 1].map((sign) => largest(values.map((value) => sign * (value ?? 0)))) as [number, number];
  const cells = (size: number): number => Math.round((BAR_WIDTH * Math.max(0, size)) / (below + above || 1));
  return values.map((value) =>
    value === null ? '' : `${'█'.repeat(cells(-value)).padStart(cells(below))}│${'█'.repeat(cells(value))}`,
  );
}

/** Gives each value's step among `count`. */
function scaleOver(values: readonly number[], count: number) {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), values[0] ?? 0));
  return {
    low: low!,
    high: high!,
    at: (value: number) => Math.round(((count - 1) * (value - low!)) / (high! - low! || 1)),
  };
}

function gridLines({ x, y, series }: Plot): string[] {
  const places = x.values.map((value, i) => (typeof value === 'number' ? value : i));
  const known = series.flatMap(({ values }) => values.filter((value) => value !== null));
  const [across, up] = [scaleOver(places, GRID.columns), scaleOver(known, GRID.rows)];
  const grid = Array.from({ length: GRID.rows }, () => Array<string>(GRID.columns).fill(' '));
  series.forEach(({ values }, i) =>
    values.forEach((value, at) => value !== null && (grid[up.at(value)]![across.at(places[at]!)] = MARKS[i]!)),
  );
  const ticks = grid.map((_, row) =>
    row === 0 ? briefNumber(up.low) : row === GRID.rows - 1 ? briefNumber(up.high) : '',
  );
  const margin = ' '.repeat(largest(ticks.map(({ length }) => length)));
  const [first, last] = [across.low, across.high].map((end) => labelOf(String(x.values[places.indexOf(end)])));
  return [
    captionOf(y.name),
    ...grid.map((row, i) => `${ticks[i]!.padStart(margin.length)} │${row.join('')}`.trimEnd()).toReversed(),
    `${margin} └${'─'.repeat(GRID.columns)}`,
    `${margin}  ${first}${last!.padStart(GRID.columns - first!.length)}  ${captionOf(x.name)}`.trimEnd(),
    series.length > 1 ? series.map(({ name }, i) => `${MARKS[i]} ${labelOf(name)}`).join('  ') : '',
  ].filter(Boolean);
}

export function plotLines(plot: Plot): string[] {
  const { title, style, x, series } = plot;
  if (x.values.length > MAX_LISTED || (style === 'scatter' && typeof x.values[0] === 'number'))
    return [captionOf(title), ...gridLines(plot)];
  const { head, rows } = shownTable(plotTable(plot));
  const bars = series.length === 1 ? ['', ...barsOf(series[0]!.values)] : [];
  return [captionOf(title), ...table([head!, ...rows].map((row, i) => [...row, bars[i] ?? '']))];
}
