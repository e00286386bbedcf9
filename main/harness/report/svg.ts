// What the figures that are drawn as SVG share. It is pure, so the page can use it too.
import { clip, formatNumber, showToken } from '../../common/text';
import { type Markup, markup } from './markup';

/** With `auto`, a figure follows the page that it is part of. */
export type Theme = 'light' | 'dark' | 'auto';

export type Colour = readonly [light: string, dark: string];

export const PAPER: Colour = ['#ffffff', '#171b22'];
export const INK: Colour = ['#1b2230', '#dfe4ec'];
export const MUTED: Colour = ['#565f6e', '#9ba5b5'];
export const RULE: Colour = ['#dde1e8', '#343c4a'];

export const MARGIN = 12;

export const paint = (theme: Theme, [light, dark]: Colour, property: 'fill' | 'stroke' = 'fill'): Markup =>
  theme === 'auto'
    ? markup`style="${property}:light-dark(${light},${dark})"`
    : markup`${property}="${theme === 'dark' ? dark : light}"`;

/** A label on one line, with the spaces at its ends and its control characters made visible. */
export const labelOf = (text: string, length = 24): string => clip(showToken(text), length).replace(/\p{Cs}/gu, '');

export const captionOf = (text: string): string => (text.trim() === '' ? '' : labelOf(text.trim(), 120));

/** How many columns of a terminal a text takes. Chinese, Japanese, Korean and emoji take two. */
export const columnsOf = (text: string): number =>
  text.replace(/\p{M}/gu, '').replace(/[\u2e80-\ud7a3\uff01-\uff60\p{Emoji_Presentation}]/gu, '..').length;

/** About how many pixels a label takes at the figures' font size. */
export const widthOf = (text: string): number => Math.ceil(6.4 * columnsOf(text));

export const briefNumber = (value: number): string => formatNumber(value, 3);

/** A standalone picture. Its title takes the first 30 pixels. */
export function svgOf(title: string, size: { width: number; height: number }, theme: Theme, body: Markup): string {
  const caption = captionOf(title);
  const [width, height] = [Math.ceil(Math.max(size.width, 1.15 * widthOf(caption) + 2 * MARGIN)), size.height];
  return markup`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" aria-label="${caption}" font-family="Inter, system-ui, sans-serif" font-size="11">
<rect width="${width}" height="${height}" ${paint(theme, PAPER)}/>
<text x="${MARGIN}" y="21" font-size="13" font-weight="600" ${paint(theme, INK)}>${caption}</text>
<g ${paint(theme, MUTED)}>${body}</g></svg>`.text;
}
