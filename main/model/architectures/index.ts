import { UserError } from '../../common/errors';
import { isRecord } from '../../common/parse';
import { quote } from '../../common/text';
import { gemma2 } from './gemma2';
import { gemma3, gemma3_text } from './gemma3';
import { gemma4, gemma4_text } from './gemma4';
import { gpt_neox } from './gpt-neox';
import { gpt2 } from './gpt2';
import { granite } from './granite';
import { llama } from './llama';
import { mistral } from './mistral';
import { olmo2 } from './olmo2';
import { phi3 } from './phi3';
import { qwen2 } from './qwen2';
import { qwen3 } from './qwen3';
import { qwen3_5, qwen3_5_text } from './qwen3-5';
import { smollm3 } from './smollm3';
import type { Architecture } from './types';

/** By the `model_type` of config.json. */
const ARCHITECTURES = new Map<string, (config: unknown) => Architecture>(
  Object.entries({
    gemma2,
    gemma3,
    gemma3_text,
    gemma4,
    gemma4_text,
    gpt_neox,
    gpt2,
    granite,
    llama,
    mistral,
    olmo2,
    phi3,
    qwen2,
    qwen3,
    qwen3_5,
    qwen3_5_text,
    smollm3,
  }),
);

export const MODEL_TYPES = [...ARCHITECTURES.keys()];

export function architectureOf(config: unknown): Architecture {
  const { model_type: type, quantization_config: quantization } = isRecord(config) ? config : {};
  const describe = typeof type === 'string' ? ARCHITECTURES.get(type) : undefined;
  if (!describe) {
    const found = typeof type === 'string' ? `the model_type ${quote(type)}` : 'no model_type';
    throw new UserError(
      `This checkpoint's config.json has ${found}; we run ${MODEL_TYPES.join(', ')}. Choose one of those.`,
    );
  }
  if (quantization) {
    throw new UserError(
      'This checkpoint is quantized; we edit BF16, F16 and F32 weights. Use the original checkpoint.',
    );
  }
  return describe(config);
}
