// What a patch does to the pristine weights, measured once for the words and the checks.
import { largest, sum } from '../../common/lists';
import { applyPatchFile } from '../../patch/patch-file';
import { asMatrix } from '../../tensor/array';
import { decode } from '../../tensor/dtype';
import { addScaled } from '../../tensor/low-rank';
import { dot, normOf } from '../../tensor/summary';
import { runsOf, type Weights } from '../../tensor/weights';
import type { Breathe, ModelRows, Profile, TensorFacts, TokenFacts } from '../rows/model-rows';
import { readRow } from '../rows/scan-rows';
import { type Term, termsOf } from './explain-row';

/** Of each tensor, only the rows that moved most are looked for among the other tokens' rows. */
export const MAX_EXPLAINED = 16;
/** More rows than this are a change to the whole matrix, and are not taken one by one. */
export const MAX_NAMED = 2000;
const RANK_SAMPLE = 24;
const MAX_RANK = 8;

export interface RowEffect {
  row: number;
  changed: number;
  /** The norms of the change, and of the row before and after it. */
  moved: number;
  before: number;
  after: number;
  /** Between the row before and after. */
  cosine: number;
  /** An output row's logit in a usual context, on a model for which that is known. */
  logit?: { before: number; after: number };
  token?: TokenFacts;
  /** The pristine rows whose sum it now is. Null if there are none, and absent if they were not looked for. */
  terms?: Term[] | null;
}

export interface TensorEffect {
  tensor: TensorFacts;
  profile: Profile;
  changed: number;
  moved: number;
  /** Those that moved most come first. */
  rows: RowEffect[];
  /** Each changed column, with the norms of its change and of its old values in the changed rows. */
  columns: { column: number; moved: number; before: number }[];
  /** Of a change to many rows and columns, if it is low. */
  rank?: number;
}

/** The rank of the change to some rows, if it is low, to within what rounding leaves. Only one row is held at a time. */
async function rankOf(weights: Weights, tensor: TensorFacts, rows: readonly RowEffect[], breathe: Breathe) {
  const deltaOf = ({ row }: RowEffect): Float32Array => {
    const delta = readRow(weights, tensor, row);
    addScaled(delta, readRow(weights.source, tensor, row), -1);
    return delta;
  };
  /** The square of what the basis leaves of each row's change. */
  const left = rows.map(({ moved }) => moved ** 2);
  const enough = Math.min(0.5 ** 2 * sum(left), 0.005 ** 2 * sum(rows.map(({ after }) => after ** 2)));
  const basis: Float32Array[] = [];
  while (basis.length < MAX_RANK) {
    const rest = deltaOf(rows[left.indexOf(largest(left))]!);
    for (const direction of basis) addScaled(rest, direction, -dot(rest, direction));
    const length = normOf(rest);
    basis.push(rest.map((value) => value / length));
    for (const [i, row] of rows.entries()) {
      const delta = deltaOf(row);
      for (const direction of basis) addScaled(delta, direction, -dot(delta, direction));
      left[i] = normOf(delta) ** 2;
      await breathe();
    }
    if (sum(left) <= enough) return basis.length;
  }
  return undefined;
}

async function measure(weights: Weights, tensor: TensorFacts, usual: number[] | undefined, breathe: Breathe) {
  const { width } = asMatrix(tensor.shape);
  const [movedSquares, oldSquares] = [new Float64Array(width), new Float64Array(width)];
  const rows: RowEffect[] = [];
  const state = usual?.length === width && Float32Array.from(usual);
  for (const { first, count } of runsOf(tensor, weights.touchedRows(tensor))) {
    const old = decode(weights.source.readRows(tensor, first, count), tensor.dtype);
    const fresh = decode(weights.readRows(tensor, first, count), tensor.dtype);
    for (let i = 0; i < count; i++) {
      const [a, b] = [old.subarray(i * width, (i + 1) * width), fresh.subarray(i * width, (i + 1) * width)];
      let [changed, squares] = [0, 0];
      for (let j = 0; j < width; j++) {
        oldSquares[j]! += a[j]! * a[j]!;
        if (a[j] === b[j]) continue;
        const square = (b[j]! - a[j]!) ** 2;
        changed++;
        squares += square;
        movedSquares[j]! += square;
      }
      if (changed === 0) continue;
      const [before, after] = [normOf(a), normOf(b)];
      const logit = state ? { before: dot(a, state), after: dot(b, state) } : undefined;
      rows.push({
        row: first + i,
        changed,
        moved: Math.sqrt(squares),
        before,
        after,
        cosine: dot(a, b) / (before * after) || 0,
        logit,
      });
    }
    await breathe();
  }
  return {
    changed: sum(rows.map(({ changed }) => changed)),
    moved: Math.sqrt(sum([...movedSquares])),
    rows: rows.toSorted((a, b) => b.moved - a.moved),
    columns: [...movedSquares].flatMap((square, column) =>
      square > 0 ? [{ column, moved: Math.sqrt(square), before: Math.sqrt(oldSquares[column]!) }] : [],
    ),
  };
}

export async function effectsOf(
  bytes: Uint8Array,
  file: string,
  source: ModelRows,
  breathe: Breathe,
): Promise<TensorEffect[]> {
  const weights = applyPatchFile(bytes, file, { source, identity: source.identity });
  const touched = new Set(weights.touched);
  const effects: TensorEffect[] = [];
  for (const tensor of source.tensors.filter((one) => touched.has(one))) {
    const usual = tensor.tokens === 'output' || tensor.tokens === 'tied' ? await source.usualState() : undefined;
    const measured = await measure(weights, tensor, usual, breathe);
    if (measured.changed === 0) continue;
    const effect: TensorEffect = { tensor, profile: await source.profile(tensor, breathe), ...measured };
    // The rows that moved most are a quick way to rule a low rank out, but only all of them can show one.
    if (
      Math.min(effect.rows.length, effect.columns.length) >= RANK_SAMPLE &&
      (await rankOf(weights, tensor, effect.rows.slice(0, RANK_SAMPLE), breathe))
    )
      effect.rank = await rankOf(weights, tensor, effect.rows, breathe);
    effects.push(effect);
    if (!tensor.tokens || effect.rows.length > MAX_NAMED) continue;
    for (const [i, one] of effect.rows.entries()) {
      const { row, moved } = one;
      one.token = source.token(row);
      await breathe();
      if (i >= MAX_EXPLAINED) continue;
      const [before, after] = [readRow(source, tensor, row), readRow(weights, tensor, row)];
      one.terms = (await termsOf(source, tensor, { row, moved, before, after }, breathe)) ?? null;
    }
  }
  return effects;
}
