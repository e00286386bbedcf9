// Directions, projections and decompositions.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { UserError } from '../../../common/errors';
import { entryPath } from '../../../common/package';
import { formatShape } from '../../../common/text';
import { allFinite, asMatrix, type NdArray, rowOf } from '../../../tensor/array';
import { dot, normOf } from '../../../tensor/summary';
import { alongAxis, matmul } from '../array-math';
import type { Context } from '../context';
import { type LinalgJob, runLinalg } from '../linalg';
import { deferProduct } from '../operators';
import { arrayValue, asInteger, tuple, wrapIndex } from '../values';
import { type Builtin, define } from './define';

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

function unitOf(line: Float32Array): Float32Array {
  const length = normOf(line);
  if (length === 0) throw new UserError('The vector is all zeros, so it has no direction.');
  return line.map((value) => value / length);
}

function withoutComponents(line: Float32Array, basis: readonly Float32Array[]): Float32Array {
  const rest = line.slice();
  for (const direction of basis) {
    const amount = dot(rest, direction);
    for (let i = 0; i < rest.length; i++) rest[i]! -= amount * direction[i]!;
  }
  return rest;
}

/** Gram-Schmidt, done twice for accuracy. Directions that add nothing new are dropped. */
function orthonormalBasis(directions: NdArray): Float32Array[] {
  const basis: Float32Array[] = [];
  for (let row = 0; row < asMatrix(directions.shape).rows; row++) {
    const rest = withoutComponents(withoutComponents(unitOf(rowOf(directions, row)), basis), basis);
    if (normOf(rest) > 1e-5) basis.push(unitOf(rest));
  }
  return basis;
}

export const ALGEBRA_FUNCTIONS: Builtin[] = [
  define('unit(x, axis=-1)', 'A vector, or each row, scaled to length 1.', async (context, x, axis) => {
    const [array, at] = [await context.array(x, 'x'), asInteger(axis, 'axis')];
    return arrayValue(alongAxis(array, at, array.shape.at(at) ?? 0, unitOf, context.meter));
  }),
  define('dot(a, b)', 'The same as a @ b.', async (context, a, b) =>
    arrayValue(await matmul(await context.array(a, 'a'), await context.array(b, 'b'), context.meter)),
  ),
  define(
    'cosine(a, b)',
    'The cosine between a vector, or each row of a matrix, and the vector b.',
    async (context, a, b) => {
      const [rows, vector] = [await context.array(a, 'a'), await context.array(b, 'b')];
      if (vector.shape.length !== 1 || rows.shape.at(-1) !== vector.shape[0]) {
        throw new UserError(
          `cosine got ${formatShape(rows.shape)} and ${formatShape(vector.shape)}; expected b to be a vector as long as a's rows.`,
        );
      }
      const direction = unitOf(vector.data);
      const { data } = alongAxis(rows, -1, 1, (line) => [dot(line, direction) / (normOf(line) || 1)], context.meter);
      return arrayValue({ shape: rows.shape.slice(0, -1), data });
    },
  ),
  define(
    'outer(u, v)',
    'The matrix of all products u[i] × v[j]. Adding it to a tensor is one low-rank write.',
    async (context, u, v) => {
      const [left, right] = [await context.array(u, 'u'), await context.array(v, 'v')];
      if (left.shape.length !== 1 || right.shape.length !== 1)
        throw new UserError(
          `outer got ${formatShape(left.shape)} and ${formatShape(right.shape)}; expected two vectors.`,
        );
      return deferProduct({ ...left, shape: [left.data.length, 1] }, { ...right, shape: [1, right.data.length] });
    },
  ),
  define(
    'project_out(x, directions, axis=None)',
    'x without its components along one direction or several. The axis is the last one of their length, unless named.',
    async (context, x, directions, axis) => {
      const [array, away] = [await context.array(x, 'x'), await context.array(directions, 'directions')];
      const { rows, width } = asMatrix(away.shape);
      const at =
        axis === null ? array.shape.lastIndexOf(width) : wrapIndex(asInteger(axis, 'axis'), array.shape.length, 'axis');
      if (array.shape[at] !== width || ![1, 2].includes(away.shape.length)) {
        throw new UserError(
          `project_out got ${formatShape(array.shape)} and directions ${formatShape(away.shape)}; expected vectors as long as the axis of x.`,
        );
      }
      if (axis === null && array.shape.indexOf(width) !== at) {
        context.warn(
          'Both axes fit the direction, so it is removed from the rows (axis=1). For a matrix that writes to the residual, pass axis=0.',
        );
      }
      context.meter.spend('arithmetic', 4 * rows * (array.data.length + away.data.length));
      const basis = orthonormalBasis(away);
      return arrayValue(alongAxis(array, at, width, (line) => withoutComponents(line, basis), context.meter));
    },
  ),
  define('solve(a, b)', 'The x for which a @ x equals b.', async (context, matrix, right) => {
    const [a, b] = [await context.array(matrix, 'a'), await context.array(right, 'b')];
    const size = a.shape[0] ?? 0;
    if (
      a.shape.length !== 2 ||
      a.shape[1] !== size ||
      b.shape[0] !== size ||
      b.shape.length > 2 ||
      b.data.length === 0
    ) {
      throw new UserError(
        `solve got ${formatShape(a.shape)} and ${formatShape(b.shape)}; expected [n, n] and [n] or [n, k].`,
      );
    }
    const [x] = await decompose({ op: 'solve', a, b }, size ** 3 / 2 + 2 * size * b.data.length, context);
    if (!x)
      throw new UserError(
        'The matrix is singular, so there is no single solution. Add a little of the identity: a + 1e-3 * eye(len(a)).',
      );
    return arrayValue(x);
  }),
  define(
    'svd(a)',
    'The thin singular value decomposition, largest first: U, S, Vh = svd(a).',
    async (context, matrix) => {
      const a = await context.array(matrix, 'a');
      if (a.shape.length !== 2 || a.data.length === 0)
        throw new UserError(`svd got ${formatShape(a.shape)}; expected a matrix.`);
      return tuple(
        (await decompose({ op: 'svd', a }, 20 * a.data.length * Math.min(...a.shape), context)).map((part) =>
          arrayValue(part),
        ),
      );
    },
  ),
];
