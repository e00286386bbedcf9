// A report as plain data. `html.ts` makes a page of it, and `text.ts` makes lines for a terminal, or Markdown.
import type { Heatmap, Plot } from '../../common/figures';
import { largest } from '../../common/lists';
import type { Estimate } from '../statistics';
import type { Cell } from './cells';
import type { Markup } from './markup';

export interface Report {
  title: string;
  blocks: Block[];
}

/** A string is a paragraph. `false` is nothing, so that a block can follow a condition and `&&`. */
export type Block = string | false | Section | Caution | Table | Drawing | HeatmapBlock | PlotBlock;

type Section = { kind: 'section'; title: string; blocks: Block[] };
type Caution = { kind: 'caution'; text: string };

/** Only a page shows a drawing, which is any markup. The other forms leave out a section that holds nothing else. */
type Drawing = { kind: 'drawing'; markup: Markup };

type HeatmapBlock = { kind: 'heatmap'; heatmap: Heatmap };
type PlotBlock = { kind: 'plot'; plot: Plot };

export interface Table {
  kind: 'table';
  head?: string[];
  rows: Cell[][];
  /** With a mark for each row, the table is an interval chart: a last column draws the marks on one scale. */
  marks?: Mark[];
}

/** A reference, such as what chance would score, belongs to the row above it and is drawn more faintly. */
export type Mark = Estimate & { isReference?: boolean };

/** Each column's heading and its cell for an item. A column that is `false` is left out. */
type Columns<Item> = Record<string, false | ((item: Item) => Cell)>;

export const section = (title: string, ...blocks: Block[]): Section => ({ kind: 'section', title, blocks });
export const caution = (text: string): Caution => ({ kind: 'caution', text });
export const drawing = (markup: Markup): Drawing => ({ kind: 'drawing', markup });
export const heatmapBlock = (heatmap: Heatmap): HeatmapBlock => ({ kind: 'heatmap', heatmap });

export function tableOf<Item>(items: readonly Item[], columns: Columns<Item>): Table {
  const shown = Object.entries(columns).flatMap(([name, cellOf]) => (cellOf ? { name, cellOf } : []));
  const rows = items.map((item) => shown.map(({ cellOf }) => cellOf(item)));
  return { kind: 'table', head: shown.map(({ name }) => name), rows };
}

export const chartOf = <Item extends Mark>(marks: Item[], columns: Columns<Item>): Table => ({
  ...tableOf(marks, columns),
  marks,
});

/** A chart runs from 0 to 1, or further if its marks do. `at` gives a value's place on it, from 0 to 1. */
export function scaleOf(marks: readonly Mark[]) {
  const values = marks.flatMap(({ value, interval }) => [value ?? 0, ...(interval ?? [])]);
  const most = Math.max(1, Math.ceil(largest(values.map(Math.abs))));
  const least = values.some((value) => value < 0) ? -most : 0;
  return { least, most, at: (value: number): number => (value - least) / (most - least) };
}
