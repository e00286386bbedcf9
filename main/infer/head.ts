import { sha256 } from '../common/hash';
import { allFinite, type NdArray } from '../tensor/array';
import type { Weights } from '../tensor/weights';
import type { Checkpoint } from '../model/checkpoint';
import { discard } from '../compute/discard';
import type { Graph } from '../compute/graph';
import { applyRules, type ContextOf } from './logit-rules';
import type { Value } from '../compute/onnx';
import { bytesOfRows, digestUnder, NonFiniteError, type Pause, type SessionOf, type Unit } from '../compute/unit';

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

interface Shard extends Unit {
  /** The token of each of its outputs, ascending. */
  rows: readonly number[];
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
  private readonly norm: Unit;
  private readonly pristine: Shard[] = [];
  /** The edited rows, apart. A row's logit has the same bits whichever shard it is in. */
  private readonly edited: Shard[] = [];

  constructor(
    private readonly checkpoint: Checkpoint,
    weights: Weights,
    private readonly sessionOf: SessionOf,
  ) {
    const { architecture } = checkpoint;
    const { hidden, vocab } = architecture.dimensions;
    const input = (g: Graph): Value => g.input('x', 'F32', ['tokens', hidden]);
    const normDigest = digestUnder(weights, architecture.finalGain.replace(/weight$/, ''));
    this.editsNorm = normDigest !== '';
    this.norm = { key: `norm ${normDigest}`, build: (g) => g.output('y', architecture.finalNorm(g, input(g))) };

    const output = weights.tensor(architecture.output);
    const edited = weights.touchedRows(output);
    this.editedRows = new Set(edited);
    for (let first = 0; first < vocab; first += SHARD_ROWS) {
      const count = Math.min(SHARD_ROWS, vocab - first);
      const stale = edited.filter((row) => row >= first && row < first + count).map((row) => row - first);
      if (stale.length === count) continue;
      const rows: number[] = [];
      for (let i = 0; i < count; i++) rows.push(first + i);
      const build = (g: Graph): void =>
        g.output(
          'y',
          g.product(input(g), count, hidden, (from, some) =>
            g.pristineRows(output, first + from, some, [some, hidden]),
          ),
        );
      this.pristine.push({ key: `head ${first}`, rows, stale, build });
    }
    for (let first = 0; first < edited.length; first += SHARD_ROWS) {
      const rows = edited.slice(first, first + SHARD_ROWS);
      const build = (g: Graph): void =>
        g.output(
          'y',
          g.product(input(g), rows.length, hidden, (from, some) =>
            g.stored(output, [some, hidden], bytesOfRows(weights, output, rows.slice(from, from + some))),
          ),
        );
      this.edited.push({ key: `head ${sha256(bytesOfRows(weights, output, rows))}`, rows, stale: [], build });
    }
  }

  get units(): Unit[] {
    return [this.norm, ...this.pristine, ...this.edited];
  }

  /** [positions, vocab]. Given the pristine head's logits for the same residuals, it computes only the edited rows. */
  async logits(residuals: Float32Array, pause: Pause, pristine?: NdArray): Promise<NdArray> {
    const { hidden, vocab } = this.checkpoint.architecture.dimensions;
    const count = residuals.length / hidden;
    const known = this.editsNorm ? undefined : pristine;
    const data = known?.data.slice() ?? new Float32Array(count * vocab);
    await this.scan(
      residuals,
      known ? this.edited : [...this.pristine, ...this.edited],
      pause,
      (position, logits, { rows }) => {
        if (rows.at(-1)! - rows[0]! === rows.length - 1) data.set(logits, position * vocab + rows[0]!);
        else rows.forEach((id, j) => (data[position * vocab + id] = logits[j]!));
      },
    );
    if (!allFinite(data)) throw new NonFiniteError('the output layer');
    return { shape: [count, vocab], data };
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
    const apply = async (unit: Unit, data: Float32Array): Promise<Float32Array> => {
      await pause();
      return (await (await this.sessionOf(unit)).run({ x: { shape: [data.length / hidden, hidden], data } }, ['y'])).y;
    };
    const states = await apply(this.norm, residuals);
    for (const shard of shards) {
      const { length } = shard.rows;
      for (let first = 0, most = Math.floor(MAX_LOGITS / length); first * hidden < states.length; first += most) {
        const y = await apply(shard, states.subarray(first * hidden, (first + most) * hidden));
        for (let i = 0; i * length < y.length; i++) visit(first + i, y.subarray(i * length, (i + 1) * length), shard);
        discard(y);
      }
    }
  }
}
