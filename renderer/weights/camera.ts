// Which part of a tensor is in view. One zoom serves both axes, and each stops where its cells fit or can hold a number.
import type { Block } from './store';

/** The row height at which labels fit, and the column width at which numbers do. */
const [ROW_HEIGHT, COLUMN_WIDTH] = [20, 68];
const TALLEST_ROW = 56;
/** A block that is sought takes at most this share of the picture, and at least so many pixels each way. */
const [FILL, THINNEST] = [0.8, 10];

export interface Frame {
  rows: number;
  columns: number;
  /** Of one picture, in pixels. */
  width: number;
  height: number;
  /** Labelled rows open up first, so that whole rows can be read by name. */
  rowsFirst: boolean;
}

export class Camera {
  /** The column and row at the top left corner. */
  x = 0;
  y = 0;
  private zoom = 0;

  constructor(public frame: Frame) {}

  get rowHeight(): number {
    return Math.max(this.fittedHeight, Math.min(this.zoom, ROW_HEIGHT));
  }

  get columnWidth(): number {
    const wanted = this.frame.rowsFirst ? (this.fittedWidth * this.zoom) / ROW_HEIGHT : this.zoom;
    return Math.max(this.fittedWidth, Math.min(wanted, COLUMN_WIDTH));
  }

  /** The cells that are in view, whole or in part. */
  get visible(): Block {
    const { rows, columns, width, height } = this.frame;
    return {
      rows: [Math.floor(this.y), Math.min(rows, Math.ceil(this.y + height / this.rowHeight))],
      columns: [Math.floor(this.x), Math.min(columns, Math.ceil(this.x + width / this.columnWidth))],
    };
  }

  /** By pixels. */
  pan(right: number, down: number): void {
    const { rows, columns, width, height } = this.frame;
    this.x = Math.max(0, Math.min(columns - width / this.columnWidth, this.x + right / this.columnWidth));
    this.y = Math.max(0, Math.min(rows - height / this.rowHeight, this.y + down / this.rowHeight));
  }

  /** Keeps the cell at a pixel where it is. */
  zoomBy(factor: number, left = this.frame.width / 2, top = this.frame.height / 2): void {
    const [column, row] = [this.x + left / this.columnWidth, this.y + top / this.rowHeight];
    this.zoom = this.within(this.within(this.zoom) * factor);
    [this.x, this.y] = [column, row];
    this.pan(-left, -top);
  }

  /**
   * Shows a block in the middle, as large as fits, and larger where it would be too thin to see.
   * An axis that it covers whole keeps its place, and is no reason to zoom out.
   */
  seek({ rows, columns }: Block): void {
    const { frame } = this;
    const [tall, wide] = [rows[1] - rows[0], columns[1] - columns[0]];
    const [hasAllRows, hasAllColumns] = [tall === frame.rows, wide === frame.columns];
    /** The zoom at which the block is so many pixels wide. */
    const across = (pixels: number): number => (pixels / wide) * (frame.rowsFirst ? ROW_HEIGHT / this.fittedWidth : 1);
    const rowsFit = tall * ROW_HEIGHT <= frame.height ? Infinity : (frame.height * (hasAllRows ? 1 : FILL)) / tall;
    const columnsFit = across(frame.width * (hasAllColumns ? 1 : FILL));
    const kept = Math.min(this.zoom, hasAllRows ? Infinity : rowsFit, hasAllColumns ? Infinity : columnsFit);
    const thick = Math.max(hasAllRows ? 0 : THINNEST / tall, hasAllColumns ? 0 : across(THINNEST));
    this.zoom = this.within(Math.max(Math.min(rowsFit, columnsFit), kept, thick));
    const start = (from: number, length: number, room: number): number => from - Math.max(0, room - length) / 2;
    if (!hasAllColumns) this.x = start(columns[0], wide, frame.width / this.columnWidth);
    if (!hasAllRows) this.y = start(rows[0], tall, frame.height / this.rowHeight);
    this.pan(0, 0);
  }

  /** The nearest zoom between the whole tensor and cells that hold a number. */
  private within(zoom: number): number {
    const least = Math.min(this.fittedHeight, this.frame.rowsFirst ? ROW_HEIGHT : this.fittedWidth);
    const most = this.frame.rowsFirst ? (ROW_HEIGHT * COLUMN_WIDTH) / this.fittedWidth : COLUMN_WIDTH;
    return Math.max(least, Math.min(most, zoom));
  }

  private get fittedHeight(): number {
    return Math.min(TALLEST_ROW, this.frame.height / this.frame.rows);
  }

  private get fittedWidth(): number {
    return Math.min(COLUMN_WIDTH, this.frame.width / this.frame.columns);
  }
}
