import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { gemmaConfig, gemmaLike } from './gemma2';
import { size } from './llama';
import { ropeOf, ropeParameters } from './rope';
import type { Architecture } from './types';

export const ropeByLayerType = z.object({
  full_attention: ropeParameters.optional(),
  sliding_attention: ropeParameters.optional(),
});

/** The 4B's config names little more than its widths, so these defaults matter. They are transformers'. */
const textConfig = gemmaConfig.extend({
  model_type: z.string().default('gemma3_text'),
  vocab_size: size.default(262_208),
  max_position_embeddings: size.default(131_072),
  attn_logit_softcapping: z.null().optional(),
  final_logit_softcapping: z.null().optional(),
  sliding_window_pattern: size.default(6),
  rope_theta: z.number().positive().default(1e6),
  rope_local_base_freq: z.number().positive().default(1e4),
  rope_parameters: ropeByLayerType.nullish(),
});

/** Gemma 2 with normed query and key heads, and no caps. Most layers see only a window, with a RoPE base of their own and no scaling. */
function gemma(json: unknown, root: string): Architecture {
  const { rope_parameters: ropes, ...config } = parseWith(textConfig, json, 'config.json');
  const slides = (layer: number): boolean =>
    config.layer_types
      ? config.layer_types[layer] === 'sliding_attention'
      : (layer + 1) % config.sliding_window_pattern !== 0;
  const base = gemmaLike({ ...config, rope_parameters: ropes?.full_attention }, { root, qkNorm: true });
  const own = {
    rope_theta: config.rope_local_base_freq,
    rope_parameters: ropes?.sliding_attention,
    rope_scaling: null,
  };
  const local = { ...ropeOf({ ...config, ...own }, config.head_dim), window: config.sliding_window ?? Infinity };
  return { ...base, attention: (layer) => (slides(layer) ? local : base.attention(layer)) };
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
