// A plot of lines, bars or points as SVG and as a table. It is pure, so the page can use it too.
import type { DataTable, Plot } from '../../common/figures';
import { largest } from '../../common/lists';
import { formatNumber } from '../../common/text';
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

/** They differ in lightness as well as hue, for people with any common colour blindness. Later series are dashed. */
const COLOURS: Colour[] = [
  ['#2461ab', '#72b0ec'],
  ['#dd7f22', '#eda23a'],
  ['#0b8a6b', '#3fc49f'],
  ['#b8508f', '#e493c4'],
  ['#1b2230', '#dfe4ec'],
  ['#62b4e4', '#3d78bd'],
];
const DASHES = ['none', '6 3', '2 3', '8 3 2 3'];
const HEIGHT = 170;
const MAX_MARKED_POINTS = 60;

/** Round numbers from at most `low` to at least `high`. */
export function ticksOver(low: number, high: number, count: number): number[] {
  const size = Math.max(Math.abs(low), Math.abs(high));
  if (high - low <= size * 1e-9) return ticksOver(low - (size / 10 || 1), high + (size / 10 || 1), count);
  const unit = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = unit * ([1, 2, 5].find((one) => one * unit * count >= high - low) ?? 10);
  const first = Math.floor(low / step + 1e-9);
  const length = Math.ceil(high / step - 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

const extentOf = (values: readonly number[]): [number, number] => [
  values.reduce((a, b) => Math.min(a, b), values[0] ?? 0),
  values.reduce((a, b) => Math.max(a, b), values[0] ?? 0),
];

const tickText = (tick: number): string => formatNumber(tick, 7).replace(/\.?0+e/, 'e');
const rounded = (pixels: number): number => Math.round(10 * pixels) / 10;

/** Each value's place, and the labels with theirs. Labels and bars get a band each, and numbers lie on a scale. */
function xAxisOf({ x: { values }, style }: Plot, width: number) {
  if (style !== 'bar' && typeof values[0] === 'number') {
    const numbers = values as number[];
    const [low, high] = extentOf(numbers);
    const all = ticksOver(low, high, Math.max(2, Math.floor(width / 55)));
    const [from, to] = high > low && all.length > 3 ? [low, high] : [all[0]!, all.at(-1)!];
    const at = (value: number): number => 6 + ((width - 12) * (value - from)) / (to - from);
    const areWhole = numbers.every(Number.isInteger);
    const ticks = all.filter((tick) => tick >= from && tick <= to && (!areWhole || Number.isInteger(tick)));
    return { places: numbers.map(at), band: 0, labels: ticks.map((tick) => ({ at: at(tick), text: tickText(tick) })) };
  }
  const band = width / values.length;
  const texts = values.map((value) => (typeof value === 'number' ? tickText(value) : labelOf(value)));
  const widest = largest(texts.map(widthOf));
  const isTurned = typeof values[0] === 'string' && widest + 4 > band;
  const step = Math.ceil((isTurned ? 12 : widest + 8) / band);
  const places = texts.map((_, i) => (i + 0.5) * band);
  const labels = texts.flatMap((text, i) => (i % step === 0 ? { at: places[i]!, text } : []));
  return { places, band, labels, turned: isTurned ? widest : undefined };
}

/** A picture that stands alone, and is `room` pixels wide. A value that isn't known leaves a gap. */
export function plotSvg(plot: Plot, theme: Theme = 'light', room = 640): string {
  const { title, style, x, y, series } = plot;
  const known = series.flatMap(({ values }) => values.filter((value) => value !== null));
  const ticks = ticksOver(...extentOf(style === 'bar' ? [0, ...known] : known), 5);
  const level = (value: number): number => rounded((HEIGHT * (ticks.at(-1)! - value)) / (ticks.at(-1)! - ticks[0]!));
  const left = MARGIN + (y.name ? 18 : 0) + largest(ticks.map((tick) => widthOf(tickText(tick)))) + 6;
  const width = Math.max(120, room - left - 2 * MARGIN);
  const { places, band, labels, turned } = xAxisOf(plot, width);

  const colourOf = (i: number, property?: 'stroke'): Markup => paint(theme, COLOURS[i % COLOURS.length]!, property);
  const lineOf = (i: number, path: string): Markup =>
    markup`<path d="${path}" fill="none" stroke-width="1.8" stroke-linejoin="round" stroke-dasharray="${DASHES[Math.floor(i / COLOURS.length)]!}" ${colourOf(i, 'stroke')}/>`;
  const marks = series.map(({ name, values }, i) => {
    const isKnown = (at: number): boolean => typeof values[at] === 'number';
    const points = values.map((value, at) => {
      if (value === null) return false;
      const tooltip =
        known.length <= 2000 &&
        markup`<title>${name && `${labelOf(name)}, `}${labelOf(String(x.values[at]))}: ${briefNumber(value)}</title>`;
      const bar = (0.8 * band) / series.length;
      if (style === 'bar')
        return markup`<rect x="${rounded(places[at]! - 0.4 * band + i * bar)}" width="${Math.max(0.5, rounded(bar))}" y="${Math.min(level(0), level(value))}" height="${rounded(Math.abs(level(value) - level(0)))}">${tooltip}</rect>`;
      const isMarked =
        style === 'scatter' || values.length <= MAX_MARKED_POINTS || !(isKnown(at - 1) || isKnown(at + 1));
      return isMarked && markup`<circle cx="${rounded(places[at]!)}" cy="${level(value)}" r="2.4">${tooltip}</circle>`;
    });
    const path = values.map((value, at) =>
      value === null ? '' : `${isKnown(at - 1) ? 'L' : 'M'}${rounded(places[at]!)} ${level(value)}`,
    );
    return markup`${style === 'line' && lineOf(i, path.join(''))}<g ${colourOf(i)}>${points}</g>`;
  });

  let [across, top] = [MARGIN, 40];
  const named = series.filter(({ name }) => name !== '' || series.length > 1);
  const legend = named.map(({ name }, i) => {
    const size = 34 + widthOf(labelOf(name));
    if (across > MARGIN && across + size > left + width) [across, top] = [MARGIN, top + 16];
    const swatch =
      style === 'line' ? lineOf(i, 'M0 -4h18') : markup`<rect x="8" y="-9" width="10" height="10" ${colourOf(i)}/>`;
    return markup`<g transform="translate(${(across += size) - size} ${top})">${swatch}<text x="23">${labelOf(name)}</text></g>`;
  });
  if (named.length > 0) top += 16;

  const grid = ticks.map(
    (tick) =>
      markup`<path d="M0 ${level(tick)}h${width}" ${paint(theme, tick === 0 ? MUTED : RULE, 'stroke')}/><text x="-6" y="${level(tick) + 4}" text-anchor="end">${tickText(tick)}</text>`,
  );
  const names = labels.map(({ at, text }) =>
    turned
      ? markup`<text transform="translate(${rounded(at + 4)} ${HEIGHT + 6}) rotate(-90)" text-anchor="end">${text}</text>`
      : markup`<text x="${rounded(at)}" y="${HEIGHT + 16}">${text}</text>`,
  );
  const below = HEIGHT + (turned ? turned + 8 : 20) + (x.name ? 16 : 0);
  const body = markup`${legend}<g transform="translate(${left} ${top})"><g shape-rendering="crispEdges">${grid}</g>${marks}
<g text-anchor="middle">${names}<g font-weight="600"><text x="${width / 2}" y="${below - 2}">${captionOf(x.name)}</text><text transform="translate(${MARGIN + 9 - left} ${HEIGHT / 2}) rotate(-90)">${captionOf(y.name)}</text></g></g></g>`;
  return svgOf(title, { width: left + width + 2 * MARGIN, height: top + below + MARGIN }, theme, body);
}

export const plotTable = ({ title, x, y, series }: Plot): Required<DataTable> => ({
  title,
  head: [x.name || 'x', ...series.map(({ name }) => name || y.name || 'y')],
  rows: x.values.map((at, i) => [at, ...series.map(({ values }) => values[i]!)]),
});
