import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { add, gelu, type Value } from '../../compute/operations';
import { gatedMlp, selfAttention } from './halves';
import { llamaConfig, llamaLike, size } from './llama';
import { ropeFrequencies } from './rope';
import type { Architecture } from './types';

const rope = z.looseObject({}).optional();

/** The 4B's config names little more than its widths, so these defaults matter. They are transformers'. */
const textConfig = llamaConfig.extend({
  model_type: z.string().default('gemma3_text'),
  num_attention_heads: size.default(8),
  num_key_value_heads: size.default(4),
  head_dim: size.max(4096).default(256),
  vocab_size: size.default(262_208),
  max_position_embeddings: size.default(131_072),
  tie_word_embeddings: z.boolean().default(true),
  hidden_act: z
    .unknown()
    .optional()
    .transform(() => 'silu' as const),
  hidden_activation: z.literal('gelu_pytorch_tanh').optional(),
  query_pre_attn_scalar: z.number().positive().default(256),
  attn_logit_softcapping: z.null().optional(),
  final_logit_softcapping: z.null().optional(),
  use_bidirectional_attention: z.literal(false).nullish(),
  sliding_window: size.default(4096),
  sliding_window_pattern: size.default(6),
  layer_types: z.array(z.enum(['full_attention', 'sliding_attention'])).nullish(),
  rope_theta: z.number().positive().default(1e6),
  rope_local_base_freq: z.number().positive().default(1e4),
  rope_parameters: z.object({ full_attention: rope, sliding_attention: rope }).nullish(),
});

/** Llama's tensors and two more norms a block. Every norm's gain is 1 + w, so zeroing one silences nothing. */
function gemma(json: unknown, root: string): Architecture {
  const config = parseWith(textConfig, json, 'config.json');
  const { hidden_size: hidden, head_dim: headDim, rms_norm_eps: eps, rope_parameters: ropes } = config;
  const norms = ['pre_feedforward_layernorm', 'post_feedforward_layernorm'];
  const base = llamaLike({ ...config, rope_parameters: ropes?.full_attention }, { root, qkNorm: true, norms });
  // Most layers see only a window, with a RoPE base of their own and no scaling.
  const local = {
    frequencies: ropeFrequencies(
      { rope_theta: config.rope_local_base_freq, rope_parameters: ropes?.sliding_attention },
      headDim,
    ),
    window: config.sliding_window,
  };
  const slides = (layer: number): boolean =>
    config.layer_types
      ? config.layer_types[layer] === 'sliding_attention'
      : (layer + 1) % config.sliding_window_pattern !== 0;

  return {
    ...base,
    // As transformers has it in FP32. In BF16 it would be rounded: to 34 for the 1B, and to 50.5 for the 4B.
    embeddingScale: Math.fround(Math.sqrt(hidden)),
    attention: (layer) => (slides(layer) ? local : base.attention(layer)),

    block(g, x) {
      const norm = (value: Value, module: string): Value => g.rmsNorm(value, module, eps, 1);
      const attention = selfAttention(
        g,
        norm(x, 'input_layernorm'),
        headDim,
        norm,
        config.query_pre_attn_scalar ** -0.5,
      );
      const middle = add(x, norm(attention, 'post_attention_layernorm'));
      const mlp = gatedMlp(g, norm(middle, 'pre_feedforward_layernorm'), gelu);
      return add(middle, norm(mlp, 'post_feedforward_layernorm'));
    },

    normAfter: (name) =>
      /\.(o|down)_proj\.weight$/.test(name)
        ? {
            rows: hidden,
            consequence: "The norm after it cancels that. Change that norm's weight, whose gain is 1 + w.",
          }
        : base.normAfter(name),
    parts: {
      ...base.parts,
      'attention.out_norm': 'post_attention_layernorm',
      'mlp.norm': 'pre_feedforward_layernorm',
      'mlp.out_norm': 'post_feedforward_layernorm',
    },
    gainOffset: 1,
    finalNorm: (g, x) => g.rmsNorm(x, `${root}norm`, eps, 1),
  };
}

export const gemma3_text = (json: unknown): Architecture => gemma(json, 'model.');

/** With a vision tower, which text never passes through. Its names on disk are not those in transformers' memory. */
export function gemma3(json: unknown): Architecture {
  const { text_config } = parseWith(z.object({ text_config: z.looseObject({}) }), json, 'config.json');
  return {
    ...gemma(text_config, 'model.language_model.'),
    modelType: 'gemma3',
    spellings(name) {
      if (name === 'lm_head.weight') return [`language_model.${name}`];
      if (name.startsWith('model.language_model.'))
        return [name.replace('model.language_model.', 'language_model.model.')];
      const shorter = name.replace('.vision_model.', '.');
      return [...new Set([name.slice('model.'.length), shorter, shorter.slice('model.'.length)])].filter(
        (one) => one !== name,
      );
    },
    frozenName(stored) {
      const [, part, rest] =
        /^(?:model\.)?(vision_tower|multi_modal_projector)\.(?:vision_model\.)?(.+)$/.exec(stored) ?? [];
      return part && `model.${part}.${part === 'vision_tower' ? 'vision_model.' : ''}${rest}`;
    },
  };
}
