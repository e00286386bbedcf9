// How a variant's predictions differ from the pristine model's, at each token of known texts.
import { discard } from '../compute/discard';
import type { Pause } from '../compute/unit';
import { concatenate, rowOf } from '../tensor/array';
import { argmax } from '../tensor/summary';
import type { Trace } from './generate';
import type { Head } from './head';
import type { Activations } from './pristine/activations';
import { lastResiduals } from './pristine/states';
import type { Traces } from './pristine/traces';
import type { Variant } from './variant';

/** Bounds the logits held at once. */
const MAX_LOGITS = 1 << 22;
/** With more edited output rows than this, scanning them apart saves nothing. */
const FEW_ROWS = 2048;

export interface CompareRequest {
  /** Each is compared at its positions from `from` on. */
  texts: readonly { tokens: number[]; from: number }[];
  /** Where the pristine model's traces are kept. */
  folder?: string;
  /** The same texts will come again under other edits, so their residuals are worth their memory. */
  isRepeated?: boolean;
}

/** What the two models expect after one position. Each pair is the base's, then the variant's. */
export interface Compared {
  /** KL(base ‖ variant), in nats. */
  kl: number;
  /** The likeliest token of each. */
  top: [number, number];
  /** The log-probability of the base's likeliest token. */
  ofTop: [number, number];
  /** The same for the token that does come next, if there is one. */
  ofNext?: [number, number];
}

export interface PristineStores {
  activations?: Activations;
  tracesIn(folder: string): Traces;
}

interface Position {
  next: number | undefined;
  /** The last residuals. */
  before: Float32Array;
  after: Float32Array;
  /** The base's likeliest token. */
  top: number;
  /** Its logit, the logarithm of the base's `Spread.total`, and the next token's logit. */
  logits: Float32Array;
  /** The base's spreads for this text, if they are kept, and this position's place among them. */
  kept?: (Spread | undefined)[];
  at: number;
}

/** A distribution over the next token, as exponentials about the best logit. */
interface Spread {
  weights: Float32Array;
  total: number;
  /** The sum of each weight times its logit. */
  moment: number;
}

/** The base's at each position of a repeated text. That halves the work, for about 25 MB. */
const spreads = new WeakMap<Trace, (Spread | undefined)[]>();

function spreadOf(logits: Float32Array, top: number): Spread {
  const [best, weights] = [logits[top]!, new Float32Array(logits.length)];
  let [total, moment] = [0, 0];
  for (let i = 0; i < logits.length; i++) {
    weights[i] = Math.exp(logits[i]! - best);
    total += weights[i]!;
    moment += weights[i]! * logits[i]!;
  }
  return { weights, total, moment };
}

function overVocabulary(
  { top, next, logits }: Position,
  { weights, total, moment }: Spread,
  q: Float32Array,
): Compared {
  const own = argmax(q);
  const best = q[own]!;
  let ownTotal = 0;
  let ownMoment = 0;
  for (let i = 0; i < q.length; i++) {
    ownTotal += Math.fround(Math.exp(q[i]! - best));
    ownMoment += weights[i]! * q[i]!;
  }
  const [before, after] = [logits[0]! + Math.log(total), best + Math.log(ownTotal)];
  return {
    kl: Math.max(0, (moment - ownMoment) / total + (after - before)),
    top: [top, own],
    ofTop: [logits[0]! - before, q[top]! - after],
    ofNext: next === undefined ? undefined : [logits[2]! - before, q[next]! - after],
  };
}

/**
 * Where only the logits `p` of the tokens `rows` have changed, to `q`. Nothing, if they held so much of the probability
 * that the rest can't be had by subtraction.
 */
function overRows(position: Position, rows: number[], p: Float32Array, q: Float32Array): Compared | undefined {
  const { top, next } = position;
  const [best, spread, nextLogit] = [...position.logits] as [number, number, number];
  const [normaliser, highest] = [best + spread, Math.max(best + spread, ...q)];
  let [held, total, sum] = [0, 0, 0];
  for (let i = 0; i < rows.length; i++) {
    const weight = Math.exp(p[i]! - normaliser);
    held += weight;
    total += Math.exp(q[i]! - highest);
    sum += weight * (p[i]! - q[i]!);
  }
  if (held > 0.5 || rows.includes(top)) return undefined;
  const after = highest + Math.log(total + (1 - held) * Math.exp(normaliser - highest));
  const rival = argmax(q);
  return {
    kl: Math.max(0, sum + after - normaliser),
    top: [top, q[rival]! > best ? rows[rival]! : top],
    ofTop: [best - normaliser, best - after],
    ofNext: next === undefined ? undefined : [nextLogit - normaliser, (q[rows.indexOf(next)] ?? nextLogit) - after],
  };
}

function* inChunks<T>(items: readonly T[], { width }: Head): Generator<T[]> {
  const most = Math.ceil(MAX_LOGITS / width);
  for (let first = 0; first < items.length; first += most) yield items.slice(first, first + most);
}

