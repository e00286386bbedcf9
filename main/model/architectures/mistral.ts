import { parseWith } from '../../common/parse';
import { llamaConfig, llamaLike, size } from './llama';
import type { Architecture } from './types';

const mistralConfig = llamaConfig.extend({
  num_key_value_heads: size.nullable().default(8),
  max_position_embeddings: size.default(131_072),
  sliding_window: size.nullable().default(4096),
});

/** Llama with no biases, and with one window for every layer. */
export function mistral(json: unknown): Architecture {
  const config = parseWith(mistralConfig, json, 'config.json');
  const window = (): number => config.sliding_window ?? Infinity;
  return llamaLike({ ...config, attention_bias: false, mlp_bias: false }, { window });
}
