// What the files of a PEFT LoRA adapter are called, and how they are laid out.
import type { Checkpoint } from '../../model/checkpoint';

export const ADAPTER_CONFIG = 'adapter_config.json';
export const ADAPTER_WEIGHTS = 'adapter_model.safetensors';
export const KEY_PREFIX = 'base_model.model.';

/** The endings of a module's A and B, and whether its weight changes by the transpose of B · A. `name` is that weight's. */
export function layoutOf(
  { architecture }: Checkpoint,
  name: string,
): { keys: [string, string]; isTransposed: boolean } {
  const is = (ours: string | undefined): boolean =>
    ours !== undefined && [ours, ...(architecture.spellings?.(ours) ?? [])].includes(name);
  if ([architecture.embedding, architecture.positions, architecture.layerEmbeddings?.table].some(is))
    return { keys: ['lora_embedding_A', 'lora_embedding_B'], isTransposed: true };
  return {
    keys: ['lora_A.weight', 'lora_B.weight'],
    isTransposed: !is(architecture.output) && (architecture.transposed ?? false),
  };
}
