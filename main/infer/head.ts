import { sha256 } from '../common/hash';
import { allFinite, type NdArray } from '../tensor/array';
import { addScaled } from '../tensor/low-rank';
import { bytesOfRows, type TensorInfo, type Weights } from '../tensor/weights';
import type { Checkpoint } from '../model/checkpoint';
import { discard } from '../compute/discard';
import { cap, linear, multiply } from '../compute/operations';
import type { BackwardMode, BackwardSessions, ForwardSessions } from '../compute/sessions';
import { applyRules, type ContextOf } from './logit-rules';
import { digestUnder, NonFiniteError, type Pause, type Unit } from '../compute/unit';

const SHARD_ROWS = 8192;
/** Bounds the logits held at once. */
const MAX_LOGITS = 1 << 20;

/** So many of the likeliest tokens are kept for each position. */
export const RANKED = 8;

/** The likeliest next tokens at each of some positions, best first: [positions, RANKED]. An empty place has the id -1. */
export interface Ranking {
  ids: Int32Array;
  values: Float32Array;
}

/** What gathers the gradients of weights. With `rows`, a gradient is of those rows of its tensor alone. */
export interface GradientSink {
  wants(tensor: string, rows?: readonly number[]): boolean;
  add(tensor: string, gradient: Float32Array, rows?: readonly number[]): void;
}

interface Shard extends Unit {
  /** The token of each of its outputs, ascending. */
  rows: readonly number[];
  /** Where each goes among the head's logits. */
  columns: readonly number[];
  /** Outputs that an edit has replaced. */
  stale: readonly number[];
}

/** Offers one shard's logits to one position's ranking. Of equal logits the lower id wins, as in torch. */
function offer({ ids, values }: Ranking, position: number, logits: Float32Array, rows: readonly number[]): void {
  const [top, last] = [position * RANKED, (position + 1) * RANKED - 1];
  let least = values[last]!;
  for (let j = 0; j < logits.length; j++) {
    const value = logits[j]!;
    if (value < least) continue;
    if (!(value < Infinity)) throw new NonFiniteError('the output layer');
    const id = rows[j]!;
    let at = last + 1;
    while (at > top && (values[at - 1]! < value || (values[at - 1] === value && ids[at - 1]! > id))) at--;
    if (at > last) continue;
    ids.copyWithin(at + 1, at, last)[at] = id;
    values.copyWithin(at + 1, at, last)[at] = value;
    least = values[last]!;
  }
}

/** Where the rules leave no token, all are equal, and the lowest id wins. */
export const bestOf = (ids: Int32Array, position: number): number => Math.max(0, ids[position * RANKED]!);

const emptyRanking = (count: number): Ranking => ({
  ids: new Int32Array(count * RANKED).fill(-1),
  values: new Float32Array(count * RANKED).fill(-Infinity),
});

/** The final norm and the output matrix, under one set of weights. Its input is the last residual, [positions, hidden]. */
export class Head {
  readonly editedRows: ReadonlySet<number>;
  readonly editsNorm: boolean;
  /** How many logits it gives at a position. */
  readonly width: number;
  private readonly norm: Unit;
  private readonly normTensors: readonly string[];
  private readonly output: TensorInfo;
  private readonly pristine: Shard[] = [];
  /** The edited rows, apart. A row's logit has the same bits whichever shard it is in. */
  private readonly edited: Shard[] = [];

