// A heatmap as plain data, with its colours, its SVG and its CSV. It is pure, so the page can use it too.
import { fillAt, inkAt, rampOf } from '../../common/colours';
import { csvLine } from '../../common/csv-line';
import type { Heatmap, HeatmapAxis } from '../../common/figures';
import { largest } from '../../common/lists';
import { type Markup, markup } from './markup';
import {
  briefNumber,
  captionOf,
  type Colour,
  labelOf,
  MARGIN,
  MUTED,
  paint,
  RULE,
  svgOf,
  type Theme,
  widthOf,
} from './svg';

export type { Heatmap, HeatmapAxis };

export const isKnown = (value: number | null | undefined): value is number => Number.isFinite(value);

/** The scale is centred on 0, and `reach` is the size that gets the strongest colour. The legend runs from `low` to `high`. */
export function heatScale(values: Heatmap['values']): { reach: number; low: number; high: number } {
  const known = values.flat().filter(isKnown);
  const reach = largest(known.map(Math.abs)) || 1;
  const low = known.some((value) => value < 0) ? -reach : 0;
  return { reach, low, high: low === 0 || known.some((value) => value > 0) ? reach : 0 };
}

const shareOf = (value: number, reach: number): number => 0.5 + value / (2 * (reach || 1));

/** Blue below 0 and orange above it, as `rgb(r,g,b)`. Zero is close to the theme's background. */
export const heatColour = (value: number, reach: number, dark = false): string =>
  fillAt(rampOf('diverging', dark), shareOf(value, reach));

/** Black or white, whichever can be read on `heatColour`. */
export const heatInk = (value: number, reach: number, dark = false): string =>
  inkAt(rampOf('diverging', dark), shareOf(value, reach));

/** A heatmap of at most this size. Where cells had to be joined, `note` says so, and a label is that of the first. */
export function fitted(heatmap: Heatmap, maxRows: number, maxColumns: number): Heatmap & { note?: string } {
  const { rows, columns } = heatmap;
  const [down, across] = [Math.ceil(rows.labels.length / maxRows), Math.ceil(columns.labels.length / maxColumns)];
  if (down <= 1 && across <= 1) return heatmap;
  const thinned = ({ name, labels }: HeatmapAxis, step: number) => ({
    name,
    labels: labels.filter((_, i) => i % step === 0),
  });
  const axes = { rows: thinned(rows, down), columns: thinned(columns, across) };
  const values = axes.rows.labels.map(() => axes.columns.labels.map((): number | null => null));
  heatmap.values.forEach((row, i) => {
    const joined = values[Math.floor(i / down)]!;
    row.forEach((value, j) => {
      const at = Math.floor(j / across);
      if (isKnown(value) && Math.abs(value) >= Math.abs(joined[at] ?? 0)) joined[at] = value;
    });
  });
  return { ...heatmap, ...axes, values, note: `Each cell is the value furthest from 0 of ${down} × ${across}.` };
}

/** Writes values with one number of decimals, so that they line up and the largest has three digits. */
export function cellText(reach: number): (value: number) => string {
  if (reach < 0.01 || reach >= 1e5) return (value) => (value === 0 ? '0' : value.toExponential(1));
  const decimals = reach >= 100 ? 0 : reach >= 10 ? 1 : reach >= 0.1 ? 2 : 3;
  return (value) => value.toFixed(decimals).replace(/^-(?=[0.]*$)/, '');
}

export const cornerOf = ({ rows, columns }: Heatmap): string => [rows.name, columns.name].filter(Boolean).join(' / ');

export const heatmapCsv = (heatmap: Heatmap): string =>
  csvLine([cornerOf(heatmap), ...heatmap.columns.labels]) +
  heatmap.rows.labels.map((label, i) => csvLine([label, ...heatmap.values[i]!.map((value) => value ?? '')])).join('');

const MAX_CELLS_A_SIDE = 128;
/** With more cells, none gets a tooltip. */
const MAX_TOOLTIPS = 4096;
const LABEL_HEIGHT = 12;
const LEGEND = { width: 10, height: 120, steps: 40 };

const within = (least: number, value: number, most: number): number =>
  Math.max(least, Math.min(most, Math.floor(value)));

/** Of labels that would overlap, every second, fifth or tenth is written. */
const stepFor = (needed: number, room: number): number => [1, 2, 5, 10].find((step) => step * room >= needed) ?? 20;

