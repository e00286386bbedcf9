// Draws one frame of the heatmap.
import { clip, formatNumber } from '../../main/common/text';
import { inkAt, type Ramp } from '../charts/colours';
import { roundUp, showToken } from '../ui/format';
import type { Camera } from './camera';
import type { Block } from './store';
import { type Layer, overviewOf, pictureOf, type Place, placesInView, standIns, type Tile, tileAt } from './tiles';

export const HEADER = 34;
export const GAP = 10;

export interface Scene {
  panes: { layer: Layer; title: string; ink: string }[];
  /** The width of the row labels. */
  gutter: number;
  tokens: readonly string[] | undefined;
  editedRows: readonly number[];
  block: Block | undefined;
  ramp: Ramp;
  colours: Record<'panel' | 'well' | 'text' | 'muted' | 'faint' | 'accent' | 'patched-mark', string>;
}

export interface Painted {
  places: Place[];
  /** The size at which the colours run out. */
  limit: number;
  hasNaN: boolean;
  state: 'empty' | 'sketch' | 'exact';
}

type Context = CanvasRenderingContext2D;

const FONT = '10.5px Inter, system-ui, sans-serif';
const MONO = '11px "JetBrains Mono", monospace';

export const paneLeft = ({ gutter }: Scene, { frame }: Camera, pane: number): number =>
  gutter + pane * (frame.width + GAP);

/** Only the cells in view are drawn, since a coarse tile may be magnified a million times. */
function drawTile(context: Context, camera: Camera, tile: Tile, picture: OffscreenCanvas): void {
  const { rows, columns } = camera.visible;
  const cells = (
    [from, to]: readonly [number, number],
    start: number,
    step: number,
    most: number,
  ): [number, number] => [
    Math.max(0, Math.floor((from - start) / step)),
    Math.min(most, Math.ceil((to - start) / step)),
  ];
  const [[top, bottom], [left, right]] = [
    cells(rows, tile.row, tile.rowStep, tile.height),
    cells(columns, tile.column, tile.columnStep, tile.width),
  ];
  if (bottom <= top || right <= left) return;
  const x = (cell: number): number =>
    Math.round((tile.column + cell * tile.columnStep - camera.x) * camera.columnWidth);
  const y = (cell: number): number => Math.round((tile.row + cell * tile.rowStep - camera.y) * camera.rowHeight);
  context.drawImage(
    picture,
    left,
    top,
    right - left,
    bottom - top,
    x(left),
    y(top),
    x(right) - x(left),
    y(bottom) - y(top),
  );
}

function drawNumbers(context: Context, camera: Camera, tile: Tile, { ramp, colours }: Scene, limit: number): void {
  const { rows, columns } = camera.visible;
  let ink = '';
  Object.assign(context, { font: FONT, textAlign: 'center' });
  for (let row = Math.max(rows[0], tile.row); row < Math.min(rows[1], tile.row + tile.height); row++) {
    for (
      let column = Math.max(columns[0], tile.column);
      column < Math.min(columns[1], tile.column + tile.width);
      column++
    ) {
      const value = tile.values[(row - tile.row) * tile.width + column - tile.column]!;
      const next = value === 0 ? colours.faint : inkAt(ramp, 0.5 + value / (2 * limit));
      if (next !== ink) context.fillStyle = ink = next;
      context.fillText(
        formatNumber(value, 3),
        Math.round((column + 0.5 - camera.x) * camera.columnWidth),
        Math.round((row + 0.5 - camera.y) * camera.rowHeight),
      );
    }
  }
}

/** Round indices, at least `room` pixels apart. */
function ticks([from, to]: readonly [number, number], size: number, room: number): number[] {
  const step = Math.max(1, roundUp(room / size));
  return Array.from(
    { length: Math.ceil(to / step) - Math.ceil(from / step) },
    (_, i) => (Math.ceil(from / step) + i) * step,
  );
}

function drawRowLabels(context: Context, camera: Camera, { gutter, tokens, editedRows, block, colours }: Scene): void {
  const { rowHeight, frame } = camera;
  const middle = (row: number): number => HEADER + (row + 0.5 - camera.y) * rowHeight;
  const labelled = (frame.rows > 1 ? ticks(camera.visible.rows, rowHeight, rowHeight >= 12 ? 12 : 18) : [])
    .map((row) => ({ row, y: Math.round(Math.max(middle(row), rowHeight < 12 ? HEADER + 5 : 0)) }))
    .filter(({ y }) => y >= HEADER + 4 && y <= HEADER + frame.height - 4);
  const write = (x: number, ink: string, textOf: (row: number) => string): void => {
    for (const { row, y } of labelled) {
      const selected =
        block && block.rows[1] - block.rows[0] < frame.rows && row >= block.rows[0] && row < block.rows[1];
      context.fillStyle = selected ? colours.accent : ink;
      context.fillText(textOf(row), x, y);
    }
  };
  Object.assign(context, { font: FONT, textAlign: tokens ? 'left' : 'right' });
  write(tokens ? 0 : gutter - 10, colours.muted, String);
  if (tokens?.length) {
    // Any letter spacing turns off the ligatures, which would make `<|` a triangle.
    Object.assign(context, { font: MONO, textAlign: 'right', letterSpacing: '0.01px' });
    write(gutter - 10, rowHeight >= 12 ? colours.text : colours.muted, (row) => clip(showToken(tokens[row] ?? ''), 12));
    context.letterSpacing = '0px';
  }
  context.fillStyle = colours['patched-mark'];
  for (const row of editedRows) {
    const [y, height] = [middle(row), Math.max(3, rowHeight)];
    if (y >= HEADER && y <= HEADER + frame.height) context.fillRect(gutter - 6, y - height / 2, 4, height);
  }
}

