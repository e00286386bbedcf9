import { EigenvalueDecomposition, Matrix } from 'ml-matrix';
import { Random } from '../common/random';
import { addScaled } from './low-rank';
import { dot, normOf } from './summary';

const MAX_STEPS = 24;
/** The search ends when a step raises the estimate by less than this share. */
const TOLERANCE = 1e-3;

/** The sum of a matrix's squared singular values over the largest of them, which Lanczos's method finds. */
export async function stableRank(rows: readonly Float32Array[], breathe: () => Promise<void>): Promise<number> {
  // Scaling keeps the products within FP32, whatever the matrix's size.
  const norm = Math.sqrt(rows.reduce((sum, row) => sum + dot(row, row), 0));
  const [random, basis, tridiagonal] = [
    new Random('stable rank'),
    [] as Float32Array[],
    Matrix.zeros(MAX_STEPS, MAX_STEPS),
  ];
  let next = Float32Array.from(rows[0]!, () => random.normal());
  let top = 0;
  for (let step = 0; step < MAX_STEPS; step++) {
    const length = normOf(next);
    if (length < 1e-5 * top) break;
    const direction = next.map((value) => value / length);
    basis.push(direction);
    next = new Float32Array(direction.length);
    for (const row of rows) addScaled(next, row, dot(row, direction) / norm ** 2);
    tridiagonal.set(step, step, dot(next, direction));
    if (step > 0) tridiagonal.set(step, step - 1, length).set(step - 1, step, length);
    for (const other of basis) addScaled(next, other, -dot(next, other));
    const before = top;
    top = Math.max(...new EigenvalueDecomposition(tridiagonal.subMatrix(0, step, 0, step)).realEigenvalues);
    if (top - before < TOLERANCE * top) break;
    await breathe();
  }
  return Math.max(1, 1 / top);
}
