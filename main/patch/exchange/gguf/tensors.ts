// The tensors of a GGUF file, and how each is made from one of the checkpoint's.
import { biasName } from '../../../model/architectures/parts';
import type { Architecture, LayerSizes } from '../../../model/architectures/types';
import type { Checkpoint } from '../../../model/checkpoint';
import { asMatrix } from '../../../tensor/array';
import { decode } from '../../../tensor/dtype';
import { runsOf, type TensorInfo, type WeightSource } from '../../../tensor/weights';
import type { Listed } from './header';
import type { Layout } from './layouts';
import type { Quant } from './quants';
import { unwritable } from './refusal';
import { Q8_BLOCK, type Storage } from './storage';

export interface Converted extends Listed {
  source: TensorInfo;
  isTransposed: boolean;
  /** For each of its outputs, which of the source's it is. */
  order?: (output: number) => number;
  /** Each value is (the source's + offset) × scale. */
  offset: number;
  scale: number;
}

function orderOf({ rows }: Layout, module: string, { heads, headDim }: LayerSizes): Converted['order'] {
  if (rows === 'pairs' && /^attn_[qk]$/.test(module))
    return (row) => row - (row % headDim) + ((row % headDim) >> 1) + (row % 2) * (headDim / 2);
  if (rows !== 'thirds' || module !== 'attn_qkv') return undefined;
  return (row) => {
    const [third, head] = [Math.floor(row / (heads * headDim)), Math.floor(row / headDim) % heads];
    return (3 * head + third) * headDim + (row % headDim);
  };
}

/** llama.cpp's name for the module that one of our tensors belongs to. */
function placeOf(name: string, architecture: Architecture, layout: Layout): { module: string; layer?: number } {
  const { embedding, positions, output, finalGain, layerPrefix, dimensions } = architecture;
  if (name === embedding) return { module: 'token_embd' };
  if (name === positions) return { module: 'position_embd' };
  if (name === output) return { module: 'output' };
  if (name === finalGain || name === biasName(finalGain)) return { module: 'output_norm' };
  const layer = dimensions.byLayer.findIndex((_, i) => name.startsWith(layerPrefix(i)));
  return { layer, module: layout.modules[name.slice(layerPrefix(layer).length, name.lastIndexOf('.'))]! };
}

/** llama.cpp adds and multiplies by vectors and positions only in F32. */
function storageOf(module: string, shape: readonly number[], quant: Quant): Storage {
  if (shape.length === 1 || module === 'position_embd') return 'F32';
  if (quant === 'q8_0' && shape[1]! % Q8_BLOCK === 0) return 'Q8_0';
  return quant === 'bf16' ? 'BF16' : 'F16';
}

export function tensorsOf({ architecture, tensors }: Checkpoint, layout: Layout, quant: Quant): Converted[] {
  const { shapes, embedding, output, gainOffset = 0, scoreScale, dimensions } = architecture;
  const byName = new Map(tensors.flatMap((tensor) => tensor.aliases.map((name) => [name, tensor] as const)));
  // Not the config's word: a checkpoint whose two copies differ is untied.
  const isTied = byName.get(output) === byName.get(embedding);
  const theirs = `llama.cpp's ${layout.name}`;
  if (!isTied && layout.output === 'tied')
    throw unwritable('an output matrix of its own', `${theirs} reads the embedding`);
  const names = [...shapes.keys()].filter((name) => name !== output || !isTied || layout.output === 'required');
  return names.map((name) => {
    const [source, { module, layer }] = [byName.get(name)!, placeOf(name, architecture, layout)];
    const isBias = name.endsWith('.bias');
    if (isBias && !layout.biases?.test(module)) throw unwritable(`the bias ${name}`, `${theirs} has no place for it`);
    if (!isBias && layer !== undefined && layout.needsBiases && !shapes.has(biasName(name)))
      throw unwritable(`no ${biasName(name)}`, `${theirs} needs one`);
    const isTransposed = Boolean(architecture.transposed) && layer !== undefined && source.shape.length === 2;
    const shape = isTransposed ? source.shape.toReversed() : source.shape;
    const { fixedScale } = layout;
    return {
      name: `${layer === undefined ? '' : `blk.${layer}.`}${module}.${isBias ? 'bias' : 'weight'}`,
      shape,
      storage: storageOf(module, shape, quant),
      source,
      isTransposed,
      order: orderOf(layout, module, dimensions.byLayer[layer ?? 0]!),
      offset: module.endsWith('_norm') ? gainOffset : 0,
      scale: fixedScale?.into === module ? scoreScale!(layer!)! / fixedScale.of(architecture) : 1,
    };
  });
}

function rearranged(values: Float32Array, { shape, isTransposed, order }: Converted): Float32Array {
  const [outputs, inputs = 1] = shape as [number, number?];
  const result = new Float32Array(values.length);
  for (let row = 0; row < outputs; row++) {
    const from = order?.(row) ?? row;
    if (isTransposed) for (let i = 0; i < inputs; i++) result[row * inputs + i] = values[i * outputs + from]!;
    else result.set(values.subarray(from * inputs, (from + 1) * inputs), row * inputs);
  }
  return result;
}

/**
 * Its values in the file's order, in whole rows, a few megabytes at a time. One whose values move is read at once.
 * With `only`, rows of the source that aren't listed may be left out.
 */
export function* blocksOf(
  tensor: Converted,
  weights: Pick<WeightSource, 'readRows'>,
  only?: readonly number[],
): Generator<Float32Array> {
  const { source, offset, scale } = tensor;
  const { rows } = asMatrix(source.shape);
  const read = (first: number, count: number): Float32Array => {
    const values = decode(weights.readRows(source, first, count), source.dtype);
    return offset === 0 && scale === 1 ? values : values.map((value) => (value + offset) * scale);
  };
  if (tensor.isTransposed || tensor.order) return yield rearranged(read(0, rows), tensor);
  for (const { first, count } of runsOf(source, only ?? Array.from({ length: rows }, (_, row) => row)))
    yield read(first, count);
}
