// Products and factors of matrices with thousands of rows. They run on ONNX Runtime, since JavaScript is too slow at that size.
import { type NdArray, type Region, regionShape, sliceArray, zeros } from '../tensor/array';
import { OnnxGraph } from './onnx';
import { OnnxSession } from './runtime';
import type { Pause } from './unit';

/** A matrix of up to so many rows is factored without being split. */
const SMALL = 96;

type Transposed = 'neither' | 'left' | 'right';

const sessions = new Map<Transposed, Promise<OnnxSession>>();

function sessionFor(transposed: Transposed): Promise<OnnxSession> {
  const graph = new OnnxGraph();
  const inputs = ['a', 'b'].map((name) => graph.input(name, 'F32', [`${name} rows`, `${name} columns`]));
  const flags = { transA: Number(transposed === 'left'), transB: Number(transposed === 'right') };
  graph.output('y', graph.op('Gemm', inputs, flags));
  return OnnxSession.create(graph);
}

/** a · b, where one of them may be transposed first. */
export async function product(a: NdArray, b: NdArray, transposed: Transposed = 'neither'): Promise<NdArray> {
  if (!sessions.has(transposed)) sessions.set(transposed, sessionFor(transposed));
  const { y } = await (await sessions.get(transposed)!).run({ a, b }, ['y']);
  return { shape: [a.shape[Number(transposed === 'left')]!, b.shape[Number(transposed !== 'right')]!], data: y };
}

function smallWhitener({ shape, data }: NdArray): NdArray {
  const n = shape[0]!;
  const [lower, inverse] = [new Float64Array(n * n), new Float64Array(n * n)];
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      let rest = data[i * n + j]!;
      for (let k = 0; k < j; k++) rest -= lower[i * n + k]! * lower[j * n + k]!;
      lower[i * n + j] = i === j ? Math.sqrt(rest) : rest / lower[j * n + j]!;
    }
    for (let j = 0; j <= i; j++) {
      let rest = Number(i === j);
      for (let k = j; k < i; k++) rest -= lower[i * n + k]! * inverse[k * n + j]!;
      inverse[i * n + j] = rest / lower[i * n + i]!;
    }
  }
  return { shape, data: Float32Array.from(inverse) };
}

/** For a symmetric, positive definite A, the inverse W of its Cholesky factor. So W A Wᵀ = I, and A⁻¹ = Wᵀ W. */
export async function whitenerOf(a: NdArray, pause: Pause): Promise<NdArray> {
  const n = a.shape[0]!;
  if (n <= SMALL) return smallWhitener(a);
  const [first, second] = [[0, n >> 1] as const, [n >> 1, n] as const];
  const part = (...region: Region): NdArray => ({ shape: regionShape(region), data: sliceArray(a, region) });
  const top = await whitenerOf(part(first, first), pause);
  await pause();
  const across = await product(part(second, first), top, 'right');
  const [rest, explained] = [part(second, second), await product(across, across, 'right')];
  for (let i = 0; i < rest.data.length; i++) rest.data[i]! -= explained.data[i]!;
  const bottom = await whitenerOf(rest, pause);
  await pause();
  const corner = await product(bottom, await product(across, top));
  for (let i = 0; i < corner.data.length; i++) corner.data[i]! *= -1;

  const whole = zeros([n, n]);
  const put = ({ shape: [rows, width], data }: NdArray, row: number, column: number): void => {
    for (let i = 0; i < rows!; i++) whole.data.set(data.subarray(i * width!, (i + 1) * width!), (row + i) * n + column);
  };
  put(top, 0, 0);
  put(corner, second[0], 0);
  put(bottom, second[0], second[0]);
  return whole;
}

/** (A + ridge × I)⁻¹ b, for a symmetric A with no negative eigenvalue. */
export async function solveWithRidge(a: NdArray, ridge: number, b: NdArray, pause: Pause): Promise<NdArray> {
  const [n, data] = [a.shape[0]!, a.data.slice()];
  for (let i = 0; i < n; i++) data[i * n + i]! += ridge;
  const whitener = await whitenerOf({ shape: a.shape, data }, pause);
  return product(whitener, await product(whitener, b), 'left');
}