  constructor(
    private readonly checkpoint: Checkpoint,
    private readonly weights: Weights,
    private readonly sessions: { forward: ForwardSessions; backward: BackwardSessions },
    only?: readonly number[],
  ) {
    const { architecture } = checkpoint;
    const { hidden, vocab } = architecture.dimensions;
    const normPrefix = architecture.finalGain.replace(/weight$/, '');
    const normDigest = digestUnder(weights, normPrefix);
    this.editsNorm = normDigest !== '';
    this.norm = { key: `norm ${normDigest}`, weights, width: hidden, apply: architecture.finalNorm };
    this.normTensors = [...architecture.shapes.keys()].filter((name) => name.startsWith(normPrefix));

    const output = (this.output = weights.tensor(architecture.output));
    const shardOf = (key: string, rows: readonly number[], isPristine: boolean, stale: number[] = []): Shard => ({
      key,
      weights,
      width: hidden,
      rows,
      columns: only ? rows.map((row) => only.indexOf(row)) : rows,
      stale,
      apply(g, x) {
        const products = linear(x, g.weight(output.name, { rows, isPristine }));
        return cap(
          architecture.logitScale ? multiply(products, architecture.logitScale) : products,
          architecture.logitCap,
        );
      },
    });
    const edited = only ?? weights.touchedRows(output);
    this.width = only?.length ?? vocab;
    this.editedRows = new Set(edited);
    for (let first = 0; !only && first < vocab; first += SHARD_ROWS) {
      const count = Math.min(SHARD_ROWS, vocab - first);
      const stale = edited.filter((row) => row >= first && row < first + count).map((row) => row - first);
      if (stale.length === count) continue;
      const rows: number[] = [];
      for (let i = 0; i < count; i++) rows.push(first + i);
      this.pristine.push(shardOf(`head ${first}`, rows, true, stale));
    }
    for (let first = 0; first < edited.length; first += SHARD_ROWS) {
      const rows = edited.slice(first, first + SHARD_ROWS);
      this.edited.push(shardOf(`head ${sha256(bytesOfRows(weights, output, rows))}`, rows, false));
    }
  }

  get units(): Unit[] {
    return [this.norm, ...this.pristine, ...this.edited];
  }

  /** A head for just these tokens, ascending. It can't rank or choose. */
  only(ids: readonly number[]): Head {
    return new Head(this.checkpoint, this.weights, this.sessions, ids);
  }

  /** [positions, width]. Given the pristine head's logits for the same residuals, it computes only the edited rows. */
  async logits(residuals: Float32Array, pause: Pause, pristine?: NdArray): Promise<NdArray> {
    const [{ hidden }, { width }] = [this.checkpoint.architecture.dimensions, this];
    const count = residuals.length / hidden;
    const known = this.editsNorm ? undefined : pristine;
    const data = known?.data.slice() ?? new Float32Array(count * width);
    await this.scan(
      residuals,
      known ? this.edited : [...this.pristine, ...this.edited],
      pause,
      (position, logits, { columns }) => {
        if (columns.at(-1)! - columns[0]! === columns.length - 1) data.set(logits, position * width + columns[0]!);
        else columns.forEach((id, j) => (data[position * width + id] = logits[j]!));
      },
    );
    if (!allFinite(data)) throw new NonFiniteError('the output layer');
    return { shape: [count, width], data };
  }

  /** What the output matrix reads, [positions, hidden]. */
  normed(residuals: Float32Array, pause: Pause): Promise<Float32Array> {
    return this.apply(this.norm, residuals, pause);
  }

  async rank(residuals: Float32Array, contextOf: ContextOf, pause: Pause): Promise<Ranking> {
    const ranking = emptyRanking(residuals.length / this.checkpoint.architecture.dimensions.hidden);
    await this.rankInto(ranking, residuals, [...this.pristine, ...this.edited], contextOf, pause);
    return ranking;
  }

  /** The next token at each position. Given the pristine head's ranking of the same residuals, it scans only the edited rows. */
  async choose(residuals: Float32Array, contextOf: ContextOf, pause: Pause, pristine?: Ranking): Promise<number[]> {
    const { hidden } = this.checkpoint.architecture.dimensions;
    const count = residuals.length / hidden;
    const firsts = ({ ids }: Ranking): number[] =>
      Array.from({ length: ids.length / RANKED }, (_, i) => bestOf(ids, i));
    if (!pristine || this.editsNorm) return firsts(await this.rank(residuals, contextOf, pause));
    const ranking = emptyRanking(count);
    /** Positions where every ranked token was edited, so that the best of the others is unknown. */
    const open: number[] = [];
    for (let position = 0, top = 0; position < count; position++, top += RANKED) {
      const place = pristine.ids.subarray(top, top + RANKED).findIndex((id) => id >= 0 && !this.editedRows.has(id));
      if (place < 0) open.push(position);
      else [ranking.ids[top], ranking.values[top]] = [pristine.ids[top + place]!, pristine.values[top + place]!];
    }
    await this.rankInto(ranking, residuals, this.edited, contextOf, pause);
    const tokens = firsts(ranking);
    const again = new Float32Array(open.length * hidden);
    open.forEach((position, i) =>
      again.set(residuals.subarray(position * hidden, (position + 1) * hidden), i * hidden),
    );
    firsts(await this.rank(again, (i) => contextOf(open[i]!), pause)).forEach((token, i) => (tokens[open[i]!] = token));
    return tokens;
  }

