// What each statement of a script did to the weights, and whether that is less or more than it seems.
import { formatNumber } from '../common/text';
import type { OpenModel } from '../model/open';
import { asMatrix, type Region, rowsOfRegion } from '../tensor/array';
import { roundTo } from '../tensor/dtype';
import type { TensorInfo } from '../tensor/weights';
import type { Location } from './diagnostic';

export interface Caution {
  kind: 'rounding' | 'tied' | 'norm' | 'no-op';
  message: string;
}

export interface Effect extends Location {
  tensors: string[];
  /** Net of all the times that it ran. */
  changed: number;
  l2: number;
  cautions: Caution[];
}

/** A write's slice before it, and what it asked for before rounding. */
export interface Written {
  tensor: TensorInfo;
  region: Region;
  before: Float32Array;
  wanted: Float32Array;
}

interface Tally {
  location: Location;
  deltas: Map<TensorInfo, Map<number, Float32Array>>;
  /** Sums of squares: of the change asked for, and of the part of it that rounded back to the old value. */
  asked: number;
  lost: number;
  /** What comes of it, while each of its writes only rescales what a norm follows. Null once one doesn't. */
  cancelled?: string | null;
}

/** The share of an edit's squared size that may round away unremarked. */
const TOLERATED_LOSS = 0.1;

function sumsOf(before: Float32Array, wanted: Float32Array, after: Float32Array) {
  let [asked, lost, old, fresh, both] = [0, 0, 0, 0, 0];
  for (let i = 0; i < before.length; i++) {
    const change = (wanted[i]! - before[i]!) ** 2;
    asked += change;
    if (after[i] === before[i]) lost += change;
    old += before[i]! ** 2;
    fresh += wanted[i]! ** 2;
    both += before[i]! * wanted[i]!;
  }
  return { asked, lost, onlyRescales: asked > 0 && both / Math.sqrt(old * fresh) > 1 - 1e-6 };
}

export class Effects {
  private readonly tallies = new Map<string, Tally>();

  constructor(private readonly model: OpenModel) {}

  record(location: Location, { tensor, region, before, wanted }: Written): void {
    const key = `${location.line}:${location.column}`;
    const tally: Tally = this.tallies.get(key) ?? { location, deltas: new Map(), asked: 0, lost: 0 };
    this.tallies.set(key, tally);
    const after = roundTo(wanted, tensor.dtype);
    const { asked, lost, onlyRescales } = sumsOf(before, wanted, after);
    tally.asked += asked;
    tally.lost += lost;

    const { rows, from, to } = rowsOfRegion(tensor.shape, region);
    const { width } = asMatrix(tensor.shape);
    const deltas = tally.deltas.get(tensor) ?? new Map<number, Float32Array>();
    tally.deltas.set(tensor, deltas);
    rows.forEach((row, i) => {
      const delta = deltas.get(row) ?? new Float32Array(width);
      deltas.set(row, delta);
      for (let j = from, at = i * (to - from); j < to; j++, at++) delta[j]! += after[at]! - before[at]!;
    });

    const norm = this.model.checkpoint.architecture.normAfter(tensor.name);
    if (norm && onlyRescales && to - from === width && rows[0]! % norm.rows === 0 && rows.length % norm.rows === 0)
      tally.cancelled = tally.cancelled === null ? null : norm.consequence;
    else if (asked > 0) tally.cancelled = null;
  }

  /** Where an edit did less than it seems. Tied tensors are a fact of the model, which most edits of it would repeat. */
  shortfalls(): (Location & { message: string })[] {
    return this.list().flatMap((effect) =>
      effect.cautions.filter(({ kind }) => kind !== 'tied').map(({ message }) => ({ ...effect, message })),
    );
  }

  list(): Effect[] {
    return [...this.tallies.values()].map((tally) => {
      let [changed, squares] = [0, 0];
      for (const rows of tally.deltas.values()) {
        for (const delta of rows.values()) {
          for (let j = 0; j < delta.length; j++) {
            if (delta[j] !== 0) changed++;
            squares += delta[j]! ** 2;
          }
        }
      }
      const tensors = [...tally.deltas.keys()].map(({ name }) => name);
      return { ...tally.location, tensors, changed, l2: Math.sqrt(squares), cautions: cautionsOf(tally, changed) };
    });
  }
}

function cautionsOf({ deltas, asked, lost, cancelled }: Tally, changed: number): Caution[] {
  const tensors = [...deltas.keys()];
  const { dtype } = tensors[0]!;
  const cautions: Caution[] = [];
  if (lost > TOLERATED_LOSS * asked) {
    const share = changed === 0 ? 'All' : `${formatNumber((100 * lost) / asked, 2)}%`;
    cautions.push({
      kind: 'rounding',
      message: `${share} of this edit is lost to ${dtype} rounding: the values round back to what they were. Make it stronger.`,
    });
  } else if (changed === 0) {
    cautions.push({ kind: 'no-op', message: 'This writes the values that are already there.' });
  }
  if (changed === 0) return cautions;
  if (cancelled) cautions.push({ kind: 'norm', message: `This only rescales. ${cancelled}` });
  if (tensors.some(({ aliases }) => aliases.length > 1)) {
    cautions.push({
      kind: 'tied',
      message:
        'In this model embed and unembed are one tensor, so this changes both how a token is read and when it is said.',
    });
  }
  return cautions;
}
