// Sorts an adapter's tensors by the model's tensor that each is for.
import { UserError } from '../../common/errors';
import { formatShape, quote } from '../../common/text';
import { sizeOf } from '../../tensor/array';
import { decode, DTYPE_BYTES, isFloatType } from '../../tensor/dtype';
import type { TensorToStore } from '../../tensor/safetensors';
import type { AdapterRules } from './adapter-rules';

/** It is decoded a piece at a time, since a saved embedding can be most of the adapter. */
export interface Stored {
  shape: readonly number[];
  read(from?: number, to?: number): Float32Array;
}

/** What the adapter holds for a tensor under one of its names. A tied tensor may have a part for each name. */
export interface Part {
  name: string;
  module: string;
  /** [rank, in] */
  A?: Stored;
  /** [out, rank] */
  B?: Stored;
  /** [out]: under DoRA, the length of each output's weights. */
  magnitude?: Stored;
  /** [out]: B's own bias, which is added to the module's. */
  shift?: Stored;
  /** [tokens, width]: rows that replace the tensor's, although PEFT calls them a delta. */
  tokens?: Stored;
  /** New values for the model's own tensor, and so for any that is tied to it. */
  base?: Stored;
  /** New values for this name alone, from `modules_to_save`. */
  copy?: Stored;
}

type Role = Exclude<keyof Part, 'name' | 'module'>;

/** What VeLoRA and MonteCLoRA save of their training, and the rows that trained tokens began as. No merge reads them. */
const TRAINING_STATE = /\.(?:lora_velora_embed|lora_monteclora_sampler|trainable_tokens_original)\b/;

/** The layers that PEFT puts around a module, which show in its keys. */
const WRAPPERS = /\.(?:base_layer|token_adapter|original_module|modules_to_save(?:\.default)?)(?=\.)/g;

/** By the end of a key: its role, the module's tensor that it changes, and its number of axes. */
const ENDINGS: [RegExp, Role, 'weight' | 'bias', number][] = [
  [/\.lora_(?:embedding_)?A(?:\.default)?(?:\.weight)?$/, 'A', 'weight', 2],
  [/\.lora_(?:embedding_)?B(?:\.default)?(?:\.weight)?$/, 'B', 'weight', 2],
  [/\.lora_B(?:\.default)?\.bias$/, 'shift', 'bias', 1],
  [/\.lora_magnitude_vector(?:\.default)?(?:\.weight)?$/, 'magnitude', 'weight', 1],
  [/\.trainable_tokens_delta(?:\.default)?$/, 'tokens', 'weight', 2],
];

function placeOf(key: string, rules: AdapterRules): { name: string; role: Role; axes?: number } {
  const bare = key.replace(/^base_model\.model\./, '').replace(WRAPPERS, '');
  for (const [ending, role, tensor, axes] of ENDINGS)
    if (ending.test(bare)) return { name: bare.replace(ending, `.${tensor}`), role, axes };
  return { name: bare, role: rules.isCopied(bare) && !key.includes('.original_module.') ? 'copy' : 'base' };
}

export function partsOf(tensors: readonly TensorToStore[], rules: AdapterRules, path: string): Map<string, Part> {
  const parts = new Map<string, Part>();
  for (const { name: key, dtype, shape, bytes } of tensors) {
    if (TRAINING_STATE.test(key)) continue;
    const { name, role, axes = shape.length } = placeOf(key, rules);
    if (!isFloatType(dtype) || shape.length !== axes || sizeOf(shape) === 0 || name.includes('.lora_'))
      throw new UserError(
        `${path} has ${quote(key, 120)}, ${dtype} ${formatShape(shape)}; expected LoRA's tensors or the model's own, as floats. Merge it with PEFT, and import that checkpoint.`,
      );
    const part = parts.get(name) ?? { name, module: name.replace(/\.[^.]*$/, '') };
    parts.set(name, part);
    // A copy may be saved twice, and PEFT loads the one under the plain name.
    if (part[role] && key.includes('.modules_to_save.')) continue;
    const size = DTYPE_BYTES[dtype];
    part[role] = {
      shape,
      read: (from = 0, to = sizeOf(shape)) => decode(bytes.subarray(from * size, to * size), dtype),
    };
  }
  if (parts.size === 0)
    throw new UserError(`${path} holds no tensor; expected LoRA's matrices. Save the adapter again.`);
  return parts;
}
