// Products, norms and decompositions.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { UserError } from '../../common/errors';
import { entryPath } from '../../common/package';
import { formatShape } from '../../common/text';
import { allFinite, type NdArray } from '../../tensor/array';
import { matmul } from '../array-math';
import type { Context } from '../context';
import { deferProduct } from '../deferred';
import type { Data } from '../layout';
import { type LinalgJob, runLinalg } from '../linalg';
import { arithmetic } from '../operators';
import {
  arrayValue,
  asNumber,
  asString,
  is,
  isArrayLike,
  isScalar,
  isString,
  mismatch,
  truthOf,
  tuple,
  type Value,
} from '../values';
import { type Builtin, define, METHOD } from './define';
import { reduce, sumOf } from './reductions';
import { asAxes } from './shapes';

/** Work that would hold the event loop for longer than a blink. */
const WORKER_THRESHOLD = 2e7;

async function decompose(job: LinalgJob, cost: number, { meter }: Context): Promise<NdArray[]> {
  if (!allFinite(job.a.data))
    throw new UserError('The matrix has a value that is not finite. Check for a division by zero.');
  meter.spend('arithmetic', cost);
  meter.reserve(48 * job.a.data.length);
  if (cost < WORKER_THRESHOLD) return runLinalg(job);
  const worker = new Worker(entryPath('linalg'), { workerData: job });
  try {
    return ((await once(worker, 'message', { signal: meter.signal })) as [NdArray[]])[0];
  } finally {
    void worker.terminate();
  }
}

const product = async (context: Context, a: Value, b: Value): Promise<Value> =>
  arrayValue(await matmul(await context.dense(a, 'a'), await context.dense(b, 'b'), context.meter));

export const PRODUCT_FUNCTIONS: Builtin[] = [
  define(
    'dot(a, b)',
    'The same as a @ b, or as a * b with a number.',
    async (context, a, b) => {
      if (!isScalar(a) && !isScalar(b)) return product(context, a, b);
      return arithmetic('*', await context.inMemory(a, 'a'), await context.inMemory(b, 'b'), context);
    },
    METHOD,
  ),
  define('matmul(a, b)', 'The same as a @ b.', product),
  define(
    'outer(u, v)',
    'The matrix of all products u[i] × v[j]. Adding it to a tensor is one low-rank write.',
    async (context, u, v) => {
      const [left, right] = [await context.dense(u, 'u'), await context.dense(v, 'v')];
      if (left.shape.length !== 1 || right.shape.length !== 1)
        throw new UserError(
          `outer got ${formatShape(left.shape)} and ${formatShape(right.shape)}; expected two vectors.`,
        );
      const [column, row] = [
        { ...left, shape: [left.data.length, 1] },
        { ...right, shape: [1, right.data.length] },
      ];
      return deferProduct(column, row) ?? arrayValue(await matmul(column, row, context.meter));
    },
  ),
];

async function asMatrix(context: Context, value: Value, isSquare = false): Promise<NdArray> {
  const a = await context.array(value, 'a');
  if (a.shape.length === 2 && a.data.length > 0 && (!isSquare || a.shape[0] === a.shape[1])) return a;
  throw mismatch('a', value, isSquare ? 'a square matrix' : 'a matrix');
}

const svdCost = ({ shape, data }: NdArray): number => 20 * data.length * Math.min(...shape);

async function solved(context: Context, a: NdArray, b: NdArray | undefined): Promise<Value> {
  const size = a.shape[0]!;
  const [x] = await decompose({ op: 'solve', a, b }, size ** 3 / 2 + 2 * size * (b ?? a).data.length, context);
  if (x) return arrayValue(x);
  throw new UserError(
    'The matrix is singular, so there is no single solution. Add a little of the identity: a + 1e-3 * eye(len(a)).',
  );
}

function svd(isFull: boolean, options?: Pick<Builtin, 'bare'>): Builtin {
  return define(
    `svd(a, full_matrices=${isFull ? 'True' : 'False'}, compute_uv=True)`,
    'The singular value decomposition, largest first: U, S, Vh = svd(a). Without np.linalg. it is the thin one.',
    async (context, matrix, full, withVectors) => {
      const a = await asMatrix(context, matrix);
      const side = truthOf(full) && truthOf(withVectors) ? Math.max(...a.shape) : 0;
      context.meter.reserve(24 * side ** 2);
      const parts = await decompose({ op: 'svd', a, isFull: side > 0 }, svdCost(a) + 4 * side ** 3, context);
      return truthOf(withVectors) ? tuple(parts.map((part) => arrayValue(part))) : arrayValue(parts[1]!);
    },
    options,
  );
}

