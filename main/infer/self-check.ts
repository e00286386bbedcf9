import { sha256 } from '../common/hash';
import { type Execution, ON_CPU } from '../compute/execution';
import { OnnxGraph } from '../compute/onnx';
import { OnnxSession } from '../compute/runtime';
import type { Checkpoint } from '../model/checkpoint';
import { bytesOf } from '../tensor/dtype';
import { Batch, type Sequence } from './batch';
import { Model } from './model';

const TOKENS = 192;

/** Throws unless the runtime loads and gets a small product right. */
export async function selfCheck(execution: Execution = ON_CPU): Promise<void> {
  const g = new OnnxGraph();
  const matrix = g.constant('F32', [2, 2], bytesOf(Float32Array.of(1, 2, 3, 4)));
  g.output('y', g.op('Gemm', [g.input('x', 'F32', [1, 2]), matrix], { transB: 1 }));
  const session = await OnnxSession.create(g, execution);
  const { y } = await session.run({ x: { shape: [1, 2], data: Float32Array.of(5, 6) } }, ['y']);
  await session.release();
  if (y.join() !== '17,39') throw new Error(`The runtime computed [${y.join(', ')}]; expected [17, 39].`);
}

/** The first layer's output for a prompt and then one more token, which reads the cache. It runs twice, and the second is timed. */
async function firstLayer(
  checkpoint: Checkpoint,
  execution: Execution,
): Promise<{ output: Float32Array; milliseconds: number }> {
  const model = new Model(checkpoint, execution);
  const { vocab, context } = model.base.dimensions;
  const run = () =>
    model.base.resources.withCache(async (cache) => {
      const started = performance.now();
      const tokens = Array.from({ length: Math.min(TOKENS, context - 1) }, (_, i) => (i * 7919) % vocab);
      const batch = new Batch<Sequence>([{ tokens, ownFrom: 0 }], cache);
      const step = () => model.base.forward(batch.next()!, cache, () => undefined, { lastLayer: 0 });
      const read = await step();
      tokens.push(1);
      return { output: Float32Array.from([...read, ...(await step())]), milliseconds: performance.now() - started };
    });
  try {
    await run();
    return await run();
  } finally {
    await model.close();
  }
}

/** How a device's run of this model compares with the CPU's: the relative error, the ratio of their times, and a hash of its bits. */
export async function compareWithCpu(
  checkpoint: Checkpoint,
  execution: Execution,
): Promise<{ error: number; slowdown: number; fingerprint: string }> {
  const [theirs, ours] = [await firstLayer(checkpoint, execution), await firstLayer(checkpoint, ON_CPU)];
  let [gap, size] = [0, 0];
  ours.output.forEach((value, i) => {
    gap += (theirs.output[i]! - value) ** 2;
    size += value ** 2;
  });
  return {
    error: Math.sqrt(gap / (size || 1)),
    slowdown: theirs.milliseconds / ours.milliseconds,
    fingerprint: sha256(bytesOf(theirs.output)).slice(0, 12),
  };
}
