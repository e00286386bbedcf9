// A text model that is stored with towers for images or sound, which text never passes through.
import { z } from 'zod';
import { parseWith } from '../../common/parse';
import type { Architecture } from './types';

const wrapper = z.object({
  model_type: z.string(),
  text_config: z.looseObject({}),
  tie_word_embeddings: z.boolean().optional(),
});

const ROOT = 'model.language_model.';

/** `towers` matches the names of their tensors, which can be read and not edited. */
export function withTowers(
  json: unknown,
  text: (config: unknown, root: string) => Architecture,
  towers: RegExp,
): Architecture {
  const { model_type: modelType, text_config, tie_word_embeddings } = parseWith(wrapper, json, 'config.json');
  return {
    ...text({ ...text_config, ...(tie_word_embeddings && { tie_word_embeddings }) }, ROOT),
    modelType,
    // transformers can also load the text model alone, and an adapter then has its names.
    spellings: (name) => (name.startsWith(ROOT) ? [name.replace(ROOT, 'model.')] : []),
    frozenName: (stored) => (towers.test(stored) ? stored : undefined),
  };
}