/** The base's last residuals and a summary of its logits for each text, stored or else computed. */
async function pristineTraces(
  base: Variant,
  { texts }: CompareRequest,
  pause: Pause,
  traces: Traces | undefined,
  activations: Activations | undefined,
): Promise<Trace[]> {
  const { hidden } = base.dimensions;
  const all = await Promise.all(texts.map(({ tokens, from }) => traces?.get(tokens, `from ${from}`)));
  const missing = [...texts.keys()].filter((i) => !all[i]);
  const readings = missing.map((i) => ({ tokens: texts[i]!.tokens, ownFrom: texts[i]!.from }));
  const states = await lastResiduals(base, readings, pause, 0, activations);
  const places = missing.flatMap((i, k) => {
    const { tokens, from } = texts[i]!;
    const count = tokens.length - from;
    const trace = { answer: [], states: states[k]!, ids: new Int32Array(count), values: new Float32Array(3 * count) };
    all[i] = trace;
    return tokens.slice(from).map((_, at) => ({ trace, at, next: tokens[from + at + 1] }));
  });
  for (const some of inChunks(places, base.head)) {
    const residuals = some.map(({ trace, at }) => trace.states.subarray(at * hidden, (at + 1) * hidden));
    const logits = await base.head.logits(concatenate(residuals), pause);
    some.forEach(({ trace, at, next }, row) => {
      const own = rowOf(logits, row);
      const top = (trace.ids[at] = argmax(own));
      trace.values.set([own[top]!, Math.log(spreadOf(own, top).total), own[next ?? top]!], 3 * at);
    });
    discard(logits.data);
  }
  for (const i of missing) await traces?.set(texts[i]!.tokens, `from ${texts[i]!.from}`, all[i]!);
  return all as Trace[];
}

/** The variant's last residuals, for the texts where they can differ from the base's. */
async function editedStates(
  variant: Variant,
  { texts }: CompareRequest,
  pause: Pause,
  activations: Activations | undefined,
): Promise<Map<number[], Float32Array>> {
  const layer = variant.firstEditedLayer;
  const readings = texts.flatMap(({ tokens, from }) => {
    const isSameInput = variant.pristineInputs(tokens) === tokens.length;
    if (isSameInput && layer === variant.dimensions.layers) return [];
    // Copies, since other work may evict the rows.
    const entering = isSameInput ? activations?.entering(layer, tokens)?.map((row) => row.slice()) : undefined;
    return [{ tokens, ownFrom: from, entering }];
  });
  const [late, whole] = [readings.filter(({ entering }) => entering), readings.filter(({ entering }) => !entering)];
  const states = [
    ...(await lastResiduals(variant, late, pause, layer)),
    ...(await lastResiduals(variant, whole, pause, 0, activations)),
  ];
  return new Map([...late, ...whole].map(({ tokens }, i) => [tokens, states[i]!]));
}

async function baseSpreads({ head }: Variant, positions: readonly Position[], pause: Pause): Promise<Spread[]> {
  const missing = positions.filter(({ kept, at }) => !kept?.[at]);
  const logits = await head.logits(concatenate(missing.map(({ before }) => before)), pause);
  const fresh = new Map(missing.map((position, i) => [position, spreadOf(rowOf(logits, i), position.top)]));
  discard(logits.data);
  for (const [{ kept, at }, spread] of fresh) if (kept) kept[at] = spread;
  return positions.map((position) => fresh.get(position) ?? position.kept![position.at]!);
}

/** For each text, each position. A repeated request on an empty patch prepares all that later ones can use. */
export async function compare(
  variant: Variant,
  request: CompareRequest,
  pause: Pause,
  stores: PristineStores,
): Promise<Compared[][]> {
  const { texts, folder, isRepeated } = request;
  const [base, { head }, { hidden }] = [variant.resources.base(), variant, variant.dimensions];
  for (const { tokens } of texts) variant.checkInput(tokens);
  const activations = isRepeated ? stores.activations : undefined;
  const traces = folder === undefined ? undefined : stores.tracesIn(folder);
  const pristine = await pristineTraces(base, request, pause, traces, activations);
  const edited = await editedStates(variant, request, pause, activations);
  for (const trace of isRepeated ? pristine : []) spreads.set(trace, spreads.get(trace) ?? []);
  const positions = texts.map(({ tokens, from }, i) =>
    tokens.slice(from).map((_, at): Position => {
      const { states, ids, values } = pristine[i]!;
      const kept = spreads.get(pristine[i]!);
      const [before, after] = [states, edited.get(tokens) ?? states].map((all) =>
        all.subarray(at * hidden, (at + 1) * hidden),
      ) as [Float32Array, Float32Array];
      return {
        next: tokens[from + at + 1],
        kept,
        at,
        before,
        after,
        top: ids[at]!,
        logits: values.subarray(3 * at, 3 * at + 3),
      };
    }),
  );

  if (activations && variant.isPristine) {
    const absent = texts.filter(({ tokens }) => !activations.entering(variant.dimensions.layers - 1, tokens));
    await lastResiduals(
      base,
      absent.map(({ tokens, from }) => ({ tokens, ownFrom: from })),
      pause,
      0,
      activations,
    );
    for (const some of inChunks(positions.flat(), head)) await baseSpreads(base, some, pause);
  }

  const results = new Map<Position, Compared | undefined>();
  const rows = [...head.editedRows];
  if (!head.editsNorm && rows.length <= FEW_ROWS) {
    const unmoved = positions.flat().filter(({ before, after }) => before.every((value, i) => value === after[i]));
    const residuals = concatenate(unmoved.map(({ before }) => before));
    const p = await base.head.only(rows).logits(residuals, pause);
    const q = await head.only(rows).logits(residuals, pause);
    unmoved.forEach((position, i) => results.set(position, overRows(position, rows, rowOf(p, i), rowOf(q, i))));
  }
  const open = positions.flat().filter((position) => !results.get(position));
  for (const some of inChunks(open, head)) {
    const known = await baseSpreads(base, some, pause);
    const q = await head.logits(concatenate(some.map(({ after }) => after)), pause);
    some.forEach((position, i) => results.set(position, overVocabulary(position, known[i]!, rowOf(q, i))));
    discard(q.data);
  }
  return positions.map((all) => all.map((position) => results.get(position)!));
}
