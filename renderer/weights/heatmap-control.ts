// The heatmap's canvas: its camera, its pointer and keys, and when it redraws. React only hands it a scene.
import { formatNumber } from '../../main/common/text';
import { showToken } from '../ui/format';
import type { Camera } from './camera';
import { GAP, HEADER, paint, type Painted, paneLeft, type Scene } from './paint';
import { type Block, select } from './store';
import { placesInView, TILE, tileAt, TileLoader } from './tiles';

export interface HeatmapEvents {
  onPainted(painted: Omit<Painted, 'places'>): void;
  onPoint(text: string): void;
  onError(error: Error): void;
  /** A digit was typed while a slice was selected. */
  onType(key: string): void;
}

interface Cell {
  row: number;
  column: number;
  /** Pixels from the corner of its picture. */
  left: number;
  top: number;
}

const CLICK_SLOP = 4;
const KEY_PAN = 60;
export const ZOOM_STEP = 2;

export class HeatmapControl {
  /** Whether a plain drag selects. With Shift it always does. */
  selecting = false;
  private scene: Scene | undefined;
  private limit = 0;
  private frameRequest = 0;
  /** What the last press selects, unless it became a drag. */
  private pressed: Block | undefined;
  private readonly loader: TileLoader;
  private readonly listeners = new AbortController();

  constructor(
    private readonly canvas: HTMLCanvasElement,
    readonly camera: Camera,
    private readonly events: HeatmapEvents,
  ) {
    this.loader = new TileLoader(() => this.redraw(), events.onError);
    const options = { signal: this.listeners.signal, passive: false };
    canvas.addEventListener('wheel', (event) => this.onWheel(event), options);
    canvas.addEventListener('pointerdown', (event) => this.onPointerDown(event), options);
    canvas.addEventListener('pointermove', (event) => event.buttons === 0 && this.describe(event), options);
    canvas.addEventListener('pointerleave', () => events.onPoint(''), options);
    // Not on release, since only a click tells whether it is the rest of a double click that began on a menu above.
    canvas.addEventListener('click', () => this.pressed && select(this.pressed), options);
    canvas.addEventListener('dblclick', (event) => this.zoomAt(ZOOM_STEP ** 2, event), options);
    canvas.addEventListener('keydown', (event) => this.onKey(event), options);
  }

  show(scene: Scene, width: number, height: number): void {
    const [before, after] = [this.scene, scene].map((one) => JSON.stringify(one?.panes.map(({ layer }) => layer)));
    if (before !== after) this.limit = 0;
    this.scene = scene;
    const count = scene.panes.length;
    const paneWidth = Math.floor((width - scene.gutter - GAP * (count - 1)) / count);
    this.camera.frame = { ...this.camera.frame, width: Math.max(1, paneWidth), height: Math.max(1, height - HEADER) };
    this.camera.pan(0, 0);
    const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (this.canvas.width !== size.width || this.canvas.height !== size.height) Object.assign(this.canvas, size);
    this.draw();
  }

  move(change: (camera: Camera) => void): void {
    change(this.camera);
    this.events.onPoint('');
    this.redraw();
  }

  close(): void {
    this.scene = undefined;
    this.listeners.abort();
    this.loader.want([]);
    // Its pixels would otherwise stay until the collector next runs.
    this.canvas.width = this.canvas.height = 0;
  }

  private redraw(): void {
    if (this.frameRequest) return;
    this.frameRequest = requestAnimationFrame(() => {
      this.frameRequest = 0;
      this.draw();
    });
  }

  private draw(): void {
    if (!this.scene) return;
    const context = this.canvas.getContext('2d', { alpha: false })!;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    const { places, limit, hasNaN, state } = paint(context, this.camera, this.scene, this.limit);
    this.limit = limit;
    this.loader.want(places);
    const { rows, columns } = this.camera.visible;
    Object.assign(this.canvas.dataset, { state, rows: rows.join(':'), columns: columns.join(':') });
    this.events.onPainted({ limit, hasNaN, state });
  }

  private paneAt({ clientX }: MouseEvent): number {
    const x = clientX - this.canvas.getBoundingClientRect().left;
    return Math.max(
      0,
      this.scene!.panes.findLastIndex((_, pane) => x >= paneLeft(this.scene!, this.camera, pane)),
    );
  }

  private cellAt(event: MouseEvent, pane = this.paneAt(event)): Cell {
    const { camera } = this;
    const box = this.canvas.getBoundingClientRect();
    const [left, top] = [
      event.clientX - box.left - paneLeft(this.scene!, camera, pane),
      event.clientY - box.top - HEADER,
    ];
    const index = (place: number, length: number): number => Math.max(0, Math.min(length - 1, Math.floor(place)));
    return {
      left,
      top,
      row: index(camera.y + top / camera.rowHeight, camera.frame.rows),
      column: index(camera.x + left / camera.columnWidth, camera.frame.columns),
    };
  }

  private zoomAt(factor: number, event: MouseEvent): void {
    const { left, top } = this.cellAt(event);
    this.move((camera) => camera.zoomBy(factor, Math.max(0, left), Math.max(0, top)));
  }

