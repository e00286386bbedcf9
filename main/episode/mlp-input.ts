// No tool shows what an MLP reads. But while the MLP is silent, the layer's output is the residual that its norm is given.
import { UserError } from '../common/errors';
import { biasName, hasPart, neuronTensors, partOf } from '../model/architectures/parts';
import type { Architecture, CaptureKind } from '../model/architectures/types';
import { added } from '../patch/expression';
import type { Write } from '../patch/operation';
import type { Probe, ScriptTarget } from '../script/target';
import { concatenate, type NdArray, rowOf } from '../tensor/array';
import { normOf } from '../tensor/summary';
import { callsFor, planInspections } from './inspections';

interface Tools extends Pick<ScriptTarget, 'model' | 'read'> {
  send(write: Write): Promise<void>;
  captureKinds(probes: readonly Probe[], layer: number, kinds: readonly CaptureKind[]): Promise<NdArray[][]>;
  readonly callsLeft: number;
}

/** The norms whose gains must be 0 for nothing to be added after attention. The first is the MLP's. */
function silencers(architecture: Architecture, layer: number): string[] {
  const own = partOf(
    architecture,
    layer,
    hasPart(architecture, layer, 'mlp.norm') ? 'mlp.norm' : 'mlp.out_norm',
  ).tensor;
  const last = `${architecture.layerPrefix(layer)}post_per_layer_input_norm.weight`;
  return architecture.layerEmbeddings ? [own, last] : [own];
}

/** The weights are left as they were. */
export async function mlpInput(target: Tools, probes: readonly Probe[], layer: number): Promise<NdArray[]> {
  const { architecture, tensors } = target.model.checkpoint;
  const { gainOffset = 0, dimensions, isParallel } = architecture;
  const [norms, { reads, writes }] = [silencers(architecture, layer), neuronTensors(architecture, layer)];
  const names = [...norms, ...[...norms, ...reads.map(({ tensor }) => tensor), writes].map(biasName)];
  const saved = new Map<string, NdArray>();
  for (const tensor of tensors.filter(({ name }) => names.includes(name)))
    saved.set(tensor.name, { shape: tensor.shape, data: await target.read(tensor, undefined) });
  // Where the MLP reads the layer's input, attention's part must be taken off too.
  const kinds = isParallel ? (['residual', 'attention'] as const) : (['residual'] as const);
  const calls = 2 * saved.size + kinds.length * callsFor(planInspections(probes), dimensions.hidden);
  if (calls > target.callsLeft)
    throw new UserError(`This capture takes ${calls} tool calls, which is more than are left. Capture fewer texts.`);

  const [weights, bias] = [saved.get(norms[0]!)!.data, saved.get(biasName(norms[0]!))?.data];
  const normed = (residual: Float32Array): Float32Array => {
    if (!hasPart(architecture, layer, 'mlp.norm')) return residual;
    // A norm with a bias is a LayerNorm, which takes away the mean.
    const mean = bias ? residual.reduce((sum, value) => sum + value) / residual.length : 0;
    const row = residual.map((value) => value - mean);
    const scale = Math.sqrt(row.length) / (normOf(row) || 1);
    return row.map((value, j) => value * scale * (weights[j]! + gainOffset) + (bias?.[j] ?? 0));
  };
  const silenced: string[] = [];
  try {
    for (const tensor of saved.keys()) {
      await target.send({ tensor, operation: 'fill', value: norms.includes(tensor) ? 0 - gainOffset : 0 });
      silenced.push(tensor);
    }
    const [outputs, attentions] = await target.captureKinds(probes, layer, kinds);
    return outputs!.map(({ shape, data }, n) => {
      const read = { shape, data: attentions ? added(data, attentions[n]!.data, -1) : data };
      return { shape, data: concatenate(Array.from({ length: shape[0]! }, (_, i) => normed(rowOf(read, i)))) };
    });
  } finally {
    for (const tensor of silenced)
      await target.send({ tensor, operation: 'replace', value: { values: saved.get(tensor)! } });
  }
}