function vectorNorm(order: number): (line: Data) => number {
  if (order === 2) return (line) => Math.sqrt(sumOf(line, (x) => x * x));
  if (order === 0) return (line) => sumOf(line, (x) => Number(x !== 0));
  if (Number.isFinite(order)) return (line) => sumOf(line, (x) => Math.abs(x) ** order) ** (1 / order);
  const [pick, start] = order > 0 ? [Math.max, 0] : [Math.min, Infinity];
  return (line) => (line as Float64Array).reduce((best, x) => pick(best, Math.abs(x)), start);
}

async function norm(context: Context, x: Value, ord: Value, axis: Value, keepdims: Value): Promise<Value> {
  const array = await context.inMemory(x, 'x');
  const rank = asAxes(axis, array.shape.length).length;
  const order = isString(ord) ? asString(ord, 'ord') : ord === null ? 'fro' : asNumber(ord, 'ord');
  if (order === 'fro' || (rank === 1 && typeof order === 'number'))
    return reduce(context, [array, axis, keepdims], 'float', vectorNorm(order === 'fro' ? 2 : order));
  // With no axis, NumPy's norms of a matrix are not those of its values.
  const isMatrix = array.shape.length === 2 && axis === null && !truthOf(keepdims);
  const size = typeof order === 'number' ? Math.abs(order) : order;
  let parts: Value;
  if (isMatrix && (size === 2 || size === 'nuc')) {
    const a = await asMatrix(context, array);
    parts = arrayValue((await decompose({ op: 'svd', a, isFull: false }, svdCost(a), context))[1]!);
  } else if (isMatrix && (size === 1 || size === Infinity)) {
    parts = await reduce(context, [array, size === 1 ? 0n : 1n, false], 'float', vectorNorm(1));
  } else {
    throw mismatch('ord', ord, 'a number for vectors, or "fro", "nuc", ±1, ±2 or ±inf for one matrix');
  }
  return reduce(context, [parts, null, false], 'float', vectorNorm(order === 'nuc' ? 1 : Number(order) * Infinity));
}

/** Bare, its second parameter reads as the axis that other reductions have there. In NumPy it is the order. */
const bareNorm: Builtin['bare'] = ([x, second]) => {
  const rank = isArrayLike(x) ? x.shape.length : is(x, 'list', 'tuple') && !isScalar(x.items[0]) ? 2 : 1;
  if (typeof second !== 'bigint' || second >= rank || second < -rank) return undefined;
  throw new UserError(`${second} could be the norm's order or its axis. Write axis=${second} or ord=${second}.`);
};

const THIN_SVD = svd(false);

export const LINALG_FUNCTIONS: Builtin[] = [
  define(
    'norm(x, ord=None, axis=None, keepdims=False)',
    'The Euclidean length of all values or along an axis, or the norm of another order.',
    norm,
    { ...METHOD, bare: bareNorm },
  ),
  define('solve(a, b)', 'The x for which a @ x equals b.', async (context, matrix, right) => {
    const [a, b] = [await asMatrix(context, matrix, true), await context.array(right, 'b')];
    if (b.shape[0] === a.shape[0] && b.shape.length <= 2 && b.data.length > 0) return solved(context, a, b);
    throw new UserError(
      `solve got ${formatShape(a.shape)} and ${formatShape(b.shape)}; expected [n, n] and [n] or [n, k].`,
    );
  }),
  define('inv(a)', 'The inverse of a square matrix.', async (context, a) =>
    solved(context, await asMatrix(context, a, true), undefined),
  ),
  define(
    'pinv(a)',
    'The pseudo-inverse, so that pinv(a) @ b is the least-squares solution.',
    async (context, matrix) => {
      const a = await asMatrix(context, matrix);
      return arrayValue((await decompose({ op: 'pinv', a }, svdCost(a), context))[0]!);
    },
  ),
  svd(true, { bare: () => THIN_SVD }),
  define(
    'eigh(a)',
    "A symmetric matrix's eigenvalues, smallest first, and its eigenvectors as columns.",
    async (context, matrix) => {
      const a = await asMatrix(context, matrix, true);
      return tuple((await decompose({ op: 'eigh', a }, svdCost(a), context)).map((part) => arrayValue(part)));
    },
  ),
];