  /** Over the row labels, the wheel scrolls them like a list. */
  private onWheel(event: WheelEvent): void {
    event.preventDefault();
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode === 0 ? 1 : 30)) as [
      number,
      number,
    ];
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) this.move((camera) => camera.pan(across || down, 0));
    else if (this.cellAt(event).left < 0) this.move((camera) => camera.pan(0, down));
    else this.zoomAt(Math.exp(-down * (event.ctrlKey ? 0.01 : 0.003)), event);
  }

  private onPointerDown(down: PointerEvent): void {
    if (down.button !== 0) return;
    const pane = this.paneAt(down);
    const start = this.cellAt(down, pane);
    const { rows, columns } = this.camera.frame;
    const selects = down.shiftKey || this.selecting || start.left < 0 || start.top < 0;
    const span = (a: number, b: number): [number, number] => [Math.min(a, b), Math.max(a, b) + 1];
    // The labels select whole rows and columns.
    const blockTo = (end: Cell): Block => ({
      rows: start.top < 0 ? [0, rows] : span(start.row, end.row),
      columns: start.left < 0 ? [0, columns] : span(start.column, end.column),
    });
    const drag = new AbortController();
    let [last, travelled] = [down, 0];
    const on = (
      type: 'pointermove' | 'pointerup' | 'lostpointercapture',
      listener: (event: PointerEvent) => void,
    ): void => this.canvas.addEventListener(type, listener, { signal: drag.signal });
    this.canvas.setPointerCapture(down.pointerId);
    on('pointermove', (event) => {
      const [right, below] = [last.clientX - event.clientX, last.clientY - event.clientY];
      [last, travelled] = [event, travelled + Math.hypot(right, below)];
      if (selects) select(blockTo(this.cellAt(event, pane)));
      else this.move((camera) => camera.pan(right, below));
    });
    on('pointerup', () => (this.pressed = travelled < CLICK_SLOP ? blockTo(start) : undefined));
    on('lostpointercapture', () => drag.abort());
  }

  private onKey(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key, shiftKey } = event;
    const block = this.scene?.block;
    const arrow = (
      { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] } as Record<
        string,
        [number, number]
      >
    )[key];
    const zoom = { '+': ZOOM_STEP, '=': ZOOM_STEP, '-': block ? undefined : 1 / ZOOM_STEP, _: 1 / ZOOM_STEP, Home: 0 }[
      key
    ];
    if (arrow && block) this.shift(block, arrow, shiftKey);
    else if (arrow) this.move((camera) => camera.pan(arrow[0] * KEY_PAN, arrow[1] * KEY_PAN));
    else if (zoom !== undefined) this.move((camera) => camera.zoomBy(zoom));
    else if (key === 'PageDown' || key === 'PageUp')
      this.move((camera) => camera.pan(0, camera.frame.height * (key === 'PageUp' ? -0.9 : 0.9)));
    else if (key === 'Escape') select(undefined);
    else if (block && /^([-\d.]|Enter)$/.test(key)) this.events.onType(key === 'Enter' ? '' : key);
    else return;
    event.preventDefault();
  }

  /** Moves the selection by a cell, or with Shift its far corner, and follows it. */
  private shift(block: Block, [right, down]: [number, number], grows: boolean): void {
    const { frame, visible, rowHeight, columnWidth } = this.camera;
    const moved = ([start, stop]: readonly [number, number], by: number, length: number): readonly [number, number] => {
      const next = [grows ? start : start + by, stop + by] as const;
      return next[0] >= 0 && next[0] < next[1] && next[1] <= length ? next : [start, stop];
    };
    const next = { rows: moved(block.rows, down, frame.rows), columns: moved(block.columns, right, frame.columns) };
    const leaves = (axis: keyof Block): number =>
      Number(next[axis][0] <= visible[axis][0] || next[axis][1] >= visible[axis][1]);
    this.move((camera) => camera.pan(right * columnWidth * leaves('columns'), down * rowHeight * leaves('rows')));
    select(next);
  }

  private describe(event: PointerEvent): void {
    const { row, column, left, top } = this.cellAt(event);
    if (left < 0 || top < 0)
      return this.events.onPoint(left < 0 ? 'Click or drag to select rows' : 'Click or drag to select columns');
    const { panes, tokens } = this.scene!;
    let where = '';
    const values = panes.flatMap(({ layer }) => {
      const place = placesInView(layer, this.camera).findLast((one) => one.row <= row && one.column <= column);
      const tile = place && tileAt(place);
      if (!tile) return [];
      const [i, j] = [
        Math.floor((row - tile.row) / tile.rowStep),
        Math.floor((column - tile.column) / tile.columnStep),
      ];
      if (i >= TILE || j >= TILE) return [];
      if (tile.rowStep * tile.columnStep > 1) where = ` ${layer.reduce} of ${tile.rowStep} × ${tile.columnStep}`;
      return [formatNumber(tile.values[i * tile.width + j]!, 5)];
    });
    const token = tokens?.[row] === undefined ? '' : ` ${showToken(tokens[row])}`;
    this.events.onPoint(`[${row}${token}, ${column}]${where}: ${values.join(' → ')}`);
  }
}
