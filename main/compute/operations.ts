// The values of a graph: what each is computed from, and its shape. All arithmetic is FP32.
import type { TensorInfo } from '../tensor/weights';

/**
 * A named length is known only when the graph runs. The `tokens` of all sequences are packed together. Attention lays
 * them out in `parts`, each with some `queries` and the `keys` that they may see.
 */
export type Dimension = number | 'tokens' | 'rank' | 'parts' | 'queries' | 'keys';

export type Shape = readonly Dimension[];

/** What architectures are made of. Each has a rule in `gradients.ts`. */
export type Operation =
  /** One that isn't fed is a single number, `idle`. */
  | { op: 'input'; name: string; idle?: number }
  /** With `rows`, only those. With `isPristine`, as the checkpoint has them, whatever was written since. */
  | { op: 'weight'; tensor: TensorInfo; rows?: readonly number[]; isPristine?: boolean }
  | { op: 'number'; value: number }
  /** A forward pass can hand out a product under the name `saved`, so that a backward pass need not repeat it. */
  | { op: 'linear'; transposed: boolean; saved?: string }
  | { op: 'norm'; epsilon: number; isCentred: boolean }
  | { op: 'slice'; start: number }
  | { op: 'rotate'; turned: number; isInverse: boolean }
  /** A shared one is another layer's. Its input is there only to be given a gradient. */
  | { op: 'history'; name: 'keys' | 'values'; isShared: boolean }
  | { op: 'cap'; limit: number }
  /** The host computes the results of a call. A graph has one at most, and so has its gradient. */
  | { op: 'call' }
  | { op: 'result'; index: number; saved?: string }
  | { op: 'match'; scale: number }
  | { op: 'add' | 'multiply' | 'silu' | 'gelu' | 'exactGelu' | 'sigmoid' | 'reshape' | 'softmax' | 'mix' };

/** What only gradients need. */
type Derived =
  | { op: 'pad'; start: number }
  | { op: 'sum'; axes: readonly number[]; keepsAxes: boolean }
  | { op: 'subtract' | 'erf' | 'exp' | 'rsqrt' | 'outer' | 'spread' | 'newest' };

export type Value = (Operation | Derived) & { readonly shape: Shape; readonly inputs: readonly Value[] };

const node = (operation: Operation | Derived, shape: Shape, ...inputs: Value[]): Value => ({
  ...operation,
  shape,
  inputs,
});

/** A mistake here is an architecture's, and never a user's. */
function expectFit(fits: boolean, op: string, ...values: Value[]): void {
  if (!fits) throw new Error(`${op} can't take ${values.map(({ shape }) => `[${shape.join(', ')}]`).join(' and ')}.`);
}

export const widthOf = ({ shape }: Value): number => shape.at(-1) as number;

const withWidth = ({ shape }: Value, width: Dimension): Shape => [...shape.slice(0, -1), width];

export const input = (name: string, shape: Shape, idle?: number): Value => node({ op: 'input', name, idle }, shape);

export const weight = (tensor: TensorInfo, some?: { rows: readonly number[]; isPristine: boolean }): Value =>
  node({ op: 'weight', tensor, ...some }, some ? [some.rows.length, ...tensor.shape.slice(1)] : tensor.shape);

/** `b` is repeated to the shape of `a`. */
const elementwise =
  (op: 'add' | 'subtract' | 'multiply') =>
  (a: Value, given: Value | number): Value => {
    const b = typeof given === 'number' ? node({ op: 'number', value: given }, []) : given;
    const fits = b.shape.every((length, axis) => length === 1 || length === a.shape.at(axis - b.shape.length));
    expectFit(fits && b.shape.length <= a.shape.length, op, a, b);
    return node({ op }, a.shape, a, b);
  };

export const [add, subtract, multiply] = [elementwise('add'), elementwise('subtract'), elementwise('multiply')];

export const silu = (x: Value): Value => node({ op: 'silu' }, x.shape, x);

/** With the tanh approximation. */
export const gelu = (x: Value): Value => node({ op: 'gelu' }, x.shape, x);

export const exactGelu = (x: Value): Value => node({ op: 'exactGelu' }, x.shape, x);

/** limit × tanh(x / limit). Without a limit, `x` itself. */
export const cap = (x: Value, limit?: number): Value => (limit ? node({ op: 'cap', limit }, x.shape, x) : x);

export const erf = (x: Value): Value => node({ op: 'erf' }, x.shape, x);

export const exp = (x: Value): Value => node({ op: 'exp' }, x.shape, x);

export const ones = (width: number): Value => node({ op: 'number', value: 1 }, [width]);

/** What the host makes of the operands. A backward pass is fed it under the name `saved`. */
export const onHost = (shape: Shape, saved: string, ...operands: Value[]): Value =>
  node({ op: 'result', index: 0, saved }, shape, node({ op: 'call' }, shape, ...operands));

