import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { llamaConfig, llamaLike } from './llama';
import type { Architecture } from './types';

const multiplier = z.number().positive().default(1);

const graniteConfig = llamaConfig.extend({
  embedding_multiplier: multiplier,
  attention_multiplier: multiplier,
  residual_multiplier: multiplier,
  logits_scaling: multiplier,
});

/** Llama with constant factors on the embedding, on attention's scores, on what each half adds, and on the logits. */
export function granite(json: unknown): Architecture {
  const config = parseWith(graniteConfig, json, 'config.json');
  return {
    ...llamaLike(config, { scale: config.attention_multiplier, branchScale: config.residual_multiplier }),
    embeddingScale: config.embedding_multiplier,
    logitScale: 1 / config.logits_scaling,
  };
}
