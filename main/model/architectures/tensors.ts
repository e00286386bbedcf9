// The tensors of a layer's usual modules, by their names within the layer, in the order of transformers' `named_parameters`.
import type { LayerSizes } from './types';

export type Tensors = Record<string, number[]>;

export const module = (name: string, shape: number[], bias = false): Tensors => ({
  [`${name}.weight`]: shape,
  ...(bias && { [`${name}.bias`]: shape.slice(0, 1) }),
});

export const norms = (width: number, ...names: string[]): Tensors =>
  Object.fromEntries(names.map((name) => [`${name}.weight`, [width]]));

export const attentionTensors = (
  hidden: number,
  { heads, kvHeads, headDim }: LayerSizes,
  qkvBias = false,
  outBias = qkvBias,
): Tensors => ({
  ...module('self_attn.q_proj', [heads * headDim, hidden], qkvBias),
  ...module('self_attn.k_proj', [kvHeads * headDim, hidden], qkvBias),
  ...module('self_attn.v_proj', [kvHeads * headDim, hidden], qkvBias),
  ...module('self_attn.o_proj', [hidden, heads * headDim], outBias),
});

export const mlpTensors = (hidden: number, { intermediate }: LayerSizes, bias = false): Tensors => ({
  ...module('mlp.gate_proj', [intermediate, hidden], bias),
  ...module('mlp.up_proj', [intermediate, hidden], bias),
  ...module('mlp.down_proj', [hidden, intermediate], bias),
});
