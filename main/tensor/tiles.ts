// A tensor as a pyramid of small pictures, so that a page can show any part of it at any size.
import { pacer } from '../common/work';
import { asMatrix } from './array';
import { indicesOf, readSide, type Side } from './comparison';
import { runsOf, type TensorInfo, type Weights } from './weights';

export interface Tile {
  side: Side;
  /** The first row and column. */
  row: number;
  column: number;
  /** How many rows and columns one cell stands for. */
  rowStep: number;
  columnStep: number;
  /** How many cells there are each way, unless the tensor ends sooner. */
  size: number;
  /** `peak` is the value furthest from 0, with its sign. It keeps a single edit visible at any size. A NaN wins in both. */
  reduce: 'mean' | 'peak';
  /** Reads only one row for each row of cells: a quick sketch. */
  sampled: boolean;
}

/** Each folds a row into a line of cells, `step` values to a cell. Apart, the two loops compile to tighter code. */
const FOLDS = {
  mean(cells: Float64Array, at: number, values: Float32Array, step: number): void {
    for (let i = 0, { length } = values; i < length; at++) {
      let sum = 0;
      for (const to = Math.min(length, i + step); i < to; i++) sum += values[i]!;
      cells[at]! += sum;
    }
  },
  peak(cells: Float64Array, at: number, values: Float32Array, step: number): void {
    for (let i = 0, { length } = values; i < length; at++) {
      for (const to = Math.min(length, i + step); i < to; i++)
        if (Math.abs(values[i]!) > Math.abs(cells[at]!) || Number.isNaN(values[i])) cells[at] = values[i]!;
    }
  },
};

/** A tile's cells in row-major order. Given the same tile of the base, a patched one reads only what was edited. */
export async function reduceTile(
  weights: Weights,
  tensor: TensorInfo,
  tile: Tile,
  { base, signal }: { base?: Float32Array; signal?: AbortSignal } = {},
): Promise<Float32Array> {
  const { row, column, rowStep, columnStep, size, side } = tile;
  const matrix = asMatrix(tensor.shape);
  const rows = Math.max(0, Math.min(matrix.rows - row, size * rowStep));
  const columns = Math.max(0, Math.min(matrix.width - column, size * columnStep));
  const [height, width] = [Math.ceil(rows / rowStep), Math.ceil(columns / columnStep)];

  const lineOf = (at: number): number => Math.floor((at - row) / rowStep);
  const edited = weights.touchedRows(tensor).filter((at) => at >= row && at < row + rows);
  const lines = base || side === 'difference' ? [...new Set(edited.map(lineOf))] : indicesOf([0, height]);
  const rowsOf = (line: number): [number, number] => {
    const first = row + line * rowStep;
    return [first, tile.sampled && side !== 'difference' ? first + 1 : Math.min(row + rows, first + rowStep)];
  };

  const cells = new Float64Array(height * width);
  const breathe = pacer(signal);
  const wanted = side === 'difference' ? edited : lines.flatMap((line) => indicesOf(rowsOf(line)));
  for (const { first, count } of runsOf(tensor, wanted)) {
    await breathe();
    const values = readSide(weights, tensor, side, first, count);
    for (let i = 0, from = column; i < count; i++, from += matrix.width)
      FOLDS[tile.reduce](cells, lineOf(first + i) * width, values.subarray(from, from + columns), columnStep);
  }

  const result = base?.slice() ?? new Float32Array(cells.length);
  for (const line of lines) {
    const [first, stop] = rowsOf(line);
    for (let j = 0; j < width; j++) {
      const count = tile.reduce === 'mean' ? (stop - first) * Math.min(columnStep, columns - j * columnStep) : 1;
      result[line * width + j] = cells[line * width + j]! / count;
    }
  }
  return result;
}
