import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { deltaRule } from '../../compute/delta-rule';
import type { Graph } from '../../compute/graph';
import { add, multiply, reshape, sigmoid, silu, slice, splitHeads, type Value } from '../../compute/operations';
import { gatedMlp } from './halves';
import { LLAMA_PARTS, llamaConfig, llamaLike, size } from './llama';
import { ropeParametersOf, share } from './rope';
import { attentionTensors, mlpTensors, module, norms, type Tensors } from './tensors';
import { withTowers } from './towers';
import type { Architecture, LayerSizes, Parts } from './types';

const textConfig = llamaConfig.extend({
  model_type: z.string().default('qwen3_5_text'),
  num_key_value_heads: size.default(4),
  head_dim: size.max(4096).default(256),
  max_position_embeddings: size.default(32_768),
  partial_rotary_factor: share.default(0.25),
  layer_types: z.array(z.enum(['full_attention', 'linear_attention'])).nullish(),
  full_attention_interval: size.default(4),
  linear_conv_kernel_dim: size.max(64).default(4),
  linear_key_head_dim: size.max(4096).default(128),
  linear_value_head_dim: size.max(4096).default(128),
  linear_num_key_heads: size.default(16),
  linear_num_value_heads: size.default(32),
});

function mixerTensors(hidden: number, sizes: LayerSizes, bias: boolean): Tensors {
  const { heads, kvHeads, headDim, recurrence } = sizes;
  if (!recurrence)
    return {
      ...attentionTensors(hidden, sizes, bias),
      ...module('self_attn.q_proj', [2 * heads * headDim, hidden], bias),
      ...norms(headDim, 'self_attn.q_norm', 'self_attn.k_norm'),
    };
  const channels = 2 * kvHeads * recurrence.keyDim + heads * headDim;
  return {
    'linear_attn.dt_bias': [heads],
    'linear_attn.A_log': [heads],
    ...module('linear_attn.conv1d', [channels, 1, recurrence.taps]),
    ...norms(headDim, 'linear_attn.norm'),
    ...module('linear_attn.out_proj', [hidden, heads * headDim]),
    ...module('linear_attn.in_proj_qkv', [channels, hidden]),
    ...module('linear_attn.in_proj_z', [heads * headDim, hidden]),
    ...module('linear_attn.in_proj_b', [heads, hidden]),
    ...module('linear_attn.in_proj_a', [heads, hidden]),
  };
}

function partsOf({ heads, kvHeads, headDim, recurrence }: LayerSizes): Parts {
  const query = { module: 'self_attn.q_proj', first: 0, count: headDim, stride: 2 * headDim };
  if (!recurrence) return { ...LLAMA_PARTS, 'attention.query': query };
  const [fused, keys] = ['linear_attn.in_proj_qkv', kvHeads * recurrence.keyDim];
  return {
    ...LLAMA_PARTS,
    'attention.query': { module: fused, first: 0, count: keys },
    'attention.key': { module: fused, first: keys, count: keys },
    'attention.value': { module: fused, first: 2 * keys, count: heads * headDim },
    'attention.out': 'linear_attn.out_proj',
  };
}

/** Each head keeps a memory from keys to values, which fades, and which every token corrects. Its norm has a plain gain. */
function recurrentHeads(g: Graph, x: Value, { heads, headDim }: LayerSizes, eps: number): Value {
  const project = (name: string): Value => g.linear(x, `linear_attn.in_proj_${name}`);
  const recalled = deltaRule(g, heads * headDim, {
    qkv: project('qkv'),
    fading: project('a'),
    writing: project('b'),
    filter: g.weight('linear_attn.conv1d.weight'),
    logRate: g.weight('linear_attn.A_log'),
    fadingBias: g.weight('linear_attn.dt_bias'),
  });
  const normed = reshape(g.rmsNorm(splitHeads(recalled, headDim), 'linear_attn.norm', eps), heads * headDim);
  return g.linear(g.site('attention_heads', multiply(normed, silu(project('z')))), 'linear_attn.out_proj');
}

/** Three layers in four are recurrent. In the others, each head's query comes with a gate for its output. Gains are 1 + w. */
export function qwen3_5_text(json: unknown, root = 'model.'): Architecture {
  const config = parseWith(textConfig, json, 'config.json');
  const { hidden_size: hidden, rms_norm_eps: eps, layer_types: types } = config;
  const recurs = (layer: number): boolean =>
    types ? types[layer] === 'linear_attention' : (layer + 1) % config.full_attention_interval !== 0;
  const recurrent = {
    heads: config.linear_num_value_heads,
    kvHeads: config.linear_num_key_heads,
    headDim: config.linear_value_head_dim,
    recurrence: { keyDim: config.linear_key_head_dim, taps: config.linear_conv_kernel_dim },
  };
  const turning = ropeParametersOf(config).partial_rotary_factor ?? config.partial_rotary_factor;
  const base = llamaLike(config, {
    root,
    sizes: (layer) => (recurs(layer) ? recurrent : {}),
    turning: (layer) => (recurs(layer) ? 0 : turning),
    tensors: (sizes) => ({
      ...mixerTensors(hidden, sizes, config.attention_bias),
      ...mlpTensors(hidden, sizes),
      ...norms(hidden, 'input_layernorm', 'post_attention_layernorm'),
    }),
  });
  const { byLayer } = base.dimensions;
  const norm = (g: Graph, x: Value, name: string): Value => g.rmsNorm(x, name, eps, 1);

  function gatedHeads(g: Graph, x: Value, { headDim }: LayerSizes): Value {
    const heads = (name: string, width = headDim): Value => splitHeads(g.linear(x, `self_attn.${name}_proj`), width);
    const both = heads('q', 2 * headDim);
    const [q, k] = [norm(g, slice(both, 0, headDim), 'self_attn.q_norm'), norm(g, heads('k'), 'self_attn.k_norm')];
    const options = { turned: Math.floor(headDim * turning), gate: sigmoid(slice(both, headDim, headDim)) };
    return g.linear(g.attention(q, k, heads('v'), options), 'self_attn.o_proj');
  }

  return {
    ...base,
    block(g, x, layer) {
      const input = g.site('attention_input', norm(g, x, 'input_layernorm'));
      const mixed = (recurs(layer) ? recurrentHeads : gatedHeads)(g, input, byLayer[layer]!, eps);
      const middle = add(x, g.site('attention', mixed));
      return add(middle, gatedMlp(g, norm(g, middle, 'post_attention_layernorm'), silu));
    },
    // It may be stored as it is beside a tower.
    spellings: (name) => (name.startsWith('model.') ? [name.replace('model.', 'model.language_model.')] : []),
    parts: (layer) => partsOf(byLayer[layer]!),
    gainOffset: 1,
    finalNorm: (g, x) => norm(g, x, `${root}norm`),
  };
}

export const qwen3_5 = (json: unknown): Architecture => withTowers(json, qwen3_5_text, /^(model\.visual|mtp)\./);
