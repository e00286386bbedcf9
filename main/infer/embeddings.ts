// What the layers are given of each token, looked up in the model's tables.
import { oncePer } from '../common/once';
import { LAYER_EMBEDDING_INPUTS } from '../compute/graph';
import type { Feeds } from '../compute/runtime';
import type { Architecture } from '../model/architectures/types';
import { sliceArray } from '../tensor/array';
import { decode } from '../tensor/dtype';
import type { Weights } from '../tensor/weights';
import type { Step } from './attention';

function lookUp(weights: Weights, name: string, rows: readonly number[]): Float32Array {
  const table = weights.tensor(name);
  const found = new Map([...new Set(rows)].map((row) => [row, weights.readRows(table, row, 1)]));
  return decode(Buffer.concat(rows.map((row) => found.get(row)!)), table.dtype);
}

export const positionsOf = ({ parts }: Step<unknown>): number[] =>
  parts.flatMap(({ first, count }) => Array.from({ length: count }, (_, i) => first + i));

/** What enters the first layer, [tokens, hidden]. */
export function embed(step: Step<unknown>, architecture: Architecture, weights: Weights): Float32Array {
  const { embedding, embeddingScale, positions } = architecture;
  const x = lookUp(weights, embedding, step.tokens);
  for (let i = 0; embeddingScale && i < x.length; i++) x[i]! *= embeddingScale;
  if (!positions) return x;
  const placed = lookUp(weights, positions, positionsOf(step));
  return x.map((value, i) => value + placed[i]!);
}

/** They are read once for all layers. A step is only ever run under one set of weights. */
const rowsFor = oncePer((step: Step<unknown>, architecture: Architecture, weights: Weights) => ({
  embedded: embed(step, architecture, weights),
  looked: lookUp(weights, architecture.layerEmbeddings!.table, step.tokens),
}));

/** Nothing, for a model whose layers have no embeddings of their own. */
export function layerEmbeddingFeeds(
  step: Step<unknown>,
  layer: number,
  architecture: Architecture,
  weights: Weights,
): Feeds {
  if (!architecture.layerEmbeddings) return {};
  const [{ width }, { layers, hidden }, { length }] = [
    architecture.layerEmbeddings,
    architecture.dimensions,
    step.tokens,
  ];
  const { embedded, looked } = rowsFor(step, architecture, weights);
  const own = sliceArray({ shape: [length, layers * width], data: looked }, [
    [0, length],
    [layer * width, (layer + 1) * width],
  ]);
  return {
    [LAYER_EMBEDDING_INPUTS.embedded]: { shape: [length, hidden], data: embedded },
    [LAYER_EMBEDDING_INPUTS.looked]: { shape: [length, width], data: own },
  };
}
