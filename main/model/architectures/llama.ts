import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { add, silu, type Value } from '../../compute/operations';
import { gatedMlp, selfAttention } from './halves';
import { ropeConfig, ropeFrequencies } from './rope';
import type { Architecture } from './types';

export const size = z.int().positive();

export const llamaConfig = ropeConfig.extend({
  model_type: z.string(),
  num_hidden_layers: size.max(1024),
  hidden_size: size,
  intermediate_size: size,
  num_attention_heads: size,
  num_key_value_heads: size.nullish(),
  head_dim: size.max(4096).nullish(),
  vocab_size: size,
  max_position_embeddings: size.default(2048),
  rms_norm_eps: z.number().positive().default(1e-6),
  hidden_act: z.enum(['silu', 'swish']).default('silu'),
  attention_bias: z.boolean().default(false),
  mlp_bias: z.boolean().default(false),
  tie_word_embeddings: z.boolean().default(false),
});

/** Where Llama's relatives differ from it. */
export interface Quirks {
  /** A bias on q, k and v but not on the output projection. */
  qkvBias?: boolean;
  /** An RMS norm on each query and key head, before RoPE. */
  qkNorm?: boolean;
  window?: (layer: number) => number;
  /** What the names of all tensors but the output matrix start with. */
  root?: string;
  /** More norms in each block. */
  norms?: string[];
}

export function llamaLike(config: z.output<typeof llamaConfig>, quirks: Quirks): Architecture {
  const {
    hidden_size: hidden,
    intermediate_size: intermediate,
    num_attention_heads: heads,
    rms_norm_eps: eps,
  } = config;
  const { num_hidden_layers: layers, vocab_size: vocab, max_position_embeddings: context } = config;
  const kvHeads = config.num_key_value_heads ?? heads;
  const headDim = config.head_dim ?? hidden / heads;
  if (heads % kvHeads !== 0 || headDim % 2 !== 0) {
    throw new UserError(
      `config.json has ${heads} heads of size ${headDim} over ${kvHeads} key-value heads; expected an even size and equal groups.`,
    );
  }
  const { root = 'model.' } = quirks;
  const [embedding, finalGain] = [`${root}embed_tokens.weight`, `${root}norm.weight`];
  const layerPrefix = (layer: number): string => `${root}layers.${layer}.`;
  const frequencies = ropeFrequencies(config, headDim);

  const shapes = new Map([[embedding, [vocab, hidden]]]);
  for (let layer = 0; layer < layers; layer++) {
    const declare = (module: string, shape: number[], bias = false): void => {
      shapes.set(`${layerPrefix(layer)}${module}.weight`, shape);
      if (bias) shapes.set(`${layerPrefix(layer)}${module}.bias`, shape.slice(0, 1));
    };
    const qkvBias = quirks.qkvBias ?? config.attention_bias;
    declare('self_attn.q_proj', [heads * headDim, hidden], qkvBias);
    declare('self_attn.k_proj', [kvHeads * headDim, hidden], qkvBias);
    declare('self_attn.v_proj', [kvHeads * headDim, hidden], qkvBias);
    declare('self_attn.o_proj', [hidden, heads * headDim], config.attention_bias && !quirks.qkvBias);
    if (quirks.qkNorm) for (const norm of ['q_norm', 'k_norm']) declare(`self_attn.${norm}`, [headDim]);
    declare('mlp.gate_proj', [intermediate, hidden], config.mlp_bias);
    declare('mlp.up_proj', [intermediate, hidden], config.mlp_bias);
    declare('mlp.down_proj', [hidden, intermediate], config.mlp_bias);
    for (const norm of ['input_layernorm', 'post_attention_layernorm', ...(quirks.norms ?? [])])
      declare(norm, [hidden]);
  }
  shapes.set(finalGain, [hidden]).set('lm_head.weight', [vocab, hidden]);

  return {
    modelType: config.model_type,
    dimensions: { layers, hidden, intermediate, heads, kvHeads, headDim, vocab, context },
    shapes,
    embedding,
    output: 'lm_head.weight',
    tied: config.tie_word_embeddings,
    layerPrefix,
    attention: (layer) => ({ frequencies, window: quirks.window?.(layer) ?? Infinity }),

    block(g, x) {
      const norm = (value: Value, module: string): Value => g.rmsNorm(value, module, eps);
      const middle = add(x, selfAttention(g, norm(x, 'input_layernorm'), headDim, quirks.qkNorm ? norm : undefined));
      return add(middle, gatedMlp(g, norm(middle, 'post_attention_layernorm'), silu));
    },

    normAfter(name) {
      if (quirks.qkNorm && /\.[qk]_proj\.weight$/.test(name))
        return { rows: headDim, consequence: 'The norm on each head cancels it. Scale q_norm or k_norm instead.' };
      if (name !== embedding) return undefined;
      const consequence = "The first layer's norm cancels that, so its attention reads the token as before.";
      return { rows: 1, consequence };
    },
    parts: {
      'attention.norm': 'input_layernorm',
      'attention.query': 'self_attn.q_proj',
      'attention.key': 'self_attn.k_proj',
      'attention.value': 'self_attn.v_proj',
      'attention.out': 'self_attn.o_proj',
      'mlp.norm': 'post_attention_layernorm',
      'mlp.gate': 'mlp.gate_proj',
      'mlp.input': 'mlp.up_proj',
      'mlp.out': 'mlp.down_proj',
    },
    finalGain,
    finalNorm: (g, x) => g.rmsNorm(x, `${root}norm`, eps),
  };
}

export const llama = (json: unknown): Architecture => llamaLike(parseWith(llamaConfig, json, 'config.json'), {});