function legend(x: number, y: number, values: Heatmap['values'], theme: Theme): Markup {
  const { reach, low, high } = heatScale(values);
  const { width, height, steps } = LEGEND;
  const bands = Array.from({ length: steps }, (_, i) => {
    const value = high - ((i + 0.5) / steps) * (high - low);
    const colour: Colour = [heatColour(value, reach), heatColour(value, reach, true)];
    return markup`<rect y="${(i * height) / steps}" width="${width}" height="${height / steps}" ${paint(theme, colour)}/>`;
  });
  const ticks = [...new Set([high, 0, low])].map(
    (tick) =>
      markup`<text x="${width + 5}" y="${(height * (high - tick)) / (high - low) + 4}">${briefNumber(tick)}</text>`,
  );
  return markup`<g transform="translate(${x} ${y})"><g shape-rendering="crispEdges">${bands}</g><rect width="${width}" height="${height}" fill="none" ${paint(theme, RULE, 'stroke')}/>${ticks}</g>`;
}

/** A picture that stands alone, with the first row at the top. Its cells shrink to fit `room` pixels, as far as their labels allow. */
export function heatmapSvg(heatmap: Heatmap, theme: Theme = 'light', room = 940): string {
  const { title, rows, columns, values, note } = fitted(heatmap, MAX_CELLS_A_SIDE, MAX_CELLS_A_SIDE);
  const [down, across] = [rows.labels.map((one) => labelOf(one)), columns.labels.map((one) => labelOf(one))];
  const { reach } = heatScale(values);
  const write = cellText(reach);
  const areWords = (labels: string[]): boolean => labels.some((label) => !/^\d+$/.test(label));

  const left = MARGIN + (rows.name ? 18 : 0) + largest(down.map(widthOf)) + 6;
  const right = 14 + LEGEND.width + 5 + widthOf(briefNumber(-reach)) + MARGIN;
  const width = within(areWords(across) ? LABEL_HEIGHT : 4, (room - left - right) / across.length, 46);
  const height = within(areWords(down) ? LABEL_HEIGHT : 4, Math.min(width, 672 / down.length), 24);
  const [top, gridWidth, gridHeight] = [36, width * across.length, height * down.length];
  const widest = largest(across.map(widthOf));
  const isTurned = areWords(across) && widest + 4 > width;
  const hasNumbers = height >= 14 && width >= 5.6 * write(-reach).length + 4;

  const cells = values.map((row, i) =>
    row.map((value, j) => {
      const [x, y] = [j * width, i * height];
      if (!isKnown(value))
        return markup`<path d="M${x + width / 2 - 2} ${y + height / 2}h4" ${paint(theme, MUTED, 'stroke')}/>`;
      const tooltip =
        down.length * across.length <= MAX_TOOLTIPS &&
        markup`<title>${captionOf(rows.name)} ${down[i]!}, ${captionOf(columns.name)} ${across[j]!}: ${briefNumber(value)}</title>`;
      const number =
        hasNumbers &&
        markup`<text x="${x + width / 2}" y="${y + height / 2 + 3.5}" pointer-events="none" ${paint(theme, [heatInk(value, reach), heatInk(value, reach, true)])}>${write(value)}</text>`;
      return markup`<rect x="${x}" y="${y}" width="${width}" height="${height}" ${paint(theme, [heatColour(value, reach), heatColour(value, reach, true)])}>${tooltip}</rect>${number}`;
    }),
  );
  const rowLabels = down.map(
    (label, i) =>
      i % stepFor(LABEL_HEIGHT, height) === 0 && markup`<text x="-6" y="${(i + 0.5) * height + 4}">${label}</text>`,
  );
  const columnLabels = across.map((label, j) =>
    isTurned
      ? markup`<text transform="translate(${(j + 0.5) * width + 4} ${gridHeight + 6}) rotate(-90)">${label}</text>`
      : j % stepFor(widest + 4, width) === 0 &&
        markup`<text x="${(j + 0.5) * width}" y="${gridHeight + 15}" text-anchor="middle">${label}</text>`,
  );
  const below = gridHeight + (isTurned ? widest + 8 : 19) + (columns.name ? 16 : 0);
  const bottom = top + Math.max(below, LEGEND.height + 6) + (note ? 18 : 0);
  const body = markup`<g transform="translate(${left} ${top})">
<g font-size="10" text-anchor="middle" shape-rendering="crispEdges">${cells}<rect width="${gridWidth}" height="${gridHeight}" fill="none" ${paint(theme, RULE, 'stroke')}/></g>
<g text-anchor="end">${rowLabels}${columnLabels}</g>
<g text-anchor="middle" font-weight="600"><text x="${gridWidth / 2}" y="${below - 2}">${captionOf(columns.name)}</text><text transform="translate(${MARGIN + 9 - left} ${gridHeight / 2}) rotate(-90)">${captionOf(rows.name)}</text></g>
${legend(gridWidth + 14, 0, values, theme)}</g>${note !== undefined && markup`<text x="${MARGIN}" y="${bottom - 2}">${note}</text>`}`;
  const size = { width: Math.max(left + gridWidth + right, widthOf(note ?? '') + 2 * MARGIN), height: bottom + MARGIN };
  return svgOf(title, size, theme, body);
}
