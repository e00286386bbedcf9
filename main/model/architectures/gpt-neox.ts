import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { add, exactGelu, gelu, slice, splitHeads, type Value } from '../../compute/operations';
import { size } from './llama';
import { ropeConfig, ropeOf, ropeParametersOf, share } from './rope';
import { module } from './tensors';
import type { Architecture } from './types';

const neoxConfig = ropeConfig
  .extend({
    num_hidden_layers: size.max(1024),
    hidden_size: size,
    intermediate_size: size,
    num_attention_heads: size,
    vocab_size: size,
    layer_norm_eps: z.number().positive().default(1e-5),
    hidden_act: z.enum(['gelu', 'gelu_new', 'gelu_fast', 'gelu_pytorch_tanh']).default('gelu'),
    rotary_pct: share.default(0.25),
    rotary_emb_base: z.number().positive().default(10_000),
    use_parallel_residual: z.boolean().default(true),
    attention_bias: z.boolean().default(true),
    tie_word_embeddings: z.boolean().default(false),
  })
  .refine((config) => config.hidden_size % config.num_attention_heads === 0, 'expected heads to divide hidden_size');

/** Pythia. Attention and the MLP read the same residual, RoPE turns part of a head, and each head's query, key and value lie together. */
export function gpt_neox(json: unknown): Architecture {
  const config = parseWith(neoxConfig, json, 'config.json');
  const { num_hidden_layers: layers, hidden_size: hidden, vocab_size: vocab, layer_norm_eps: eps } = config;
  const { intermediate_size: intermediate, num_attention_heads: heads, use_parallel_residual: isParallel } = config;
  const headDim = hidden / heads;
  const turned = Math.floor(headDim * (ropeParametersOf(config).partial_rotary_factor ?? config.rotary_pct));
  const attention = { ...ropeOf({ ...config, rope_theta: config.rotary_emb_base }, turned), window: Infinity };
  const layerPrefix = (layer: number): string => `gpt_neox.layers.${layer}.`;
  const byLayer = Array.from({ length: layers }, () => ({ intermediate, heads, kvHeads: heads, headDim }));
  const ofLayer = (at: string) => ({
    ...module(`${at}input_layernorm`, [hidden], true),
    ...module(`${at}post_attention_layernorm`, [hidden], true),
    ...module(`${at}attention.query_key_value`, [3 * hidden, hidden], config.attention_bias),
    ...module(`${at}attention.dense`, [hidden, hidden], config.attention_bias),
    ...module(`${at}mlp.dense_h_to_4h`, [intermediate, hidden], true),
    ...module(`${at}mlp.dense_4h_to_h`, [hidden, intermediate], true),
  });
  const modules = [
    module('gpt_neox.embed_in', [vocab, hidden]),
    ...byLayer.map((_, layer) => ofLayer(layerPrefix(layer))),
    module('gpt_neox.final_layer_norm', [hidden], true),
    module('lm_head', [vocab, hidden]),
  ];
  const ofHeads = (i: number) => ({
    module: 'attention.query_key_value',
    first: i * headDim,
    count: headDim,
    stride: 3 * headDim,
  });

  return {
    modelType: 'gpt_neox',
    dimensions: { layers, hidden, vocab, context: config.max_position_embeddings, byLayer },
    shapes: new Map(modules.flatMap((tensors) => Object.entries(tensors))),
    spellings: (name) => (name === 'lm_head.weight' ? ['embed_out.weight'] : []),
    embedding: 'gpt_neox.embed_in.weight',
    output: 'lm_head.weight',
    tied: config.tie_word_embeddings,
    isParallel,
    normEpsilon: eps,
    layerPrefix,
    attention: () => attention,

    block(g, x) {
      const input = g.site('attention_input', g.layerNorm(x, 'input_layernorm', eps));
      const fused = splitHeads(g.linear(input, 'attention.query_key_value'), 3 * headDim); // [tokens, heads, 3 × headDim]
      const part = (i: number): Value => slice(fused, i * headDim, headDim);
      const mixed = g.attention(part(0), part(1), part(2), { turned });
      const middle = add(x, g.site('attention', g.linear(mixed, 'attention.dense')));

      const read = g.site('mlp_input', g.layerNorm(isParallel ? x : middle, 'post_attention_layernorm', eps));
      const neurons = (config.hidden_act === 'gelu' ? exactGelu : gelu)(g.linear(read, 'mlp.dense_h_to_4h'));
      return add(middle, g.site('mlp', g.linear(g.site('mlp_hidden', neurons), 'mlp.dense_4h_to_h')));
    },

    normAfter: () => undefined,
    parts: () => ({
      'attention.norm': 'input_layernorm',
      'attention.query': ofHeads(0),
      'attention.key': ofHeads(1),
      'attention.value': ofHeads(2),
      'attention.out': 'attention.dense',
      'mlp.norm': 'post_attention_layernorm',
      'mlp.input': 'mlp.dense_h_to_4h',
      'mlp.out': 'mlp.dense_4h_to_h',
    }),
    finalGain: 'gpt_neox.final_layer_norm.weight',
    finalNorm: (g, x) => g.layerNorm(x, 'gpt_neox.final_layer_norm', eps),
  };
}
