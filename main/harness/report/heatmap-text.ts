// A heatmap in a terminal, where it can be read with or without colours, and in Markdown.
import { largest } from '../../common/lists';
import { hasColours, type Line, type Span } from '../commands/terminal';
import { cellText, cornerOf, fitted, heatColour, heatInk, type Heatmap, heatScale, isKnown } from './heatmap';
import type { Block } from './report';
import { briefNumber, captionOf, columnsOf, labelOf } from './svg';

const MAX_CELLS_A_SIDE = 64;
const NAMED_CELLS = 5;

const padded = (text: string, width: number): string => ' '.repeat(Math.max(0, width - columnsOf(text))) + text;

/** Items after a lead, on as many lines as they need. */
function wrapped(lead: string, items: readonly string[], room: number): string[] {
  const lines = [lead];
  for (const item of items) {
    if (columnsOf(`${lines.at(-1)}  ${item}`) > room) lines.push('');
    lines[lines.length - 1] += `  ${item}`;
  }
  return lines;
}

function largestCells({ rows, columns, values }: Heatmap): string[] {
  const top: { value: number; i: number; j: number }[] = [];
  values.forEach((row, i) =>
    row.forEach((value, j) => {
      if (!isKnown(value) || Math.abs(value) <= Math.abs(top[NAMED_CELLS - 1]?.value ?? 0)) return;
      top.push({ value, i, j });
      top.sort((a, b) => Math.abs(b.value) - Math.abs(a.value)).splice(NAMED_CELLS);
    }),
  );
  return top.map(
    ({ value, i, j }) => `${briefNumber(value)} at (${labelOf(rows.labels[i]!)}, ${labelOf(columns.labels[j]!)})`,
  );
}

/** Cells hold their values if those fit in `room` columns, and otherwise one digit. Labels that don't fit go in a key. */
export function heatmapLines(
  heatmap: Heatmap,
  room = process.stdout.columns || 132,
  isColoured = hasColours(),
): Line[] {
  const margin = largest([...heatmap.rows.labels, heatmap.rows.name].map((one) => columnsOf(labelOf(one))));
  const space = Math.max(20, room - margin - 3);
  const { rows, columns, values, note } = fitted(
    heatmap,
    MAX_CELLS_A_SIDE,
    Math.min(MAX_CELLS_A_SIDE, Math.floor(space / (isColoured ? 1 : 2))),
  );
  const { reach } = heatScale(values);
  const labels = columns.labels.map((one) => labelOf(one));
  const most = Math.floor(space / labels.length);
  const write = cellText(reach);
  const numberWidth = 1 + largest(values.flat().map((value) => (isKnown(value) ? write(value).length : 1)));
  const hasNumbers = numberWidth <= most;
  const cellWidth = hasNumbers ? numberWidth : Math.min(most, 3);
  const labelWidth = 1 + largest(labels.map(columnsOf));
  const width = labelWidth <= most ? Math.max(cellWidth, labelWidth) : cellWidth;
  const needsKey = labelWidth > width && labels.some((label) => !/^\d+$/.test(label));
  const heads = needsKey ? labels.map((_, j) => String(j)) : labels;
  const step = [1, 2, 5].find((one) => one * width > largest(heads.map(columnsOf))) ?? 10;
  const head = heads.reduce(
    (line, label, j) => (j % step === 0 ? line + padded(label, (j + 1) * width - columnsOf(line)) : line),
    '',
  );

  // A cell of one character leaves the sign to its colour.
  const digit = (value: number): string =>
    `${value < 0 && width > 1 ? '-' : ''}${Math.round((9 * Math.abs(value)) / reach)}`.replace(/-?0/, '·');
  const cell = (value: number | null): Span => {
    if (!isKnown(value)) return { text: padded('–', width) };
    return {
      text: padded(hasNumbers ? write(value) : digit(value), width),
      behind: heatColour(value, reach).match(/\d+/g)!.map(Number),
      isDark: heatInk(value, reach) === '#fff',
    };
  };
  const key = labels.map((label, j) => `${j} ${label}`);
  const named = hasNumbers && !note ? [] : largestCells(heatmap);
  return [
    ...[captionOf(heatmap.title), columns.name && `${' '.repeat(margin + 2)}${captionOf(columns.name)}`].filter(
      Boolean,
    ),
    `${padded(rows.name && labelOf(rows.name), margin)} ${head}`,
    ...values.map((row, i) => [{ text: `${padded(labelOf(rows.labels[i]!), margin)} ` }, ...row.map(cell)]),
    ...(needsKey ? wrapped('Columns:', key, room) : []),
    ...(note ? [note] : []),
    ...(hasNumbers ? [] : [`A digit counts ninths of ${briefNumber(reach)}, and a dot is less than half a ninth.`]),
    ...(width === 1 ? ['Blue is below 0, and orange above.'] : []),
    ...(named.length > 0 ? wrapped('Largest:', named, room) : []),
  ];
}

export function heatmapTable(heatmap: Heatmap): Block[] {
  const { title, rows, columns, values, note } = fitted(heatmap, MAX_CELLS_A_SIDE, MAX_CELLS_A_SIDE);
  const write = cellText(heatScale(values).reach);
  return [
    title !== '' && title,
    {
      kind: 'table',
      head: [cornerOf(heatmap), ...columns.labels.map((one) => labelOf(one))],
      rows: values.map((row, i) => [labelOf(rows.labels[i]!), ...row.map((one) => (isKnown(one) ? write(one) : null))]),
    },
    note ?? false,
  ];
}