function drawBlock(context: Context, camera: Camera, { rows, columns }: Block, colours: Scene['colours']): void {
  const { width, height } = camera.frame;
  const within = (pixel: number, most: number): number => Math.max(-8, Math.min(most + 8, Math.round(pixel)));
  const [left, right] = columns.map((column) => within((column - camera.x) * camera.columnWidth, width)) as [
    number,
    number,
  ];
  const [top, bottom] = rows.map((row) => within((row - camera.y) * camera.rowHeight, height)) as [number, number];
  // All of it lies outside the block, which may be one pixel thick.
  for (const [strokeStyle, lineWidth] of [
    [colours.panel, 3],
    [colours.text, 1],
  ] as const)
    Object.assign(context, { strokeStyle, lineWidth }).strokeRect(
      left - 1.5,
      top - 1.5,
      right - left + 3,
      bottom - top + 3,
    );
}

/** The scale holds still unless the values in view have clearly outgrown it, so that panning doesn't flicker. */
function limitFor(tiles: readonly Tile[], previous: number): number {
  const spread = Math.max(0, ...tiles.map((tile) => tile.spread));
  if (spread === 0) return previous || 1;
  return spread <= previous * 1.15 && spread > previous / 2.6 ? previous : roundUp(spread);
}

export function paint(context: Context, camera: Camera, scene: Scene, previousLimit: number): Painted {
  const { frame, columnWidth, rowHeight } = camera;
  const { colours, ramp } = scene;
  const places = scene.panes.map(({ layer }) => placesInView(layer, camera));
  const tiles = places.map((some) => some.flatMap((place) => tileAt(place) ?? []));
  const complete = tiles.flat().length === places.flat().length;
  const outlines = complete ? [] : scene.panes.map(({ layer }) => overviewOf(layer, frame));
  const overviews = outlines.flatMap((place) => tileAt(place) ?? []);
  const limit = complete ? limitFor(tiles.flat(), previousLimit) : previousLimit || limitFor(overviews, 0);
  for (const overview of overviews) pictureOf(overview, ramp, limit);

  Object.assign(context, {
    fillStyle: colours.panel,
    textBaseline: 'middle',

    imageSmoothingEnabled: false,
  });
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);
  drawRowLabels(context, camera, scene);
  scene.panes.forEach(({ layer, title, ink }, pane) => {
    const left = paneLeft(scene, camera, pane);
    Object.assign(context, { font: `600 ${FONT}`, fillStyle: ink, textAlign: 'left' }).fillText(title, left, 8);
    Object.assign(context, { font: FONT, fillStyle: colours.muted, textAlign: 'center' });
    for (const column of ticks(camera.visible.columns, columnWidth, 42)) {
      const x = (column + 0.5 - camera.x) * columnWidth;
      if (x >= 0 && x < frame.width - 12) context.fillText(String(column), left + Math.max(x, 3), HEADER - 9);
    }

    context.save();
    context.translate(left, HEADER);
    context.beginPath();
    context.rect(
      0,
      0,
      Math.round(Math.min(frame.width, frame.columns * columnWidth)),
      Math.round(Math.min(frame.height, frame.rows * rowHeight)),
    );
    context.clip();
    const lacking = tiles[pane]!.length < places[pane]!.length;
    if (lacking) Object.assign(context, { fillStyle: colours.well }).fill();
    const spare = lacking ? standIns(layer) : [];
    for (const tile of spare) drawTile(context, camera, tile, tile.picture!.canvas);
    for (const tile of tiles[pane]!) drawTile(context, camera, tile, pictureOf(tile, ramp, limit));
    if (columnWidth >= 52 && rowHeight >= 14)
      for (const tile of tiles[pane]!) drawNumbers(context, camera, tile, scene, limit);
    if (scene.block) drawBlock(context, camera, scene.block, colours);
    context.restore();
  });

  const hasNaN = [...tiles.flat(), ...overviews].some((tile) => tile.hasNaN);
  if (overviews.length < outlines.length) return { places: outlines, limit: previousLimit, hasNaN, state: 'empty' };
  return {
    places: places.flat(),
    limit,
    hasNaN,
    state: complete && !tiles.flat().some(({ sampled }) => sampled) ? 'exact' : 'sketch',
  };
}
