// A report as one HTML file, with no script and nothing to fetch.
import { VERSION } from '../../common/package';
import { Markup, markup } from './markup';
import { type Cell, textOf } from './cells';
import { figureSvg } from './figures';
import { type Block, type Mark, type Report, scaleOf, type Table } from './report';

const STYLE = `
:root { color-scheme: light dark; --paper: light-dark(#fff, #171b22); --text: light-dark(#1b2230, #dfe4ec); --muted: light-dark(#565f6e, #9ba5b5); --line: light-dark(#dde1e8, #2a303b); --mark: light-dark(#2461ab, #72b0ec); --heat: light-dark(#74aee2, #255a99) }
body { max-width: 1000px; margin: 32px auto; padding: 0 24px; background: var(--paper); color: var(--text); font: 14px/1.5 Inter, system-ui, sans-serif; overflow-wrap: break-word; print-color-adjust: exact }
h1 { margin: 0; font-size: 22px } h2 { margin: 32px 0 2px; font-size: 16px } p { margin: 2px 0 8px; color: var(--muted) } footer { margin-top: 40px; color: var(--muted); font-size: 12px }
.caution { padding-left: 10px; border-left: 3px solid #e8921c; color: var(--text) }
.wide { margin-bottom: 14px; overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 12px; border-bottom: 1px solid var(--line); text-align: left } tr > :first-child { padding-left: 0 } .number { text-align: right } td.number { white-space: nowrap } th.number { max-width: 13em }
th { font-weight: 500 } thead th { color: var(--muted); font-size: 12px; vertical-align: bottom } td small { display: block; font-size: 11px } svg { max-width: 100%; font-size: 11px; fill: var(--muted) } line { stroke: var(--line) }
.scale { position: relative; width: 300px; min-width: 160px } .scale svg { position: absolute; top: 0; left: 12px; width: calc(100% - 24px); height: 100%; overflow: visible } td.scale svg { fill: var(--mark) }
.figure { margin-top: 14px } .figure svg { max-width: none; margin-left: -12px }
.reference > * { padding-block: 2px; color: var(--muted); font-size: 12px; font-weight: 400; --mark: var(--muted) } .reference > :first-child { padding-left: 16px } tr:has(+ .reference) > * { border-bottom: 0 }
@media (max-width: 700px) { .wide table { width: max-content } .wide :is(th, td) { max-width: 18em } }
`;

const TICKS = [0, 0.25, 0.5, 0.75, 1];

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

/** A chart's last column: the scale for its heading, and a drawing for each row. It repeats what the row says. */
function chartColumn(marks: readonly Mark[]): { heading: Markup; cells: Markup[] } {
  const { least, most, at } = scaleOf(marks);
  const ticks = TICKS.map(
    (tick) => markup`<text x="${percent(tick)}" y="100%" dy="-8">${least + tick * (most - least)}</text>`,
  );
  const grid = TICKS.map((tick) => markup`<line x1="${percent(tick)}" x2="${percent(tick)}" y2="100%"/>`);
  const cells = marks.map(({ value, interval, isReference }) => {
    const bar =
      interval !== null &&
      markup`<rect x="${percent(at(interval[0]))}" width="${percent(at(interval[1]) - at(interval[0]))}" y="50%" height="4" transform="translate(0 -2)" opacity="0.5"/>`;
    const dot = value !== null && markup`<circle cx="${percent(at(value))}" cy="50%" r="${isReference ? 3 : 4.5}"/>`;
    return markup`<td class="scale"><svg aria-hidden="true">${grid}${bar}${dot}</svg></td>`;
  });
  return { heading: markup`<th class="scale"><svg text-anchor="middle">${ticks}</svg></th>`, cells };
}

/** Figures, ranges, amounts and counts such as "3 of 4" are set to the right, and words to the left. */
const isNumber = (cell: Cell): boolean => /^([-+−–→$%*(),./\d\s]|\bto\b|\bof\b)*$/.test(textOf(cell));

function tableMarkup({ head, rows, marks }: Table): Markup {
  const chart = marks && chartColumn(marks);
  const classes = (head ?? rows[0] ?? []).map((_, at) => at > 0 && rows.every((row) => isNumber(row[at]!)) && 'number');
  const cellMarkup = (cell: Cell, at: number): Markup => {
    if (at === 0) return markup`<th scope="row">${textOf(cell)}</th>`;
    if (cell === null || typeof cell !== 'object') return markup`<td class="${classes[at]!}">${textOf(cell)}</td>`;
    return markup`<td class="number" style="background: color-mix(in srgb, var(--heat) ${percent(cell.heat)}, transparent)">${cell.text}<small>${cell.detail ?? ''}</small></td>`;
  };
  const headings = head?.map((name, at) => markup`<th class="${classes[at]!}">${name}</th>`);
  const body = rows.map(
    (row, i) =>
      markup`<tr class="${marks?.[i]!.isReference ? 'reference' : ''}">${row.map(cellMarkup)}${chart?.cells[i] ?? ''}</tr>\n`,
  );
  return markup`<div class="wide"><table>${headings ? markup`<thead><tr>${headings}${chart?.heading ?? ''}</tr></thead>` : ''}<tbody>${body}</tbody></table></div>`;
}

export const figureMarkup = (svg: string): Markup => markup`<div class="wide figure">${new Markup(svg)}</div>\n`;

function blockMarkup(block: Block): Markup | false {
  if (typeof block !== 'object') return block !== false && markup`<p>${block}</p>\n`;
  if (block.kind === 'caution') return markup`<p class="caution">${block.text}</p>\n`;
  if (block.kind === 'drawing') return block.markup;
  if (block.kind === 'heatmap' || block.kind === 'plot') return figureMarkup(figureSvg(block, 'auto'));
  if (block.kind === 'table') return tableMarkup(block);
  return markup`<section><h2>${block.title}</h2>\n${block.blocks.map(blockMarkup)}</section>\n`;
}

/** `style` is CSS for the report's own drawings. It is not escaped, so it must never hold text from outside. */
export const htmlPage = ({ title, blocks }: Report, style = ''): string =>
  markup`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${new Markup(STYLE + style)}</style>
<main><h1>${title}</h1>
${blocks.map(blockMarkup)}</main>
<footer>Made by Intraweight ${VERSION}.</footer></html>
`.text;
