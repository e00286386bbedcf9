import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { add, multiply, silu, slice, splitHeads, type Value } from '../../compute/operations';
import { LLAMA_PARTS, llamaConfig, llamaLike, size } from './llama';
import { ropeParametersOf, share } from './rope';
import { module, norms } from './tensors';
import type { Architecture } from './types';

const phiConfig = llamaConfig.extend({
  max_position_embeddings: size.default(4096),
  original_max_position_embeddings: size.default(4096),
  rms_norm_eps: z.number().positive().default(1e-5),
  partial_rotary_factor: share.default(1),
  sliding_window: size.nullish(),
});

/** Llama with one matrix for queries, keys and values, and one for the neurons' gates and inputs. Phi-4 is one too. */
export function phi3(json: unknown): Architecture {
  const config = parseWith(phiConfig, json, 'config.json');
  const { hidden_size: hidden, intermediate_size: neurons, original_max_position_embeddings: trained } = config;
  const rope = ropeParametersOf(config);
  // Early checkpoints have other names for it.
  const isLong = ['longrope', 'su', 'yarn'].includes(rope.rope_type);
  const long = { ...rope, rope_type: 'longrope', original_max_position_embeddings: trained };
  const base = llamaLike(isLong ? { ...config, rope_scaling: long } : config, {
    turning: () => rope.partial_rotary_factor ?? config.partial_rotary_factor,
    window: () => config.sliding_window ?? Infinity,
    tensors: ({ heads, kvHeads, headDim }) => ({
      ...module('self_attn.o_proj', [hidden, heads * headDim]),
      ...module('self_attn.qkv_proj', [(heads + 2 * kvHeads) * headDim, hidden]),
      ...module('mlp.gate_up_proj', [2 * neurons, hidden]),
      ...module('mlp.down_proj', [hidden, neurons]),
      ...norms(hidden, 'input_layernorm', 'post_attention_layernorm'),
    }),
  });
  const { heads, kvHeads, headDim } = base.dimensions.byLayer[0]!;
  const fused = (first: number, count: number) => ({
    module: 'self_attn.qkv_proj',
    first: first * headDim,
    count: count * headDim,
  });
  const [query, key, value] = [fused(0, heads), fused(heads, kvHeads), fused(heads + kvHeads, kvHeads)];

  return {
    ...base,
    // Past the trained length, a token's result would depend on how long its text later grows.
    dimensions: { ...base.dimensions, context: Math.min(base.dimensions.context, isLong ? trained : Infinity) },

    block(g, x, layer) {
      const norm = (given: Value, name: string): Value => g.rmsNorm(given, name, config.rms_norm_eps);
      const qkv = g.linear(g.site('attention_input', norm(x, 'input_layernorm')), 'self_attn.qkv_proj');
      const part = ({ first, count }: typeof query): Value => splitHeads(slice(qkv, first, count), headDim);
      const turned = 2 * (base.attention(layer).frequencies?.length ?? 0);
      const mixed = g.attention(part(query), part(key), part(value), { turned });
      const middle = add(x, g.site('attention', g.linear(mixed, 'self_attn.o_proj')));

      const both = g.linear(g.site('mlp_input', norm(middle, 'post_attention_layernorm')), 'mlp.gate_up_proj');
      const gated = multiply(silu(slice(both, 0, neurons)), slice(both, neurons, neurons));
      return add(middle, g.site('mlp', g.linear(g.site('mlp_hidden', gated), 'mlp.down_proj')));
    },

    parts: () => ({
      ...LLAMA_PARTS,
      'attention.query': query,
      'attention.key': key,
      'attention.value': value,
      'mlp.gate': { module: 'mlp.gate_up_proj', first: 0, count: neurons },
      'mlp.input': { module: 'mlp.gate_up_proj', first: neurons, count: neurons },
    }),
  };
}