  /** The gradient of the residuals, from that of their logits [positions, width]. Those of the head's weights go to `sink`. */
  async backward(
    residuals: Float32Array,
    dLogits: Float32Array,
    sink: GradientSink,
    mode: BackwardMode,
    pause: Pause,
  ): Promise<Float32Array> {
    const { hidden } = this.checkpoint.architecture.dimensions;
    const count = residuals.length / hidden;
    const back = async (
      unit: Unit,
      x: Float32Array,
      dy: Float32Array,
      tensors: readonly string[],
      rows?: readonly number[],
    ): Promise<Float32Array> => {
      await pause();
      const wanted = tensors.filter((name) => sink.wants(name, rows));
      const feeds = { x: { shape: [count, hidden], data: x }, dy: { shape: [count, dy.length / count], data: dy } };
      const gradients = await this.sessions.backward.run(unit, feeds, ['x', ...wanted], mode);
      for (const name of wanted) sink.add(name, gradients[name]!, rows);
      discard(...wanted.map((name) => gradients[name]));
      return gradients.x!;
    };
    const states = await this.apply(this.norm, residuals, pause);
    const dStates = new Float32Array(states.length);
    for (const shard of [...this.pristine, ...this.edited]) {
      const { rows, columns, stale } = shard;
      const dy = new Float32Array(count * rows.length);
      for (let i = 0; i < count; i++) {
        for (let j = 0; j < rows.length; j++) dy[i * rows.length + j] = dLogits[i * this.width + columns[j]!]!;
        for (const j of stale) dy[i * rows.length + j] = 0;
      }
      if (dy.some(Boolean)) addScaled(dStates, await back(shard, states, dy, [this.output.name], rows), 1);
    }
    return back(this.norm, residuals, dStates, this.normTensors);
  }

  private async apply(unit: Unit, data: Float32Array, pause: Pause): Promise<Float32Array> {
    await pause();
    return (
      await this.sessions.forward.run(unit, { x: { shape: [data.length / unit.width, unit.width], data } }, ['y'])
    ).y;
  }

  private rankInto(
    ranking: Ranking,
    residuals: Float32Array,
    shards: readonly Shard[],
    contextOf: ContextOf,
    pause: Pause,
  ): Promise<void> {
    return this.scan(residuals, shards, pause, (position, logits, { rows, stale }) => {
      const placeOf = (id: number): number =>
        rows.at(-1)! - rows[0]! === rows.length - 1 ? id - rows[0]! : rows.indexOf(id);
      applyRules(this.checkpoint.generation, () => contextOf(position), logits, placeOf);
      for (const j of stale) logits[j] = -Infinity;
      offer(ranking, position, logits, rows);
    });
  }

  private async scan(
    residuals: Float32Array,
    shards: readonly Shard[],
    pause: Pause,
    visit: (position: number, logits: Float32Array, shard: Shard) => void,
  ): Promise<void> {
    if (residuals.length === 0 || shards.length === 0) return;
    const { hidden } = this.checkpoint.architecture.dimensions;
    const states = await this.apply(this.norm, residuals, pause);
    for (const shard of shards) {
      const { length } = shard.rows;
      for (let first = 0, most = Math.floor(MAX_LOGITS / length); first * hidden < states.length; first += most) {
        const y = await this.apply(shard, states.subarray(first * hidden, (first + most) * hidden), pause);
        for (let i = 0; i * length < y.length; i++) visit(first + i, y.subarray(i * length, (i + 1) * length), shard);
        discard(y);
      }
    }
  }
}
