// How far rebuilt weights are from the submitted ones, and whether rounding explains that.
import { Random } from '../../common/random';
import { pacer } from '../../common/work';
import { asMatrix, type NdArray, rowsOfRegion } from '../../tensor/array';
import { decode } from '../../tensor/dtype';
import { runsOf, type TensorInfo, Weights } from '../../tensor/weights';
import { applyWith } from './assignments';
import { isAmbiguous, type Made, type Pass, withDependants } from './pass';

/** The relative step between neighbouring values. */
const STEP = { BF16: 2 ** -7, F16: 2 ** -10, F32: 2 ** -20 };
/** Noise is measured well enough over so many values. Rows with fewer are judged together. */
const FEW_VALUES = 32;
const NOISY_PASSES = 4;

export interface RowGap {
  tensor: string;
  row: number;
  values: number;
  l2: number;
  /** No choice of handles could have changed it. */
  isCertain: boolean;
}

export interface Distance {
  values: number;
  l2: number;
  linf: number;
  /** The size of the submitted change. */
  patch_l2: number;
  /** Rows that differ by more than rounding could make them, the furthest first. */
  unexplained: RowGap[];
}

/** Moves each row by about `share` of its length: half in step with its values, and half evenly. */
function blurring(share: number): (array: NdArray) => NdArray {
  const random = new Random('rounding');
  return ({ shape, data }) => {
    const { width } = asMatrix(shape);
    const blurred = new Float32Array(data);
    for (let start = 0; start < data.length; start += width) {
      const row = blurred.subarray(start, start + width);
      const square = row.reduce((sum, value) => sum + value * value, 0) / width;
      row.forEach((value, i) => (row[i]! += share * Math.sqrt((square + value * value) / 2) * random.normal()));
    }
    return { shape, data: blurred };
  };
}

/** The same writes with noise in every activation, which shows how much of it each weight would take up. */
function withNoise({ writes, weights }: Pass, share: number): Weights[] {
  if (!writes.some(({ usesCapture }) => usesCapture)) return [];
  const blur = blurring(share);
  return Array.from({ length: NOISY_PASSES }, () => {
    const twin = new Weights(weights.source);
    for (const { write, assignment } of writes) applyWith(write, assignment, twin, blur);
    return twin;
  });
}

/** The ranges of columns that these writes selected, by row. */
function columnsOf(writes: readonly Made[], tensor: TensorInfo): Map<number, [number, number][]> {
  const columns = new Map<number, [number, number][]>();
  for (const { region } of writes.filter((made) => made.tensor === tensor)) {
    const { rows, from, to } = rowsOfRegion(tensor.shape, region);
    for (const row of rows) columns.set(row, [...(columns.get(row) ?? []), [from, to]]);
  }
  return columns;
}

const holds = (ranges: readonly [number, number][] | undefined, column: number): boolean =>
  ranges?.some(([from, to]) => from <= column && column < to) ?? false;

/** `share` is the relative error that the recording machine's activations may have had. */
export async function distanceOf(
  pass: Pass,
  submitted: Weights,
  share: number,
  signal?: AbortSignal,
): Promise<Distance> {
  const { weights: rebuilt, writes } = pass;
  const twins = withNoise(pass, share);
  // Any other write gives the same bits on every machine.
  const inexact = withDependants(writes, (made) => made.usesCapture || made.write.operation === 'low_rank_add');
  const unsure = withDependants(writes, isAmbiguous);
  const total = { values: 0, squares: 0, linf: 0, change: 0 };
  const unexplained: RowGap[] = [];
  const breathe = pacer(signal);
  for (const tensor of new Set([...rebuilt.touched, ...submitted.touched])) {
    const { width } = asMatrix(tensor.shape);
    const [loose, open] = [columnsOf(inexact, tensor), columnsOf(unsure, tensor)];
    const rows = [...new Set([...rebuilt.touchedRows(tensor), ...submitted.touchedRows(tensor)])];
    const pool = { squares: 0, allowed: 0, gaps: [] as RowGap[] };
    for (const { first, count } of runsOf(
      tensor,
      rows.toSorted((a, b) => a - b),
    )) {
      await breathe();
      const [ours, theirs, base, ...noisy] = [rebuilt, submitted, rebuilt.source, ...twins].map((one) =>
        decode(one.readRows(tensor, first, count), tensor.dtype),
      ) as [Float32Array, Float32Array, Float32Array, ...Float32Array[]];
      for (let row = first, i = 0; row < first + count; row++) {
        const [looseHere, openHere] = [loose.get(row), open.get(row)];
        let [values, squares, allowed, looseValues, isStray, isCertain] = [0, 0, 0, 0, false, !openHere];
        for (let column = 0; column < width; column++, i++) {
          const [gap, isLoose] = [Math.abs(ours[i]! - theirs[i]!), holds(looseHere, column)];
          total.change += (theirs[i]! - base[i]!) ** 2;
          if (isLoose && (ours[i] !== base[i] || gap > 0)) {
            looseValues++;
            allowed += (STEP[tensor.dtype] * ours[i]!) ** 2;
            for (const twin of noisy) allowed += (twin[i]! - ours[i]!) ** 2 / NOISY_PASSES;
          }
          if (!(gap > 0)) continue;
          values++;
          squares += gap * gap;
          total.linf = Math.max(total.linf, gap);
          isStray ||= !isLoose;
          isCertain ||= !isLoose && !holds(openHere, column);
        }
        total.values += values;
        total.squares += squares;
        const gap = { tensor: tensor.name, row, values, l2: Math.sqrt(squares), isCertain };
        if (isStray || (looseValues >= FEW_VALUES && squares > allowed)) unexplained.push(gap);
        else if (looseValues < FEW_VALUES) {
          pool.squares += squares;
          pool.allowed += allowed;
          if (squares > allowed) pool.gaps.push(gap);
        }
      }
    }
    if (pool.squares > pool.allowed) for (const gap of pool.gaps) unexplained.push(gap);
  }
  return {
    values: total.values,
    l2: Math.sqrt(total.squares),
    linf: total.linf,
    patch_l2: Math.sqrt(total.change),
    unexplained: unexplained.toSorted((a, b) => b.l2 - a.l2),
  };
}
