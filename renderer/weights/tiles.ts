// The tiles of the heatmap: fetched from the host a few at a time, coloured here, and kept for a while.
import type { Side } from '../../main/tensor/comparison';
import { pixelAt, type Ramp } from '../charts/colours';
import { callForBytes } from '../host/client';
import { useApp } from '../state/app';
import type { Camera, Frame } from './camera';

export const TILE = 256;

/** About half a megabyte each, with its picture. */
const MAX_TILES = 64;
const MAX_IN_FLIGHT = 4;
/** A tile that covers more values than this is sketched first. */
const SKETCH_ABOVE = 2e6;

/** One side of one tensor. */
export interface Layer {
  tensor: string;
  side: Side;
  patch: string | null;
  reduce: 'mean' | 'peak';
  /** The colours reach its largest value, where they would otherwise leave out the outliers. */
  isSparse: boolean;
}

export interface Place {
  layer: Layer;
  row: number;
  column: number;
  rowStep: number;
  columnStep: number;
  /** In cells. */
  height: number;
  width: number;
  /** How many values the host must read for it. */
  reads: number;
}

export interface Tile extends Place {
  values: Float32Array;
  sampled: boolean;
  /** The size of all but its most extreme values. */
  spread: number;
  hasNaN: boolean;
  picture?: { canvas: OffscreenCanvas; limit: number; ramp: Ramp };
}

const layerKey = ({ tensor, side, patch, reduce }: Layer): string =>
  `${useApp.getState().session} ${tensor} ${side} ${patch} ${reduce}`;
const keyOf = ({ layer, row, column, rowStep, columnStep }: Place): string =>
  `${layerKey(layer)} ${row} ${column} ${rowStep} ${columnStep}`;

/** Least recently used first. */
const cache = new Map<string, Tile>();

/** The tiles that a view needs, at about one cell to a pixel. */
export function placesInView(layer: Layer, camera: Camera): Place[] {
  const stepFor = (size: number): number => 2 ** Math.max(0, Math.ceil(Math.log2(1 / size)));
  const [rowStep, columnStep] = [stepFor(camera.rowHeight), stepFor(camera.columnWidth)];
  const starts = ([from, to]: readonly [number, number], span: number): number[] =>
    Array.from(
      { length: Math.ceil(to / span) - Math.floor(from / span) },
      (_, i) => (Math.floor(from / span) + i) * span,
    );
  const { visible, frame } = camera;
  return starts(visible.rows, TILE * rowStep).flatMap((row) =>
    starts(visible.columns, TILE * columnStep).map((column) => {
      const height = Math.min(TILE, Math.ceil((frame.rows - row) / rowStep));
      const width = Math.min(TILE, Math.ceil((frame.columns - column) / columnStep));
      return { layer, row, column, rowStep, columnStep, height, width, reads: height * rowStep * frame.columns };
    }),
  );
}

/** The whole tensor in one tile. It comes first, so that one request gives a picture, and later lies under any gap. */
export function overviewOf(layer: Layer, { rows, columns }: Frame): Place {
  const [rowStep, columnStep] = [rows, columns].map(
    (length) => 2 ** Math.max(0, Math.ceil(Math.log2(length / TILE))),
  ) as [number, number];
  return {
    layer,
    row: 0,
    column: 0,
    rowStep,
    columnStep,
    height: Math.ceil(rows / rowStep),
    width: Math.ceil(columns / columnStep),
    reads: rows * columns,
  };
}

export function tileAt(place: Place): Tile | undefined {
  const key = keyOf(place);
  const tile = cache.get(key);
  if (tile && cache.delete(key)) cache.set(key, tile);
  return tile;
}

/** What can stand in while a layer's proper tiles are on their way, coarsest first. */
export function standIns(layer: Layer): Tile[] {
  const prefix = `${layerKey(layer)} `;
  const tiles = [...cache].flatMap(([key, tile]) => (key.startsWith(prefix) && tile.picture ? [tile] : []));
  return tiles.toSorted((a, b) => b.rowStep * b.columnStep - a.rowStep * a.columnStep);
}

