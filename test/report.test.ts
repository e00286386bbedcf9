import { expect, test } from 'vitest';
import { macroInterval } from '../main/benches/iwibench/report/summary';
import { estimate as metricFigure } from '../main/benches/workspacebench/score/metric';
import { estimate as clusterMean } from '../main/benches/wspbench/report';
import { figure } from '../main/harness/report/cells';
import { htmlPage } from '../main/harness/report/html';
import { markup } from '../main/harness/report/markup';
import { caution, chartOf, drawing, section, tableOf } from '../main/harness/report/report';
import { markdown, terminalLines } from '../main/harness/report/text';

const VALUES = Array.from({ length: 12 }, (_, i) => ((i * 7919) % 101) / 101);

test("each benchmark's bootstrap gives the intervals that its stored results hold, to the bit", () => {
  const families = [VALUES.slice(0, 5), VALUES.slice(5)].map((some) => some.map((value, i) => [value, 1 / (i + 1)]));
  const items = VALUES.map((value, i) => ({ value, weight: 1 + (i % 3) / 3, control: i % 2 === 0 }));
  const attempts = VALUES.map((value, i) => ({ value, task: { mechanism_family_id: `m${i % 7}` } }));
  expect(macroInterval(families)).toEqual([0.3282573920657372, 0.4792580992793157]);
  expect(metricFigure('net_S2', items)).toEqual({
    value: 0.030940594059405913,
    ci95: [-0.2955462212887955, 0.37279380111924226],
    n: 12,
  });
  expect(clusterMean(attempts)).toEqual({
    mean: 0.37553041018387556,
    clusters: 7,
    interval: [0.214992927864215, 0.533946251768034],
    zero_width: false,
    bound: [0, 0.8888445338738115],
  });
});

const MARKS = [
  { name: 'edit', value: 0.5, interval: [0.25, 0.75], items: 1200 },
  { name: 'chance', value: -0.5, interval: null, items: 0.12345, isReference: true },
  { name: 'failed', value: null, interval: null, items: null },
];

const REPORT = {
  title: 'Damage',
  blocks: [
    caution('Few items.'),
    false,
    section(
      'Scores',
      chartOf(MARKS, {
        Name: ({ name }) => name,
        Score: ({ value }) => figure(value, 1),
        Hidden: false,
        Items: ({ items }) => items,
      }),
      '1. No list.',
    ),
    section('Picture', drawing(markup`<svg></svg>`)),
  ],
};

test('a terminal draws a chart as strips, with no dot for a missing score, and leaves drawings out', () => {
  expect(terminalLines(REPORT)).toEqual([
    'Damage',
    'Caution: Few items.',
    '',
    'Scores',
    '  Name      Score  Items  -1          0           1',
    '  edit      0.5    1,200  ···············───●───···',
    '  └ chance  -0.5   0.123  ······│··················',
    '  failed    –      –      ·························',
    '',
    '  1. No list.',
  ]);
});

test('Markdown has the same tables and sentences', () => {
  expect(markdown(REPORT).split('\n\n')).toEqual([
    '# Damage',
    '> Few items.',
    '## Scores',
    '| Name | Score | Items |\n| --- | --- | --- |\n| edit | 0.5 | 1,200 |\n| └ chance | -0.5 | 0.123 |\n| failed | – | – |',
    '1\\. No list.\n',
  ]);
});

test('a page places each mark on the scale, and shows drawings', () => {
  const page = htmlPage(REPORT);
  expect(page.match(/<circle cx="[^"]*"|<rect x="[^"]*" width="[^"]*"/g)).toEqual([
    '<rect x="62.5%" width="25.0%"',
    '<circle cx="75.0%"',
    '<circle cx="25.0%"',
  ]);
  expect(page).toMatch(/<h2>Picture<\/h2>\s*<svg><\/svg>/);
});

test('text from outside stays text in every part of a page and of Markdown', () => {
  const text = '<script>|\n# [a](b)';
  const table = tableOf([text], { [text]: String, Plain: String, Heat: () => ({ text, heat: 1, detail: text }) });
  const report = { title: text, blocks: [section(text, text, caution(text), table, drawing(markup`${text}`))] };
  expect(htmlPage(report).match(/<script|&#60;script/g)).toEqual(Array(11).fill('&#60;script'));
  expect(markdown(report).match(/\S*script.*?\(b\)/g)).toEqual(Array(8).fill('\\<script\\>\\| \\# \\[a\\](b)'));
});
