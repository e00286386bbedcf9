import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { add, gelu, type Value } from '../../compute/operations';
import { gatedMlp, selfAttention } from './halves';
import { layerTypes, LLAMA_PARTS, llamaConfig, llamaLike, llamaTensors, type Quirks, size } from './llama';
import { norms } from './tensors';
import type { Architecture, LayerSizes, Parts } from './types';

const cap = z.number().positive();

export const gemmaConfig = llamaConfig.extend({
  num_attention_heads: size.default(8),
  num_key_value_heads: size.default(4),
  head_dim: size.max(4096).default(256),
  tie_word_embeddings: z.boolean().default(true),
  hidden_act: z
    .unknown()
    .optional()
    .transform(() => 'silu' as const),
  hidden_activation: z.literal('gelu_pytorch_tanh').optional(),
  query_pre_attn_scalar: z.number().positive().default(256),
  attn_logit_softcapping: cap.nullish(),
  final_logit_softcapping: cap.nullish(),
  use_bidirectional_attention: z.literal(false).nullish(),
  sliding_window: size.nullable().default(4096),
  layer_types: layerTypes,
});

export const GEMMA_PARTS: Parts = {
  ...LLAMA_PARTS,
  'attention.out_norm': 'post_attention_layernorm',
  'mlp.norm': 'pre_feedforward_layernorm',
  'mlp.out_norm': 'post_feedforward_layernorm',
};

/** Where a norm follows attention and the MLP, it undoes a rescaling of either's output matrix. */
export function withNormsAfter({ dimensions, normAfter }: Architecture, gainOffset = 0): Architecture['normAfter'] {
  const consequence = `The norm after it cancels that. Change that norm's weight${gainOffset ? ', whose gain is 1 + w' : ''}.`;
  return (name) => (/\.(o|down)_proj\.weight$/.test(name) ? { rows: dimensions.hidden, consequence } : normAfter(name));
}

/** Llama's tensors and two more norms a block. Every norm's gain is 1 + w, so zeroing one silences nothing. */
export function gemmaLike(config: z.output<typeof gemmaConfig>, quirks: Quirks): Architecture {
  const { hidden_size: hidden, head_dim: headDim, rms_norm_eps: eps } = config;
  const tensors = (sizes: LayerSizes) => ({
    ...llamaTensors(config, sizes, { qkNorm: quirks.qkNorm }),
    ...norms(hidden, 'pre_feedforward_layernorm', 'post_feedforward_layernorm'),
  });
  const base = llamaLike(config, { ...quirks, tensors });
  const scores = { scale: config.query_pre_attn_scalar ** -0.5, cap: config.attn_logit_softcapping ?? undefined };

  return {
    ...base,
    // As transformers has it in FP32. In BF16 it would be rounded: to 34 for Gemma 3 1B, and to 50.5 for the 4B.
    embeddingScale: Math.fround(Math.sqrt(hidden)),
    logitCap: config.final_logit_softcapping ?? undefined,
    scoreScale: () => scores.scale,
    scoreCap: scores.cap,

    block(g, x) {
      const norm = (value: Value, module: string): Value => g.rmsNorm(value, module, eps, 1);
      const heads = { headDim, ...scores, norm: quirks.qkNorm ? norm : undefined };
      const attention = selfAttention(g, norm(x, 'input_layernorm'), heads);
      const middle = add(x, norm(attention, 'post_attention_layernorm'));
      const mlp = gatedMlp(g, norm(middle, 'pre_feedforward_layernorm'), gelu);
      return add(middle, norm(mlp, 'post_feedforward_layernorm'));
    },

    normAfter: withNormsAfter(base, 1),
    parts: () => GEMMA_PARTS,
    gainOffset: 1,
    finalNorm: (g, x) => g.rmsNorm(x, `${quirks.root ?? 'model.'}norm`, eps, 1),
  };
}

const gemma2Config = gemmaConfig.extend({
  vocab_size: size.default(256_000),
  max_position_embeddings: size.default(8192),
  attn_logit_softcapping: cap.nullable().default(50),
  final_logit_softcapping: cap.nullable().default(30),
});

/** Attention's scores and the logits are capped, and every other layer sees only a window. */
export function gemma2(json: unknown): Architecture {
  const config = parseWith(gemma2Config, json, 'config.json');
  const slides = (layer: number): boolean =>
    config.layer_types ? config.layer_types[layer] === 'sliding_attention' : layer % 2 === 0;
  return gemmaLike(config, { window: (layer) => (slides(layer) && config.sliding_window) || Infinity });
}