/** An infinity takes the colour at its end of the scale, and has no say in where that is. */
function spreadOf(values: Float32Array, { isSparse }: Layer): number {
  const sizeOf = (value: number): number => (Number.isFinite(value) ? Math.abs(value) : 0);
  if (isSparse) return values.reduce((most, value) => Math.max(most, sizeOf(value)), 0);
  const stride = 1 + 2 * Math.floor(values.length / 4096);
  const sample = Float32Array.from({ length: Math.ceil(values.length / stride) }, (_, i) =>
    sizeOf(values[i * stride]!),
  ).sort();
  return sample[Math.floor(0.98 * (sample.length - 1))]! || sample.at(-1)!;
}

const scratch = new Uint32Array(TILE * TILE);

/** The collector doesn't see what a canvas holds, and would leave hundreds of them lying. */
function drop(key: string): void {
  const canvas = cache.get(key)?.picture?.canvas;
  if (canvas) canvas.width = canvas.height = 0;
  cache.delete(key);
}

export function pictureOf(tile: Tile, ramp: Ramp, limit: number): OffscreenCanvas {
  if (tile.picture?.limit === limit && tile.picture.ramp === ramp) return tile.picture.canvas;
  const { values, width, height } = tile;

  for (let i = 0; i < values.length; i++) scratch[i] = pixelAt(ramp, 0.5 + values[i]! / (2 * limit));
  const canvas = tile.picture?.canvas ?? new OffscreenCanvas(width, height);
  canvas
    .getContext('2d')!
    .putImageData(new ImageData(new Uint8ClampedArray(scratch.buffer, 0, 4 * values.length), width), 0, 0);
  tile.picture = { canvas, limit, ramp };
  return canvas;
}

/** Fetches what one heatmap lacks, and drops the requests that it has moved away from. */
export class TileLoader {
  private wanted: Place[] = [];
  private failed = false;
  private readonly inFlight = new Map<string, AbortController>();

  constructor(
    private readonly onTile: () => void,
    private readonly onError: (error: Error) => void,
  ) {}

  want(places: Place[]): void {
    this.wanted = places;
    const keys = new Set(places.map(keyOf));
    for (const [key, controller] of this.inFlight) {
      if (keys.has(key)) continue;
      controller.abort();
      this.inFlight.delete(key);
    }
    const absent = places.filter((place) => !cache.has(keyOf(place)));
    // Every sketch comes before any slow, exact tile.
    for (const place of absent.length > 0 ? absent : places.filter((one) => cache.get(keyOf(one))!.sampled))
      if (!this.failed && this.inFlight.size < MAX_IN_FLIGHT && !this.inFlight.has(keyOf(place)))
        void this.fetch(place);
  }

  private async fetch(place: Place): Promise<void> {
    const key = keyOf(place);
    const {
      layer: { tensor, side, patch, reduce },
      row,
      column,
      rowStep,
      columnStep,
    } = place;
    const sampled = !cache.has(key) && side !== 'difference' && rowStep >= 4 && place.reads > SKETCH_ABOVE;
    const controller = new AbortController();
    this.inFlight.set(key, controller);
    try {
      const tile = { side, row, column, rowStep, columnStep, size: TILE, reduce, sampled };
      const values = new Float32Array(await callForBytes('tile', { tensor, patch, tile }, controller.signal));
      drop(key);
      cache.set(key, {
        ...place,
        values,
        sampled,
        spread: spreadOf(values, place.layer),
        hasNaN: values.includes(NaN),
      });
      for (const old of cache.keys()) if (cache.size > Math.max(MAX_TILES, 2 * this.wanted.length)) drop(old);
      if (this.inFlight.get(key) === controller) this.inFlight.delete(key);
      this.want(this.wanted);
      this.onTile();
    } catch (error) {
      if (controller.signal.aborted) return;
      this.failed = true;
      this.onError(error as Error);
    }
  }
}
