import { expect, test } from 'vitest';
import { painted } from '../main/harness/commands/terminal';
import { heatColour, heatmapCsv, heatmapSvg } from '../main/harness/report/heatmap';
import { heatmapLines } from '../main/harness/report/heatmap-text';
import { htmlPage } from '../main/harness/report/html';
import { heatmapBlock, section } from '../main/harness/report/report';
import { markdown, terminalLines } from '../main/harness/report/text';

const SMALL = {
  title: 'Effects',
  rows: { name: 'layer', labels: ['0', '1'] },
  columns: { name: 'token', labels: [' Mary', '\n', '=1'] },
  values: [
    [2, -0.001, null],
    [-1, 0.5, 0],
  ],
};

const counted = (length) => Array.from({ length }, (_, i) => String(i));
const sized = (rows, columns, value) => ({
  title: 'Large',
  rows: { name: 'layer', labels: counted(rows) },
  columns: { name: 'head', labels: counted(columns) },
  values: counted(rows).map((_, i) => counted(columns).map((_, j) => value(i, j))),
});
const plain = (lines) => lines.map((line) => painted(line, 1));

test('a small heatmap reads as numbers in a pipe, in Markdown and in CSV, and an unknown value is not 0', () => {
  const report = { title: 'Trace', blocks: [section('Heads', heatmapBlock(SMALL))] };
  expect(plain(terminalLines(report)).slice(3)).toEqual([
    '  Effects',
    '         token',
    '  layer  ␣Mary     ↵    =1',
    '      0   2.00  0.00     –',
    '      1  -1.00  0.50  0.00',
  ]);
  expect(markdown(report)).toContain('| layer / token | ␣Mary | ↵ | =1 |\n| --- | --- | --- | --- |\n| 0 | 2.00 |');
  expect(heatmapCsv(SMALL)).toBe('layer / token," Mary","\n",\'=1\r\n0,2,-0.001,\r\n1,-1,0.5,0\r\n');
});

test('the scale is centred on 0, in a picture and in a terminal with colours', () => {
  expect([-2, 0, 2].map((value) => heatColour(value, 2))).toEqual([
    'rgb(18,63,130)',
    'rgb(247,247,244)',
    'rgb(131,56,10)',
  ]);
  const cells = [...heatmapSvg(SMALL, 'dark').matchAll(/fill="([^"]*)"><title>/g)].map((match) => match[1]);
  expect(cells).toEqual([2, -0.001, -1, 0.5, 0].map((value) => heatColour(value, 2, true)));
  const row = heatmapLines(SMALL)[3];
  expect(painted(row, 24)).toContain('\x1b[48;2;131;56;10;38;5;231m  2.00\x1b[0m');
  expect(painted(row, 8)).toContain('\x1b[48;5;94;38;5;231m  2.00\x1b[0m');
});

test('48 rows by 60 columns keep every cell, and a larger heatmap keeps its peaks in bounded room', () => {
  const lines = plain(
    heatmapLines(
      sized(48, 60, (i, j) => (i === 47 && j === 59 ? -9 : j % 2)),
      132,
    ),
  );
  expect(lines[3 + 47]).toBe(`   47 ${' · 1'.repeat(29)} ·-9`);
  const narrow = plain(
    heatmapLines(
      sized(48, 60, (_, j) => -(j % 2)),
      80,
      true,
    ),
  );
  expect(narrow[3]).toBe(`    0 ${'·9'.repeat(30)}`);
  const huge = sized(300, 2000, (i, j) => (i === 123 && j === 1234 ? -7 : 0.1));
  const shown = plain(heatmapLines(huge, 80, false));
  expect(shown.length).toBeLessThan(72);
  expect(shown.filter((line) => line.length > 80)).toEqual([]);
  expect(shown.join('\n')).toMatch(/·-9 ·[^]*of 5 × 56[^]*-7 at \(123, 1234\)/);
  expect(heatmapSvg(huge).length).toBeLessThan(2e6);
});

test('labels and titles stay text', () => {
  const text = '<b>\x1b[2J\0';
  const heatmap = {
    title: text,
    rows: { name: text, labels: [text] },
    columns: { name: text, labels: [text] },
    values: [[1]],
  };
  const report = { title: 'Trace', blocks: [heatmapBlock(heatmap)] };
  for (const form of [htmlPage(report), markdown(report)]) expect(form).not.toMatch(/<b>|[^\P{Cc}\n]/u);
  expect(
    terminalLines(report)
      .map((line) => painted(line, 24))
      .join(),
  ).not.toContain('\x1b[2J');
});
