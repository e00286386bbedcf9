// A report as text: lines for a terminal, or Markdown.
import { oneLine } from '../../common/text';
import { type Line, table } from '../commands/terminal';
import { textOf } from './cells';
import { shownTable } from './figures';
import { heatmapLines, heatmapTable } from './heatmap-text';
import { plotTable } from './plot';
import { plotLines } from './plot-text';
import { type Block, type Mark, type Report, scaleOf, type Table } from './report';

const STRIP_WIDTH = 25;

const isShown = (block: Block): block is Exclude<Block, false> =>
  typeof block === 'object'
    ? block.kind !== 'drawing' && (block.kind !== 'section' || block.blocks.some(isShown))
    : block !== false;

const cellsOf = ({ head, rows, marks }: Table): string[][] => [
  ...(head ? [head] : []),
  ...rows.map((row, i) => row.map((cell, at) => (at === 0 && marks?.[i]!.isReference ? '└ ' : '') + textOf(cell))),
];

/** The scale, and then a strip for each mark: a dot, or for a reference a bar, inside its interval. */
function stripsOf(marks: readonly Mark[]): string[] {
  const { least, most, at } = scaleOf(marks);
  const column = (value: number): number => Math.round((STRIP_WIDTH - 1) * at(value));
  const strips = marks.map(({ value, interval, isReference }) => {
    const strip = Array<string>(STRIP_WIDTH).fill('·');
    if (interval) strip.fill('─', column(interval[0]), column(interval[1]) + 1);
    if (value !== null) strip[column(value)] = isReference ? '│' : '●';
    return strip.join('');
  });
  const start = least < 0 ? `${String(least).padEnd(column(0))}0` : '0';
  return [start + String(most).padStart(STRIP_WIDTH - start.length), ...strips];
}

const indented = (line: Line): Line => (typeof line === 'string' ? line && `  ${line}` : [{ text: '  ' }, ...line]);

function linesOf(block: Exclude<Block, false>): Line[] {
  if (typeof block === 'string') return [block];
  if (block.kind === 'caution') return [`Caution: ${block.text}`];
  if (block.kind === 'section') return [block.title, ...blockLines(block.blocks).map(indented)];
  if (block.kind === 'heatmap') return heatmapLines(block.heatmap);
  if (block.kind === 'plot') return plotLines(block.plot);
  if (block.kind === 'drawing') return [];
  const strips = block.marks && stripsOf(block.marks);
  return table(cellsOf(block).map((cells, i) => [...cells.map(oneLine), strips?.[i] ?? '']));
}

/** Sentences follow each other directly, and an empty line sets off a table or a section. */
export function blockLines(blocks: readonly Block[]): Line[] {
  const isSentence = (block: Block): boolean => typeof block !== 'object' || block.kind === 'caution';
  return blocks
    .filter(isShown)
    .flatMap((block, i, all) =>
      i === 0 || (isSentence(block) && isSentence(all[i - 1]!)) ? linesOf(block) : ['', ...linesOf(block)],
    );
}

/** For `terminal.result`, which makes each line safe to print. */
export const terminalLines = ({ title, blocks }: Report): Line[] => blockLines([title, ...blocks]);

const escaped = (text: string): string =>
  oneLine(text.trim()).replace(/[\\`*[\]<>|&~#]|(?<![a-z\d])_|_(?![a-z\d])|(?<=^\d*)[-+.)](?![\w.])/gi, '\\$&');

function markdownOf(block: Block, depth: number): string[] {
  if (!isShown(block)) return [];
  if (typeof block === 'string') return [escaped(block)];
  if (block.kind === 'caution') return [`> ${escaped(block.text)}`];
  if (block.kind === 'drawing') return [];
  if (block.kind === 'heatmap') return heatmapTable(block.heatmap).flatMap((one) => markdownOf(one, depth));
  if (block.kind === 'plot') {
    const { note = false, ...cells } = shownTable(plotTable(block.plot));
    const parts: Block[] = [block.plot.title, { kind: 'table', ...cells }, note];
    return parts.flatMap((one) => markdownOf(one, depth));
  }
  if (block.kind === 'section')
    return [
      `${'#'.repeat(depth)} ${escaped(block.title)}`,
      ...block.blocks.flatMap((one) => markdownOf(one, depth + 1)),
    ];
  const head = block.head ?? block.rows[0]?.map(() => '') ?? [];
  const rows = cellsOf({ ...block, head }).map((cells) => `| ${cells.map(escaped).join(' | ')} |`);
  return [rows.toSpliced(1, 0, `|${' --- |'.repeat(head.length)}`).join('\n')];
}

export const markdown = (report: Report): string => `${markdownOf({ ...report, kind: 'section' }, 1).join('\n\n')}\n`;
