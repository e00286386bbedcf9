import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { layerTypes, llamaConfig, llamaLike, llamaTensors, size } from './llama';
import type { Tensors } from './tensors';
import type { Architecture, LayerSizes } from './types';

export const qwenConfig = llamaConfig.extend({
  max_position_embeddings: size.default(32_768),
  use_sliding_window: z.boolean().default(false),
  sliding_window: size.nullable().default(4096),
  max_window_layers: z.int().default(28),
  layer_types: layerTypes,
});

/** Most Qwen configs name a `sliding_window` that is switched off. */
export function qwenWindow(config: z.output<typeof qwenConfig>): (layer: number) => number {
  return (layer) => {
    const slides = config.layer_types
      ? config.layer_types[layer] === 'sliding_attention'
      : layer >= config.max_window_layers;
    return config.use_sliding_window && slides ? (config.sliding_window ?? Infinity) : Infinity;
  };
}

/** Llama with biases on q, k and v. */
export function qwen2(json: unknown): Architecture {
  const config = parseWith(qwenConfig, json, 'config.json');
  const tensors = (sizes: LayerSizes): Tensors => llamaTensors(config, sizes, { qkvBias: true, outBias: false });
  return llamaLike(config, { tensors, window: qwenWindow(config) });
}
