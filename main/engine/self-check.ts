import { bytesOf } from '../tensor/dtype';
import { OnnxGraph } from './onnx';
import { Session } from './runtime';

/** Throws unless the runtime loads and gets a small product right. */
export async function selfCheck(): Promise<void> {
  const g = new OnnxGraph();
  const matrix = g.constant('F32', [2, 2], bytesOf(Float32Array.of(1, 2, 3, 4)));
  g.output('y', g.op('Gemm', [g.input('x', 'F32', [1, 2]), matrix], { transB: 1 }));
  const session = await Session.create(g);
  const { y } = await session.run({ x: { shape: [1, 2], data: Float32Array.of(5, 6) } }, ['y']);
  await session.release();
  if (y.join() !== '17,39') throw new Error(`The runtime computed [${y.join(', ')}]; expected [17, 39].`);
}
