// WSPBench's four small networks. Matrices are [out, in], arithmetic is FP32, and an argmax tie goes to the lowest index.
import type { NdArray } from '../../tensor/array';

export type Tensors = Record<string, NdArray>;

export const KINDS = ['boolean_relu', 'attention_pool', 'dense_shared', 'relu_recurrent'] as const;
export type Kind = (typeof KINDS)[number];

/** A `boolean_relu` may have any number of inputs, layers and units. WSPBench's has 10, 4 and 34. */
export interface Network {
  kind: Kind;
  tensors: Tensors;
}

export const PAD = 3;
export const HORIZON = 64;
const LENGTH = 5;
const MAX_STATE = 1e12;

/** For each unit, its value on every input. Working on all inputs at once lets a zero weight cost nothing. */
export type Layer = Float32Array[];

export interface Run {
  /** For each input, a class a head. A recurrent network gives the tokens that it emits. */
  outputs: number[][];
  /** In the order in which they are computed. A recurrent network's are those of one step. */
  layers: Record<string, Layer>;
}

/** Every input, in WSPBench's order. */
export function domainOf({ kind, tensors }: Network): number[][] {
  const strings = (length: number, base: number): number[][] =>
    Array.from({ length: base ** length }, (_, i) => [...i.toString(base).padStart(length, '0')].map(Number));
  if (kind === 'boolean_relu') return strings((tensors.w0 ?? tensors.out)!.shape[1]!, 2);
  return [1, 2, 3, 4, 5].flatMap((length) =>
    strings(length, 3).map((symbols) => [...symbols, ...Array<number>(LENGTH - length).fill(PAD)]),
  );
}

const layerOf = (units: number, count: number, valueOf: (unit: number, row: number) => number): Layer =>
  Array.from({ length: units }, (_, unit) => new Float32Array(count).map((__, row) => valueOf(unit, row)));

function addTwo(sums: Float32Array, a: number, x: Float32Array, b: number, y: Float32Array): void {
  for (let i = 0; i < sums.length; i++) sums[i] = Math.fround(sums[i]! + a * x[i]!) + b * y[i]!;
}

/** weight · x + bias, held between `low` and `high`. */
function affine(
  { shape, data }: NdArray,
  bias: NdArray | undefined,
  x: Layer,
  low = -Infinity,
  high = Infinity,
): Layer {
  const count = x[0]!.length;
  const live = [...x.keys()].filter((j) => x[j]!.some((value) => value !== 0));
  return Array.from({ length: shape[0]! }, (_, unit) => {
    const sums = new Float32Array(count);
    const used = live.filter((j) => data[unit * x.length + j] !== 0);
    for (let at = 0; at < used.length; at += 2) {
      // Two terms a pass, each rounded as it is added.
      const [j, k = j] = [used[at]!, used[at + 1]];
      addTwo(sums, data[unit * x.length + j]!, x[j]!, k === j ? 0 : data[unit * x.length + k]!, x[k]!);
    }
    const offset = bias?.data[unit] ?? 0;
    for (let i = 0; i < count; i++) {
      const value = sums[i]! + offset;
      sums[i] = value < low ? low : value > high ? high : value;
    }
    return sums;
  });
}

function argmax(logits: readonly ArrayLike<number>[], row: number, from = 0, to = logits.length): number {
  let best = from;
  for (let unit = from + 1; unit < to; unit++) if (logits[unit]![row]! > logits[best]![row]!) best = unit;
  return best - from;
}

const twoHeads = (logits: readonly ArrayLike<number>[], row: number): number[] => [
  argmax(logits, row, 0, 3),
  argmax(logits, row, 3, 6),
];

/** Token t of position j is unit 4j + t. */
const oneHot = (inputs: readonly number[][]): Layer =>
  layerOf(4 * LENGTH, inputs.length, (unit, row) => Number(inputs[row]![unit >> 2] === (unit & 3)));

function booleanRelu(t: Tensors, inputs: readonly number[][]): Run {
  let h = layerOf(inputs[0]!.length, inputs.length, (unit, row) => inputs[row]![unit]!);
  const layers: Run['layers'] = { input: h };
  for (let i = 0; t[`w${i}`]; i++) layers[`hidden${i}`] = h = affine(t[`w${i}`]!, t[`b${i}`], h, 0);
  const logits = (layers.logits = affine(t.out!, t.bias, h));
  return { layers, outputs: inputs.map((_, row) => [argmax(logits, row)]) };
}

function denseShared(t: Tensors, inputs: readonly number[][]): Run {
  const input = oneHot(inputs);
  const hidden = affine(t.w0!, t.b0, input);
  const logits = affine(t.w1!, t.b1, hidden);
  return { layers: { input, hidden, logits }, outputs: inputs.map((_, row) => twoHeads(logits, row)) };
}

