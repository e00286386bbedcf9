import { sha256 } from '../../common/hash';
import type { OpenModel } from '../../model/open';
import { FLOAT_NAMES } from '../../tensor/dtype';

export type Manifest = ReturnType<typeof manifestOf>;

export function manifestOf({ identity, checkpoint, tokenizer }: OpenModel) {
  const { stopIds, padId, repetitionPenalty } = checkpoint.generation;
  return {
    ...identity,
    dtype: FLOAT_NAMES[checkpoint.dtype],
    tensors: checkpoint.tensors.map(({ name, aliases, shape, dtype, writable }) => ({
      name,
      aliases,
      shape,
      dtype: FLOAT_NAMES[dtype],
      writable,
    })),
    chat_template_sha256: sha256(tokenizer.chatTemplate ?? ''),
    generation: {
      do_sample: false,
      num_beams: 1,
      eos_token_id: stopIds,
      pad_token_id: padId,
      repetition_penalty: repetitionPenalty,
      ...checkpoint.generation.rules,
    },
  };
}

/** The guide that an editor gets when its session opens. */
export const TENSOR_INTERFACE = {
  selection:
    'A list with one entry per dimension: an index, which drops the dimension, or a half-open [start, stop]. No negatives. Leave it out for the whole tensor. Row 2 of a matrix of width 4 is [2, [0, 4]].',
  expression:
    'A number; {tensor, selection?}; {handle, selection?}; {values: nested lists}; {op: "scale", left, factor}; {op: "add" or "subtract", left, right} for equal shapes; or {op: "outer", left, right} for two vectors. Computed in FP32 on the current weights.',
  operations: {
    replace: 'slice = value, an expression of the same shape',
    copy: 'slice = source, an expression of the same shape',
    add: 'slice += value, an expression of the same shape',
    fill: 'slice = value, a number',
    scale: 'slice *= factor',
    low_rank_add: 'slice += factor × left[m, r] · right[r, n], with r at most 8 and factor 1 unless given',
  },
  rounding: "Each write is rounded to the tensor's dtype, so a very small edit can vanish.",
  handles: 'Reads and inspections return handles. Every successful write drops them all.',
  aliases: 'Names listed together are one tensor: a write to one changes all.',
};
