import {
  EigenvalueDecomposition,
  LuDecomposition,
  Matrix,
  QrDecomposition,
  SingularValueDecomposition,
} from 'ml-matrix';
import type { NdArray } from '../tensor/array';

export type LinalgJob = { a: NdArray } & (
  { op: 'solve'; b: NdArray | undefined } | { op: 'svd'; isFull: boolean } | { op: 'pinv' | 'eigh' }
);

/** NumPy's default: singular values under this share of the largest count as 0. */
const PINV_CUTOFF = 1e-15;

const toMatrix = ({ shape, data }: NdArray): Matrix => Matrix.from1DArray(shape[0]!, shape[1] ?? 1, data);

const toArray = (matrix: Matrix): NdArray => ({
  shape: [matrix.rows, matrix.columns],
  data: Float32Array.from(matrix.to1DArray()),
});

const toVector = (values: number[]): NdArray => ({ shape: [values.length], data: Float32Array.from(values) });

/** Orthonormal columns, followed by those that make them a basis. */
function completed(columns: Matrix): Matrix {
  const padded = Matrix.zeros(columns.rows, columns.rows).setSubMatrix(columns, 0, 0);
  return new QrDecomposition(padded).orthogonalMatrix.setSubMatrix(columns, 0, 0);
}

/**
 * In double precision. `solve` gives [x], the inverse where there is no b, or nothing for a singular matrix. The others
 * give what NumPy's functions of their names do.
 */
export function runLinalg(job: LinalgJob): NdArray[] {
  const a = toMatrix(job.a);
  if (job.op === 'solve') {
    const lu = new LuDecomposition(a);
    if (lu.isSingular()) return [];
    return [{ ...toArray(lu.solve(job.b ? toMatrix(job.b) : Matrix.eye(a.rows))), shape: (job.b ?? job.a).shape }];
  }
  if (job.op === 'eigh') {
    // NumPy reads only the lower triangle.
    for (let i = 0; i < a.rows; i++) for (let j = 0; j < i; j++) a.set(j, i, a.get(i, j));
    const { realEigenvalues, eigenvectorMatrix } = new EigenvalueDecomposition(a, { assumeSymmetric: true });
    return [toVector(realEigenvalues), toArray(eigenvectorMatrix)];
  }
  const svd = new SingularValueDecomposition(a, { autoTranspose: true });
  const values = svd.diagonal.slice(0, Math.min(a.rows, a.columns));
  const thin = (matrix: Matrix): Matrix => matrix.subMatrix(0, matrix.rows - 1, 0, values.length - 1);
  const [u, v] = [thin(svd.leftSingularVectors), thin(svd.rightSingularVectors)];
  if (job.op === 'svd') {
    const [left, right] = job.isFull ? [completed(u), completed(v)] : [u, v];
    return [toArray(left), toVector(values), toArray(right.transpose())];
  }
  const inverses = values.map((value) => (value > PINV_CUTOFF * values[0]! ? 1 / value : 0));
  return [toArray(v.mulRowVector(inverses).mmul(u.transpose()))];
}
