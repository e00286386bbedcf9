// What a model with embeddings for each layer feeds its layers, and where the gradients of that go.
import { oncePer } from '../common/once';
import { LAYER_EMBEDDING_INPUTS } from '../compute/graph';
import type { Feeds } from '../compute/runtime';
import { sliceArray } from '../tensor/array';
import type { Step } from './attention';
import type { Sums } from './sums';
import type { Variant } from './variant';

const { embedded: EMBEDDED, looked: LOOKED } = LAYER_EMBEDDING_INPUTS;

/** Read once for all layers. A step is only ever run under one variant's weights. */
const rowsFor = oncePer((_: Step<unknown>): { embedded?: Float32Array; looked?: Float32Array } => ({}));

export function layerEmbeddingFeeds(variant: Variant, layer: number, step: Step<unknown>): Feeds {
  const { layerEmbeddings: names, dimensions } = variant.checkpoint.architecture;
  if (!names) return {};
  const [rows, { width }, { length }] = [rowsFor(step), names, step.tokens];
  const all = {
    shape: [length, dimensions.layers * width],
    data: (rows.looked ??= variant.lookUp(names.table, step.tokens)),
  };
  const own = sliceArray(all, [
    [0, length],
    [layer * width, (layer + 1) * width],
  ]);
  return {
    [EMBEDDED]: { shape: [length, dimensions.hidden], data: (rows.embedded ??= variant.embed(step)) },
    [LOOKED]: { shape: [length, width], data: own },
  };
}

/** The gradients that are wanted of a layer for those tensors, each with what adds it to its tensor's. */
export function layerEmbeddingGradients(
  { checkpoint: { architecture } }: Variant,
  layer: number,
  { tokens }: Step<unknown>,
  sums: Sums,
): Map<string, (gradient: Float32Array) => void> {
  if (!architecture.layerEmbeddings) return new Map();
  const { table, projection, norm, width } = architecture.layerEmbeddings;
  const { embedding, embeddingScale } = architecture;
  const rows = Array.from({ length: width }, (_, i) => layer * width + i);
  const all: [tensor: string, name: string, add: (gradient: Float32Array) => void][] = [
    [embedding, EMBEDDED, (gradient) => sums.add(embedding, gradient, tokens, embeddingScale)],
    [table, LOOKED, (gradient) => sums.add(table, gradient, tokens, 1, layer * width)],
    [projection, projection, (gradient) => sums.add(projection, gradient, rows)],
    [norm, norm, (gradient) => sums.add(norm, gradient)],
  ];
  return new Map(all.flatMap(([tensor, name, add]) => (sums.wants(tensor) ? [[name, add]] : [])));
}