/** From the division by √width on, it computes in double precision. */
function attentionPool(t: Tensors, inputs: readonly number[][]): Run {
  const [count, width] = [inputs.length, t.e!.shape[1]!];
  // The query comes from a sixth position, which holds token 4.
  const x = Array.from({ length: LENGTH + 1 }, (_, j) =>
    layerOf(
      width,
      count,
      (unit, row) => t.e!.data[(inputs[row]![j] ?? 4) * width + unit]! + t.p!.data[j * width + unit]!,
    ),
  );
  const query = affine(t.q!, undefined, x.pop()!);
  const [keys, values] = [t.k!, t.v!].map((matrix) => x.map((one) => affine(matrix, undefined, one))) as [
    Layer[],
    Layer[],
  ];
  const times = ({ shape, data }: NdArray, vector: number[], bias?: NdArray): number[] =>
    Array.from(
      { length: shape[0]! },
      (_, unit) =>
        vector.reduce((sum, value, j) => sum + data[unit * vector.length + j]! * value, 0) + (bias?.data[unit] ?? 0),
    );
  const rows = inputs.map((_, row) => {
    const scores = keys.map(
      (key) => key.reduce((sum, unit, j) => Math.fround(sum + unit[row]! * query[j]![row]!), 0) / Math.sqrt(width),
    );
    const powers = scores.map((score) => Math.exp(score - Math.max(...scores)));
    const attention = powers.map((power) => power / powers.reduce((sum, one) => sum + one));
    const mixed = query.map((__, unit) =>
      attention.reduce((sum, share, j) => sum + share * values[j]![unit]![row]!, 0),
    );
    const pooled = times(t.o!, mixed);
    const hidden = times(t.w0!, pooled, t.b0).map((value) => Math.max(0, value));
    return { attention, pooled, hidden, logits: times(t.w1!, hidden, t.b1) };
  });
  const names = ['attention', 'pooled', 'hidden', 'logits'] as const;
  return {
    layers: Object.fromEntries(
      names.map((name) => [name, layerOf(rows[0]![name].length, count, (unit, row) => rows[row]![name][unit]!)]),
    ),
    outputs: rows.map(({ logits }) =>
      twoHeads(
        logits.map((logit) => [logit]),
        0,
      ),
    ),
  };
}

/** The state and logits of each step, until every input has emitted the stop token or the horizon is reached. */
export function* recurrentSteps(t: Tensors, inputs: readonly number[][]): Generator<Run> {
  const [input, outputs] = [oneHot(inputs), inputs.map((): number[] => [])];
  let hidden = affine(t.encoder!, t.encoder_bias, input, 0);
  for (let step = 0; step < HORIZON && outputs.some((tokens) => tokens.at(-1) !== PAD); step++) {
    const logits = affine(t.out!, t.ob, hidden);
    outputs.forEach((tokens, row) => tokens.at(-1) === PAD || tokens.push(argmax(logits, row)));
    yield { outputs, layers: { input, hidden, logits } };
    hidden = affine(t.r!, t.rb, hidden, 0, MAX_STATE);
  }
}

function reluRecurrent(t: Tensors, inputs: readonly number[][]): Run {
  let last: Run | undefined;
  for (last of recurrentSteps(t, inputs));
  return last!;
}

const FORWARD = {
  boolean_relu: booleanRelu,
  attention_pool: attentionPool,
  dense_shared: denseShared,
  relu_recurrent: reluRecurrent,
};

export const forward = ({ kind, tensors }: Network, inputs: readonly number[][]): Run => FORWARD[kind](tensors, inputs);

export const sameOutput = (a: readonly number[], b: readonly number[]): boolean =>
  a.length === b.length && a.every((value, i) => value === b[i]);

export function circuitShapes(inputs: number, widths: readonly number[], classes: number): Record<string, number[]> {
  const sizes = [inputs, ...widths];
  const hidden = widths.flatMap((width, i) => [
    [`w${i}`, [width, sizes[i]!]],
    [`b${i}`, [width]],
  ]);
  return { ...Object.fromEntries(hidden), out: [classes, sizes.at(-1)!], bias: [classes] };
}

/** In the order in which each network uses them. */
export const SHAPES: Record<Kind, Record<string, number[]>> = {
  boolean_relu: circuitShapes(10, [34, 34, 34, 34], 3),
  attention_pool: {
    e: [5, 12],
    p: [6, 12],
    q: [12, 12],
    k: [12, 12],
    v: [12, 12],
    o: [12, 12],
    w0: [32, 12],
    b0: [32],
    w1: [6, 32],
    b1: [6],
  },
  dense_shared: { w0: [16, 20], b0: [16], w1: [6, 16], b1: [6] },
  relu_recurrent: { encoder: [24, 20], encoder_bias: [24], r: [24, 24], rb: [24], out: [4, 24], ob: [4] },
};
