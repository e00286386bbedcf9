import { UserError } from '../../common/errors';
import { isRecord } from '../../common/parse';
import { quote } from '../../common/text';
import { gemma3, gemma3_text } from './gemma3';
import { gpt2 } from './gpt2';
import { llama } from './llama';
import { qwen2 } from './qwen2';
import { qwen3 } from './qwen3';
import type { Architecture } from './types';

/** By the `model_type` of config.json. */
const ARCHITECTURES = new Map(Object.entries({ llama, qwen2, qwen3, gemma3, gemma3_text, gpt2 }));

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