/** The gradient of each operand of a call, which the host makes of that of its result and the operands. */
export function backOnHost(dy: Value, operands: readonly Value[]): Value[] {
  const call = node({ op: 'call' }, [], dy, ...operands);
  return operands.map(({ shape }, index) => node({ op: 'result', index }, shape, call));
}

export const sigmoid = (x: Value): Value => node({ op: 'sigmoid' }, x.shape, x);

export const rsqrt = (x: Value): Value => node({ op: 'rsqrt' }, x.shape, x);

/** [tokens, in] → [tokens, out], by a matrix of [out, in], or of [in, out] if it is `transposed`. */
export function linear(x: Value, matrix: Value, transposed = false, saved?: string): Value {
  const [out, width] = transposed ? matrix.shape.toReversed() : matrix.shape;
  expectFit(x.shape.length === 2 && matrix.shape.length === 2 && x.shape[1] === width, 'linear', x, matrix);
  return node({ op: 'linear', transposed, saved }, ['tokens', out!], x, matrix);
}

/** [tokens, m] and [tokens, n] → [m, n], summed over the tokens. */
export const outer = (a: Value, b: Value): Value => node({ op: 'outer' }, [a.shape[1]!, b.shape[1]!], a, b);

/** Over the last dimension. With a bias it is LayerNorm, which takes the mean out first, and without one RMSNorm. */
export function norm(x: Value, epsilon: number, gain: Value, bias?: Value): Value {
  expectFit(widthOf(gain) === widthOf(x), 'norm', x, gain);
  return node({ op: 'norm', epsilon, isCentred: bias !== undefined }, x.shape, x, gain, ...(bias ? [bias] : []));
}

/** Gives each token's numbers another shape. */
export function reshape(x: Value, ...shape: number[]): Value {
  const count = (lengths: Shape): number => lengths.reduce<number>((size, length) => size * Number(length), 1);
  expectFit(count(x.shape.slice(1)) === count(shape), `reshape to [${shape.join(', ')}]`, x);
  return node({ op: 'reshape' }, ['tokens', ...shape], x);
}

/** [tokens, heads × headDim] → [tokens, heads, headDim] */
export const splitHeads = (x: Value, headDim: number): Value => reshape(x, widthOf(x) / headDim, headDim);

/** `x[..., start:start + width]` */
export function slice(x: Value, start: number, width: number): Value {
  expectFit(start + width <= widthOf(x), `slice to ${start + width}`, x);
  return node({ op: 'slice', start }, withWidth(x, width), x);
}

/** Zeros of this width, with `x` in them from `start` on. */
export const pad = (x: Value, start: number, width: number): Value =>
  node({ op: 'pad', start }, withWidth(x, width), x);

/** The last dimension becomes 1. */
export const sumAcross = (x: Value): Value => node({ op: 'sum', axes: [-1], keepsAxes: true }, withWidth(x, 1), x);

/** Sums the first dimensions away, until so many are left. */
export function sumDown(x: Value, left: number): Value {
  const axes = [...x.shape.keys()].slice(0, x.shape.length - left);
  return axes.length === 0 ? x : node({ op: 'sum', axes, keepsAxes: false }, x.shape.slice(axes.length), x);
}

/** RoPE: turns so many first rows of each head of [tokens, heads, headDim] by its token's position. */
export const rotate = (x: Value, turned: number, isInverse = false): Value =>
  turned > 0 ? node({ op: 'rotate', turned, isInverse }, x.shape, x) : x;

/** Puts the tokens' keys or values [tokens, kvHeads, headDim] after the cached ones of their sequences. */
export const history = (x: Value, name: 'keys' | 'values', isShared = false): Value =>
  node({ op: 'history', name, isShared }, ['parts', x.shape[1]!, 'keys', x.shape[2]!], x);

/** Takes the tokens' own rows back out of something in the shape of a history. */
export const newest = (x: Value): Value => node({ op: 'newest' }, ['tokens', x.shape[1]!, x.shape[3]!], x);

/** The dot product of each head of `x` [tokens, heads, headDim] with each row of its history. */
export function match(x: Value, past: Value, scale: number): Value {
  expectFit(x.shape.length === 3 && widthOf(x) === widthOf(past), 'match', x, past);
  return node({ op: 'match', scale }, ['parts', past.shape[1]!, 'queries', 'keys'], x, past);
}

/** Over the keys that each query may see. */
export const softmax = (scores: Value): Value => node({ op: 'softmax' }, scores.shape, scores);

/** For each query, the rows of its history summed by these weights: [tokens, heads, headDim]. */
export const mix = (weights: Value, past: Value, heads: number): Value =>
  node({ op: 'mix' }, ['tokens', heads, widthOf(past)], weights, past);

/** For each key, the heads of `x` summed by these weights, in the shape of a history. */
export const spread = (weights: Value, x: Value): Value =>
  node({ op: 'spread' }, ['parts', weights.shape[1]!, 'keys', widthOf(x)], weights, x);
