import type { Graph } from '../../compute/graph';
import type { Recurrence } from '../../compute/delta-rule';
import type { Value } from '../../compute/operations';

/** A layer's sizes, and what it keeps of each token. Most keep keys and values of their own. */
export interface LayerSizes {
  intermediate: number;
  heads: number;
  kvHeads: number;
  headDim: number;
  /** The earlier layer whose keys and values it reads. It then keeps nothing. */
  keysFrom?: number;
  /** Its heads follow the delta rule, and have no attention pattern. A group of them shares queries and keys. */
  recurrence?: Recurrence;
}

export interface Dimensions {
  layers: number;
  hidden: number;
  vocab: number;
  /** The most tokens in one sequence. */
  context: number;
  byLayer: readonly LayerSizes[];
}

/** In any one layer. */
export const mostOf = ({ byLayer }: Dimensions, size: 'heads' | 'intermediate'): number =>
  Math.max(0, ...byLayer.map((sizes) => sizes[size]));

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
  /** RoPE's radians per position for each pair of a head's first rows, where it has RoPE. */
  frequencies?: Float32Array;
  /** What the turned rows are multiplied by. */
  amplitude?: number;
  /** What the frequencies were made from, with config.json's own settings for its kind of scaling. */
  rope?: { kind: string; base: number; settings: Record<string, unknown> };
  /** How many keys a query sees, its own included. */
  window: number;
}

/** What scripts call a layer's parts on every architecture. A `norm` comes before its half of the layer, and an `out_norm` after. */
export type PartName =
  | `attention.${'norm' | 'query' | 'key' | 'value' | 'out' | 'out_norm'}`
  | `mlp.${'norm' | 'gate' | 'input' | 'out' | 'out_norm'}`;

/**
 * The module of each part that a layer has, or some outputs of a module that holds several parts.
 * With a `stride` each head has so many outputs apart from the next head's, and only a head's share can be named.
 */
export type Parts = Partial<
  Record<PartName, string | { module: string; first: number; count: number; stride?: number }>
>;

/** Gemma 4 gives every layer a vector of its own for each token. It is made from these tensors, which are in no layer. */
export interface LayerEmbeddings {
  /** [vocab, layers × width] */
  table: string;
  /** [layers × width, hidden]. It reads the token's ordinary embedding. */
  projection: string;
  norm: string;
  width: number;
}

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
  layerEmbeddings?: LayerEmbeddings;
  output: string;
  /** What the output matrix's products are multiplied by, and the size that they are then squeezed under by a tanh. */
  logitScale?: number;
  logitCap?: number;
  /** What attention's and the MLP's outputs are multiplied by on their way to the residual. */
  branchScale?: number;
  /** A layer's tensor of one number, which multiplies the whole residual as it leaves the layer. */
  layerFactor?: string;
  /** What its norms add to a mean square before they take the root. */
  normEpsilon?: number;
  /** What attention's scores are multiplied by in a layer, if not by 1 / √headDim, and the size that they are squeezed under. */
  scoreScale?(layer: number): number | undefined;
  scoreCap?: number;
  /** The MLP reads the layer's input, as attention does. */
  isParallel?: boolean;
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
  parts(layer: number): Parts;
  /** The final norm's weight. */
  finalGain: string;
  /** What is added to that weight to give the gain. */
  gainOffset?: number;
  finalNorm(g: Graph, x: Value): Value;
}
