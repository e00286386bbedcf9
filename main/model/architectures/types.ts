import type { Graph } from '../../compute/graph';
import type { Value } from '../../compute/operations';

export interface Dimensions {
  layers: number;
  hidden: number;
  intermediate: number;
  heads: number;
  kvHeads: number;
  headDim: number;
  vocab: number;
  /** The most tokens in one sequence. */
  context: number;
}

/** What can be captured from a decoder layer, each as [tokens, width]. */
export const CAPTURE_KINDS = [
  'residual',
  'attention',
  'mlp',
  'attention_input',
  'attention_heads',
  'mlp_input',
  'mlp_hidden',
] as const;

export type CaptureKind = (typeof CAPTURE_KINDS)[number];

/** How a layer's attention sees positions. */
export interface AttentionSpec {
  /** RoPE's radians per position, [headDim / 2], where it has RoPE. */
  frequencies?: Float32Array;
  /** How many keys a query sees, its own included. */
  window: number;
}

/** What scripts call a layer's parts on every architecture. A `norm` comes before its half of the layer, and an `out_norm` after. */
export type PartName =
  | `attention.${'norm' | 'query' | 'key' | 'value' | 'out' | 'out_norm'}`
  | `mlp.${'norm' | 'gate' | 'input' | 'out' | 'out_norm'}`;

/** A model's structure, settled from its config.json. */
export interface Architecture {
  modelType: string;
  dimensions: Dimensions;
  /** Every tensor that the model needs, in the order of transformers' `named_parameters`. */
  shapes: Map<string, number[]>;
  /** Other names of a tensor, on disk or in other versions of transformers. */
  spellings?(name: string): string[];
  /** The name of a stored tensor that is no part of the text model. It can be read, and not edited. */
  frozenName?(stored: string): string | undefined;
  embedding: string;
  /** What the looked-up rows are multiplied by. */
  embeddingScale?: number;
  /** A table with a row for each position, which is added to the tokens' rows. */
  positions?: string;
  output: string;
  tied: boolean;
  /** A script needs no `W[…]` around its tensors' names. */
  hasBareNames?: boolean;
  /** The layers' matrices are [in, out], so a neuron is a column of what it reads by. */
  transposed?: boolean;
  /** The names of a layer's tensors all start with this. */
  layerPrefix(layer: number): string;
  attention(layer: number): AttentionSpec;
  /** A layer, from residual to residual, each [tokens, hidden]. It names every site, and its modules after `layerPrefix`. */
  block(g: Graph, x: Value, layer: number): Value;
  /** Where a norm undoes the rescaling of a tensor's rows, taken so many at a time, and what comes of that. */
  normAfter(name: string): { rows: number; consequence: string } | undefined;
  /** The module of each part that a layer has, or the outputs of a module that holds several parts. */
  parts: Partial<Record<PartName, string | { module: string; first: number; count: number }>>;
  /** The final norm's weight. */
  finalGain: string;
  /** What is added to that weight to give the gain. */
  gainOffset?: number;
  finalNorm(g: Graph, x: Value): Value;
}
