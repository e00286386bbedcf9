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

export type HeadPart = (typeof HEAD_PARTS)[number];

/** Those that a layer has as one block of a tensor. */
export const partNames = ({ parts }: Architecture, layer: number): PartName[] =>
  Object.entries(parts(layer)).flatMap(([name, place]) =>
    typeof place === 'string' || !place.stride ? [name as PartName] : [],
  );

export const hasPart = ({ parts }: Architecture, layer: number, name: PartName): boolean => name in parts(layer);

export const headPartNames = (architecture: Architecture, layer: number): HeadPart[] =>
  HEAD_PARTS.filter((name) => hasPart(architecture, layer, `attention.${name}`));

/** The part, which the layer must have. Of one that is spread out by head, it gives the share of one head. */
export function partOf(architecture: Architecture, layer: number, name: PartName, head = 0): Part {
  const { parts, shapes, layerPrefix, transposed } = architecture;
  const place = parts(layer)[name]!;
  const tensor = `${layerPrefix(layer)}${typeof place === 'string' ? place : place.module}.weight`;
  const region = wholeRegion(shapes.get(tensor)!);
  const part = { tensor, region, isTransposed: Boolean(transposed) && region.length === 2 };
  if (typeof place === 'string') return part;
  return narrowed(part, 'outputs', place.first + head * (place.stride ?? 0), place.count);
}

/** So many of a matrix's outputs or inputs, counted from the start of the part. */
export function narrowed(part: Part, side: 'outputs' | 'inputs', first: number, count: number): Part {
  const axis = Number((side === 'inputs') !== part.isTransposed);
  const start = part.region[axis]![0] + first;
  return { ...part, region: part.region.with(axis, [start, start + count]) };
}

/** A head owns outputs of the queries, keys and values, and inputs of `out`. The heads of a group share some of them. */
export function headPartOf(architecture: Architecture, layer: number, head: number, name: HeadPart): Part {
  const { heads, kvHeads, headDim, recurrence } = architecture.dimensions.byLayer[layer]!;
  const isShared = name === 'key' || name === (recurrence ? 'query' : 'value');
  const index = isShared ? Math.floor(head / (heads / kvHeads)) : head;
  const part = partOf(architecture, layer, `attention.${name}`, index);
  if (!partNames(architecture, layer).includes(`attention.${name}`)) return part;
  const size = isShared && recurrence ? recurrence.keyDim : headDim;
  return narrowed(part, name === 'out' ? 'inputs' : 'outputs', index * size, size);
}

/**
 * The tensors that a layer's neurons read by, each with the row of the first neuron, and the one that they write by.
 * A model that can't be run has none.
 */
export function neuronTensors(
  architecture: Architecture,
  layer: number,
): { reads: { tensor: string; first: number }[]; writes: string } {
  const parts = (...names: PartName[]): Part[] =>
    names.filter((name) => hasPart(architecture, layer, name)).map((name) => partOf(architecture, layer, name));
  return {
    reads: parts('mlp.gate', 'mlp.input').map(({ tensor, region, isTransposed }) => ({
      tensor,
      first: region[Number(isTransposed)]![0],
    })),
    writes: parts('mlp.out')[0]?.tensor ?? '',
  };
}

export const biasName = (weight: string): string => `${weight.replace(/\.weight$/, '')}.bias`;
