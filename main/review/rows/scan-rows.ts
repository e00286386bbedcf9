// One pass over a pristine tensor gives its sizes, and a sketch in which to look for a row.
import { asMatrix } from '../../tensor/array';
import { decode } from '../../tensor/dtype';
import { addScaled } from '../../tensor/low-rank';
import { dot, normOf } from '../../tensor/summary';
import type { TensorInfo, WeightSource } from '../../tensor/weights';
import type { Breathe, Profile } from './model-rows';

const SKETCH_WIDTH = 128;
/** So many of the sketch's best rows are read whole. */
const SHORTLIST = 24;
const BLOCK_VALUES = 1 << 18;

export const readRow = (source: Pick<WeightSource, 'readRows'>, tensor: TensorInfo, row: number): Float32Array =>
  decode(source.readRows(tensor, row, 1), tensor.dtype);

/** Of two vectors, or 0 if either is 0. */
export const cosine = (a: Float32Array, b: Float32Array): number => dot(a, b) / (normOf(a) * normOf(b)) || 0;

/** The first columns of every row, as unit vectors without the direction that all rows share. */
export class Sketch {
  constructor(
    private readonly width: number,
    private readonly rows: Int8Array, // [rows, width]
    private readonly shared: Float32Array, // [hidden], of length 1
  ) {}

  async shortlist(query: Float32Array, breathe: Breathe): Promise<number[]> {
    const own = query.slice();
    addScaled(own, this.shared, -dot(own, this.shared));
    const { rows, width } = this;
    const best: { row: number; score: number }[] = [];
    for (let row = 0, least = -1; row * width < rows.length; row++) {
      let sum = 0;
      for (let i = 0, at = row * width; i < width; i++) sum += own[i]! * rows[at + i]!;
      const score = Math.abs(sum);
      if (score > least) {
        best.splice(best.findLastIndex((one) => one.score >= score) + 1, 0, { row, score });
        if (best.length > SHORTLIST) least = best.pop()!.score;
      }
      if (row % 8192 === 8191) await breathe();
    }
    return best.map(({ row }) => row);
  }
}

async function forEachRow(
  source: WeightSource,
  tensor: TensorInfo,
  breathe: Breathe,
  visit: (values: Float32Array, row: number) => void,
): Promise<void> {
  const { rows, width } = asMatrix(tensor.shape);
  const step = Math.ceil(BLOCK_VALUES / width);
  for (let first = 0; first < rows; first += step) {
    const count = Math.min(step, rows - first);
    const block = decode(source.readRows(tensor, first, count), tensor.dtype);
    for (let i = 0; i < count; i++) visit(block.subarray(i * width, (i + 1) * width), first + i);
    await breathe();
  }
}

export async function scanProfile(source: WeightSource, tensor: TensorInfo, breathe: Breathe): Promise<Profile> {
  const norms = new Float64Array(asMatrix(tensor.shape).rows);
  await forEachRow(source, tensor, breathe, (values, row) => (norms[row] = normOf(values)));
  return {
    l2: Math.sqrt(norms.reduce((sum, norm) => sum + norm * norm, 0)),
    rowNorm: norms.toSorted()[norms.length >> 1]!,
  };
}

export async function scanSketch(source: WeightSource, tensor: TensorInfo, breathe: Breathe): Promise<Sketch> {
  const { rows, width: hidden } = asMatrix(tensor.shape);
  const sum = new Float32Array(hidden);
  for (let row = 0; row < rows; row += Math.ceil(rows / 512)) addScaled(sum, readRow(source, tensor, row), 1);
  const length = normOf(sum) || 1;
  const shared = sum.map((value) => value / length);
  const width = Math.min(SKETCH_WIDTH, hidden);
  const sketch = new Int8Array(rows * width);
  await forEachRow(source, tensor, breathe, (values, row) => {
    const start = values.subarray(0, width);
    addScaled(start, shared, -dot(values, shared));
    const scale = 127 / (normOf(start) || 1);
    for (let i = 0; i < width; i++) sketch[row * width + i] = Math.round(scale * start[i]!);
  });
  return new Sketch(width, sketch, shared);
}

/** Of some rows, the one that points most nearly along `query` or against it. */
export function nearestAmong(
  source: WeightSource,
  tensor: TensorInfo,
  rows: readonly number[],
  query: Float32Array,
): number | undefined {
  const scores = rows.map((row) => ({ row, score: Math.abs(cosine(readRow(source, tensor, row), query)) }));
  return scores.toSorted((a, b) => b.score - a.score || a.row - b.row)[0]?.row;
}
