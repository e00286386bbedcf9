import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { layerTypes, llamaConfig, llamaLike, size } from './llama';
import type { Architecture } from './types';

const smolConfig = llamaConfig.extend({
  num_key_value_heads: size.nullable().default(4),
  max_position_embeddings: size.default(32_768),
  rope_theta: z.number().positive().default(2e6),
  tie_word_embeddings: z.boolean().default(true),
  /** Despite its name, it has 1 for each layer that does use RoPE. */
  no_rope_layers: z.array(z.int()).nullish(),
  no_rope_layer_interval: size.default(4),
  use_sliding_window: z.boolean().default(false),
  sliding_window: size.nullish(),
  layer_types: layerTypes,
});

/** Llama in which every fourth layer has no RoPE, and so knows nothing of distance. */
export function smollm3(json: unknown): Architecture {
  const config = parseWith(smolConfig, json, 'config.json');
  const turns = (layer: number): boolean =>
    (config.no_rope_layers?.[layer] ?? (layer + 1) % config.no_rope_layer_interval) !== 0;
  const slides = (layer: number): boolean =>
    config.layer_types ? config.layer_types[layer] === 'sliding_attention' : config.use_sliding_window && !turns(layer);
  return llamaLike(config, {
    turning: (layer) => Number(turns(layer)),
    window: (layer) => (slides(layer) && config.sliding_window) || Infinity,
  });
}
