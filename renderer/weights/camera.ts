// Which part of a tensor is in view. One zoom serves both axes, and each stops where its cells fit or can hold a number.
import type { Block } from './store';

/** The row height at which labels fit, and the column width at which numbers do. */
const [ROW_HEIGHT, COLUMN_WIDTH] = [20, 68];
const TALLEST_ROW = 56;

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
    const least = Math.min(this.fittedHeight, this.frame.rowsFirst ? ROW_HEIGHT : this.fittedWidth);
    const most = this.frame.rowsFirst ? (ROW_HEIGHT * COLUMN_WIDTH) / this.fittedWidth : COLUMN_WIDTH;
    this.zoom = Math.max(least, Math.min(most, Math.max(least, this.zoom) * factor));
    [this.x, this.y] = [column, row];
    this.pan(-left, -top);
  }

  /** Shows a block in the middle, zoomed in far enough to see one that is thin. */
  seek({ rows, columns }: Block): void {
    const [tall, wide] = [rows[1] - rows[0], columns[1] - columns[0]];
    const { width, height, rowsFirst } = this.frame;
    this.zoom = 0;
    this.zoomBy(Infinity);
    if (tall * wide > 1)
      this.zoom = Math.min(
        this.zoom,
        rowsFirst ? ROW_HEIGHT : ROW_HEIGHT / 2,
        Math.max(height / tall, width / wide) / 2,
      );
    this.x = wide * this.columnWidth > width ? columns[0] : columns[0] + wide / 2 - width / 2 / this.columnWidth;
    this.y = tall * this.rowHeight > height ? rows[0] : rows[0] + tall / 2 - height / 2 / this.rowHeight;
    this.pan(0, 0);
  }

  private get fittedHeight(): number {
    return Math.min(TALLEST_ROW, this.frame.height / this.frame.rows);
  }

  private get fittedWidth(): number {
    return Math.min(COLUMN_WIDTH, this.frame.width / this.frame.columns);
  }
}
