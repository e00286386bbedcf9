import { LuDecomposition, Matrix, SingularValueDecomposition } from 'ml-matrix';
import type { NdArray } from '../../tensor/array';

export type LinalgJob = { op: 'solve'; a: NdArray; b: NdArray } | { op: 'svd'; a: NdArray };

const toMatrix = ({ shape, data }: NdArray): Matrix => Matrix.from1DArray(shape[0]!, shape[1] ?? 1, data);

const toArray = (matrix: Matrix): NdArray => ({
  shape: [matrix.rows, matrix.columns],
  data: Float32Array.from(matrix.to1DArray()),
});

/** In double precision. `solve` gives [x], or nothing for a singular matrix; `svd` gives the thin [U, S, Vh]. */
export function runLinalg(job: LinalgJob): NdArray[] {
  if (job.op === 'solve') {
    const lu = new LuDecomposition(toMatrix(job.a));
    return lu.isSingular() ? [] : [{ ...toArray(lu.solve(toMatrix(job.b))), shape: job.b.shape }];
  }
  const svd = new SingularValueDecomposition(toMatrix(job.a), { autoTranspose: true });
  const rank = Math.min(...job.a.shape);
  const thin = (matrix: Matrix): Matrix => matrix.subMatrix(0, matrix.rows - 1, 0, rank - 1);
  return [
    toArray(thin(svd.leftSingularVectors)),
    { shape: [rank], data: Float32Array.from(svd.diagonal.slice(0, rank)) },
    toArray(thin(svd.rightSingularVectors).transpose()),
  ];
}
