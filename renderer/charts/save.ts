// A chart as a file that stands alone: with its title, legend and source, and no need of the page's styles.
import { themeColour } from './colours';

const SVG = 'http://www.w3.org/2000/svg';
const MARGIN = 16;
const INHERITED = ['fill', 'stroke', 'color', 'font-size', 'font-weight', 'text-anchor'];

function element(name: string, attributes: Record<string, string | number>, text?: string): SVGElement {
  const node = document.createElementNS(SVG, name) as SVGElement;
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, String(value));
  if (text !== undefined) node.textContent = text;
  return node;
}

function copyOf(part: Element): SVGElement {
  if (part instanceof HTMLCanvasElement)
    return element('image', { href: part.toDataURL(), preserveAspectRatio: 'none' });
  const copy = part.cloneNode(true) as SVGElement;
  const originals = [part, ...part.querySelectorAll('*')];
  [copy, ...copy.querySelectorAll<SVGElement>('*')].forEach((node, i) => {
    const style = getComputedStyle(originals[i]!);
    node.removeAttribute('style');
    for (const name of INHERITED)
      if (!node.getAttribute(name)?.startsWith('url(')) node.setAttribute(name, style.getPropertyValue(name));
    if (style.imageRendering === 'pixelated') node.setAttribute('style', 'image-rendering:pixelated');
  });
  for (const node of copy.querySelectorAll('style')) node.remove();
  return copy;
}

/** Lays out the figure's pictures as they are on the page. */
export function chartSvg(figure: HTMLElement, title: string, source: string): string {
  const parts = [...figure.querySelectorAll('[data-chart]')].map((part) => ({
    part,
    box: part.getBoundingClientRect(),
  }));
  const edge = (side: 'left' | 'top' | 'right' | 'bottom', pick: typeof Math.min): number =>
    pick(...parts.map(({ box }) => box[side]));
  const [left, top] = [edge('left', Math.min), edge('top', Math.min)];
  const notes = 5.6 * source.length > edge('right', Math.max) - left ? source.split(' · ') : [source];
  const width =
    Math.ceil(
      Math.max(edge('right', Math.max) - left, 7.5 * title.length, ...notes.map(({ length }) => 5.6 * length)),
    ) +
    2 * MARGIN;
  const height = Math.ceil(edge('bottom', Math.max) - top) + 2 * MARGIN + 34 + 14 * notes.length;
  const root = element('svg', {
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    'font-family': 'Inter, system-ui, sans-serif',
  });
  root.append(
    element('rect', { width, height, fill: themeColour('panel') }),
    element(
      'text',
      { x: MARGIN, y: MARGIN + 12, 'font-size': 13, 'font-weight': 600, fill: themeColour('text') },
      title,
    ),
    ...notes
      .toReversed()
      .map((note, i) =>
        element('text', { x: MARGIN, y: height - MARGIN - 14 * i, 'font-size': 10, fill: themeColour('muted') }, note),
      ),
  );
  for (const { part, box } of parts) {
    const copy = copyOf(part);
    const place = { x: MARGIN + box.left - left, y: MARGIN + 24 + box.top - top, width: box.width, height: box.height };
    for (const [key, value] of Object.entries(place)) copy.setAttribute(key, String(value));
    root.append(copy);
  }
  return new XMLSerializer().serializeToString(root);
}
