// The parts of a layer by what they do, whatever a checkpoint calls them and however it stores them.
import { type Region, wholeRegion } from '../../tensor/array';
import type { Architecture, PartName } from './types';

/** Some or all of a stored tensor. */
export interface Part {
  tensor: string;
  /** Along the tensor's own axes. */
  region: Region;
  /** It is stored [in, out]. */
  isTransposed: boolean;
}

export const HEAD_PARTS = ['query', 'key', 'value', 'out'] as const;

export const partNames = ({ parts }: Architecture): PartName[] => Object.keys(parts) as PartName[];

/** The part, which the architecture must have. */
export function partOf({ parts, shapes, layerPrefix, transposed }: Architecture, layer: number, name: PartName): Part {
  const place = parts[name]!;
  const tensor = `${layerPrefix(layer)}${typeof place === 'string' ? place : place.module}.weight`;
  const region = wholeRegion(shapes.get(tensor)!);
  const part = { tensor, region, isTransposed: Boolean(transposed) && region.length === 2 };
  return typeof place === 'string' ? part : narrowed(part, 'outputs', place.first, place.count);
}

/** So many of a matrix's outputs or inputs, counted from the start of the part. */
export function narrowed(part: Part, side: 'outputs' | 'inputs', first: number, count: number): Part {
  const axis = Number((side === 'inputs') !== part.isTransposed);
  const start = part.region[axis]![0] + first;
  return { ...part, region: part.region.with(axis, [start, start + count]) };
}

/** A head owns outputs of the queries, keys and values, and inputs of `out`. The heads of a group share keys and values. */
export function headPartOf(
  architecture: Architecture,
  layer: number,
  head: number,
  name: (typeof HEAD_PARTS)[number],
): Part {
  const { heads, kvHeads, headDim } = architecture.dimensions;
  const index = name === 'key' || name === 'value' ? Math.floor(head / (heads / kvHeads)) : head;
  const whole = partOf(architecture, layer, `attention.${name}`);
  return narrowed(whole, name === 'out' ? 'inputs' : 'outputs', index * headDim, headDim);
}

/** The tensors that a layer's neurons read by, and the one that they write by. A model that can't be run has none. */
export function neuronTensors(architecture: Architecture, layer: number): { reads: string[]; writes: string } {
  const tensors = (...names: PartName[]): string[] =>
    names.filter((name) => name in architecture.parts).map((name) => partOf(architecture, layer, name).tensor);
  return { reads: tensors('mlp.gate', 'mlp.input'), writes: tensors('mlp.out')[0] ?? '' };
}

export const biasName = (weight: string): string => `${weight.replace(/\.weight$/, '')}.bias`;
