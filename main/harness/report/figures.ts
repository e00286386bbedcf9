// A script's figures, whatever their kind. It is pure, so the page can use it too.
import { csvLine } from '../../common/csv-line';
import type { DataTable, Figure } from '../../common/figures';
import { clip, formatNumber, plural, showToken } from '../../common/text';
import { heatmapCsv, heatmapSvg } from './heatmap';
import { plotSvg, plotTable } from './plot';
import type { Theme } from './svg';

const MAX_SHOWN = { rows: 200, columns: 40, characters: 300 };

export const titleOf = (figure: Figure): string =>
  (figure.kind === 'heatmap' ? figure.heatmap : figure.kind === 'plot' ? figure.plot : figure.table).title;

export const figureSvg = (figure: Exclude<Figure, { kind: 'table' }>, theme: Theme, room?: number): string =>
  figure.kind === 'heatmap' ? heatmapSvg(figure.heatmap, theme, room) : plotSvg(figure.plot, theme, room);

export function figureCsv(figure: Figure): string {
  if (figure.kind === 'heatmap') return heatmapCsv(figure.heatmap);
  const { head, rows } = figure.kind === 'plot' ? plotTable(figure.plot) : figure.table;
  return [...(head ? [head] : []), ...rows].map((row) => csvLine(row.map((cell) => cell ?? ''))).join('');
}

function cellText(cell: DataTable['rows'][number][number]): string {
  if (typeof cell === 'number') return Number.isInteger(cell) ? String(cell) : formatNumber(cell);
  return cell === null ? '–' : cell && clip(showToken(cell), MAX_SHOWN.characters);
}

/** As much of a table as can be read, as text, with a note if that is not all of it. */
export function shownTable({ head, rows }: DataTable): { head?: string[]; rows: string[][]; note?: string } {
  const shown = (row: DataTable['rows'][number]): string[] => row.slice(0, MAX_SHOWN.columns).map(cellText);
  const width = rows[0]?.length ?? 0;
  const more = [
    rows.length > MAX_SHOWN.rows && plural(rows.length - MAX_SHOWN.rows, 'more row'),
    width > MAX_SHOWN.columns && plural(width - MAX_SHOWN.columns, 'more column'),
  ].filter(Boolean);
  return {
    head: head && shown(head),
    rows: rows.slice(0, MAX_SHOWN.rows).map(shown),
    note: rows.length === 0 ? 'It has no rows.' : more.length > 0 ? `And ${more.join(' and ')}.` : undefined,
  };
}
