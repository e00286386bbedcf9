// Figures as plain data. A script makes them, and `harness/report/` draws them.

export interface Heatmap {
  title: string;
  rows: HeatmapAxis;
  columns: HeatmapAxis;
  /** [rows][columns]. Null is a value that isn't known. */
  values: (number | null)[][];
}

export interface HeatmapAxis {
  name: string;
  labels: string[];
}

export interface Plot {
  title: string;
  style: 'line' | 'bar' | 'scatter';
  /** Numbers lie on a scale, and labels stand side by side. */
  x: { name: string; values: number[] | string[] };
  y: { name: string };
  /** Each has a value for each x. */
  series: { name: string; values: (number | null)[] }[];
}

export interface DataTable {
  title: string;
  head?: string[];
  rows: (string | number | null)[][];
}

export type Figure =
  { kind: 'heatmap'; heatmap: Heatmap } | { kind: 'plot'; plot: Plot } | { kind: 'table'; table: DataTable };
