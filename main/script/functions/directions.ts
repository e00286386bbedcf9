// Array functions that editing needs and NumPy lacks.
import { UserError } from '../../common/errors';
import { Random } from '../../common/random';
import { formatShape } from '../../common/text';
import { asMatrix, type NdArray, rowOf, sizeOf } from '../../tensor/array';
import { dot, normOf, softmax, topIndices } from '../../tensor/summary';
import { alongAxis, filled } from '../array-math';
import type { Context } from '../context';
import type { Data } from '../layout';
import { COST } from '../meter';
import { arrayValue, asInteger, mismatch, truthOf, tuple, wrapIndex } from '../values';
import { asShape } from './arrays';
import { type Builtin, define, METHOD } from './define';
import { elementwise } from './elementwise';

/** Where each running script's calls of `randn` without a seed have got to. */
const noise = new WeakMap<Context, Random>();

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

export const DIRECTION_FUNCTIONS: Builtin[] = [
  define('unit(x, axis=-1)', 'A vector, or each row, scaled to length 1.', async (context, x, axis) => {
    const [array, at] = [await context.array(x, 'x'), asInteger(axis, 'axis')];
    return arrayValue(alongAxis(array, at, {}, unitOf, context.meter));
  }),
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
      const { data } = alongAxis(
        rows,
        -1,
        { length: 1 },
        (line) => [dot(line, direction) / (normOf(line) || 1)],
        context.meter,
      );
      return arrayValue({ shape: rows.shape.slice(0, -1), data });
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
      return arrayValue(alongAxis(array, at, {}, (line) => withoutComponents(line, basis), context.meter));
    },
  ),
  define(
    'topk(x, k, largest=True)',
    'The k largest values along the last axis, and their indices: values, indices = topk(x, 5).',
    async (context, x, count, largest) => {
      const [array, length] = [await context.dense(x, 'x'), asInteger(count, 'k')];
      if (length < 1 || length > (array.shape.at(-1) ?? 0))
        throw mismatch('k', count, `1 to ${array.shape.at(-1) ?? 0}`);
      const top = (line: Data): number[] =>
        topIndices((truthOf(largest) ? line : line.map((value) => -value)) as Float32Array, length);
      const values = (line: Data): number[] => top(line).map((i) => line[i]!);
      return tuple([
        arrayValue(alongAxis(array, -1, { length, dtype: array.dtype }, values, context.meter)),
        arrayValue(alongAxis(array, -1, { length, dtype: 'int' }, top, context.meter)),
      ]);
    },
    METHOD,
  ),
  define('softmax(x, axis=-1)', 'Logits to probabilities.', async (context, x, axis) =>
    arrayValue(alongAxis(await context.array(x, 'x'), asInteger(axis, 'axis'), {}, softmax, context.meter)),
  ),
  elementwise('silu', "x × sigmoid(x), the MLP's activation.", (x) => x / (1 + Math.exp(-x)), 'float'),
  define(
    'randn(*shape, seed=None)',
    'Standard normal values, the same in every run. Calls differ from one another unless they name the same seed.',
    (context, lengths, seed) => {
      const random = (seed === null && noise.get(context)) || new Random(`randn ${asInteger(seed ?? 0n, 'seed')}`);
      if (seed === null) noise.set(context, random);
      const shape = asShape(lengths);
      context.meter.spend('arithmetic', COST.item * sizeOf(shape));
      return arrayValue(filled('float', shape, () => random.normal(), context.meter));
    },
  ),
];
