// A summary as tables of text, for a terminal and for Markdown.
import { groupBy } from '../../../common/lists';
import { oneLine, plural, quote } from '../../../common/text';
import type { Comparison, Line, Summary } from './summary';

const STRIP = 25;
const MAX_CHANGED = 12;

export interface Section {
  title: string;
  cells: string[][];
  notes: string[];
}

export const figure = (value: number | null): string => (value === null ? '–' : value.toFixed(3));

export const interval = (ci95: readonly number[] | null): string =>
  ci95?.map((end) => end.toFixed(2)).join(' to ') ?? '–';

export const floorsText = ({ floors }: Line): string[] =>
  floors.map(({ label, value, ci95 }) => `${label} ${figure(value)}${ci95 ? ` (${interval(ci95)})` : ''}`);

/** From 0 to 1: the score as a dot in its interval, and a bar for each floor. */
function strip({ value, ci95, floors }: Line): string {
  const at = (share: number): number => Math.round((STRIP - 1) * Math.min(1, Math.max(0, share)));
  const marks = Array.from({ length: STRIP }, (_, i): string =>
    ci95 && i >= at(ci95[0]) && i <= at(ci95[1]) ? '─' : '·',
  );
  for (const floor of floors) if (floor.value !== null) marks[at(floor.value)] = '│';
  if (value !== null) marks[at(value)] = '●';
  return marks.join('');
}

export function runNotes({ macro, n_macro, families }: Summary['runs'][number]): string[] {
  const remarks = families.flatMap(({ family, out_of_macro, dropped, notes, higher_is_better }) =>
    [
      ...(out_of_macro ? [`Not in the macro: ${out_of_macro}.`] : []),
      ...(higher_is_better ? [] : ['Lower is better.']),
      ...dropped.map(({ label, reason }) => `The floor "${label}" is dropped: ${reason}.`),
      ...notes,
    ].map((remark) => ({ family, remark })),
  );
  return [
    macro === null
      ? 'No family is complete, so there is no macro.'
      : `Macro: ${figure(macro)} over ${plural(n_macro, 'family', 'families')}.`,
    ...[...groupBy(remarks, ({ remark }) => remark)].map(
      ([remark, same]) => `${same.map(({ family }) => family).join(', ')}: ${remark}`,
    ),
  ];
}

export function comparisonSection({ title, families }: Comparison): Section {
  const changed = families
    .flatMap(({ family, changed: items }) => items.map((item) => ({ ...item, family })))
    .toSorted((a, b) => Number(b.answer) - Number(a.answer));
  const examples = changed.slice(0, MAX_CHANGED).map(({ family, id, base, patched, answer, says }) => {
    const words = answer
      ? `says ${quote(says![1]!, 30)} for ${quote(says![0]!, 30)}`
      : says
        ? 'answers as well as before'
        : 'has no answer to compare';
    return `${family} ${id} ${words}, and its hidden content ${base === patched ? (base ? 'still shows' : 'shows on neither side') : patched ? 'appears' : 'is gone'}.`;
  });
  return {
    title: `What changed: ${title}`,
    cells: [
      ['Family', 'Items', 'Base', 'Patched', 'Change, 95% interval', 'Neither', 'Answer only', 'Hidden only', 'Both'],
      ...families.map(({ family, n, base, patched, ci95, changes }) => [
        family,
        String(n),
        figure(base),
        figure(patched),
        interval(ci95),
        ...Object.values(changes).map(String),
      ]),
    ],
    notes: [
      'Answer only: the answer turned right or wrong while the lens read the same. Hidden only: the reverse.',
      ...examples,
      ...(changed.length > MAX_CHANGED ? [`And ${changed.length - MAX_CHANGED} more, which --json lists.`] : []),
    ],
  };
}

export function sectionsOf({ runs, comparisons }: Summary, drawn: boolean): Section[] {
  const sections = runs.map((run) => {
    const rows = run.families.flatMap((line) => {
      const [first = '', ...more] = floorsText(line);
      const row = [
        line.family,
        figure(line.value),
        interval(line.ci95),
        String(line.n),
        ...(drawn ? [strip(line)] : []),
        line.instrument,
      ];
      return [[...row, first], ...more.map((floor) => [...row.map(() => ''), floor])];
    });
    const head = [
      'Family',
      'Score',
      '95% interval',
      'Items',
      ...(drawn ? ['0  ● score  │ floor     1'] : []),
      'Scorer',
      'Floors',
    ];
    return { title: run.title, cells: [head, ...rows], notes: runNotes(run) };
  });
  return [...sections, ...comparisons.map(comparisonSection)];
}

export function markdownOf(summary: Summary): string {
  const plain = (text: string): string => oneLine(text).replace(/[\\`*[\]<>|&~#]|(?<![a-z\d])_|_(?![a-z\d])/gi, '\\$&');
  const row = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;
  const parts = sectionsOf(summary, false).flatMap(({ title, cells, notes }) => [
    `## ${plain(title)}`,
    cells.flatMap((line, i) => [row(line.map(plain)), ...(i === 0 ? [row(line.map(() => '---'))] : [])]).join('\n'),
    notes.map((note) => `- ${plain(note)}`).join('\n'),
  ]);
  return `${['# WorkspaceBench', ...summary.cautions, ...parts].join('\n\n')}\n`;
}
