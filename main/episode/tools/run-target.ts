import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { withoutNulls } from '../../patch/expression';
import type { PatchBytes } from '../../patch/patch-file';
import { LIMITS } from './budget';
import { checkTexts, type PreparedCall, textSchema, type ToolState } from './tool';

export const MAX_PROMPTS = 8;

const schema = z.strictObject({
  prompts: z.array(textSchema).min(1).max(MAX_PROMPTS),
  max_new_tokens: z.int().min(1).max(LIMITS.output_tokens).default(128),
  compare_base: z.boolean().default(false),
});

export interface Generation {
  text: string;
  input_tokens: number;
  output_tokens: number;
}

export function runTarget(
  input: unknown,
  state: ToolState,
): PreparedCall<{ edited: Generation[]; base?: Generation[] }> {
  const {
    prompts: texts,
    max_new_tokens: maxNewTokens,
    compare_base: compare,
  } = parseWith(schema, withoutNulls(input), 'run_target');
  const { tokenizer } = state.model;
  const prompts = texts.map((text) => tokenizer.encodeChat(text));
  checkTexts('prompts', prompts, MAX_PROMPTS, compare);
  const passes = compare ? 2 : 1;

  const answer = async (patch: PatchBytes | null, signal: AbortSignal | undefined): Promise<Generation[]> =>
    (await state.inference.generate(patch, { prompts, maxNewTokens }, { signal })).map((ids, i) => {
      state.refundTokens(maxNewTokens - ids.length);
      return { text: tokenizer.decode(ids), input_tokens: prompts[i]!.length, output_tokens: ids.length };
    });
  return {
    cost: {
      run_calls: 1,
      run_sequences: passes * prompts.length,
      forward_tokens: passes * prompts.reduce((sum, { length }) => sum + length + maxNewTokens, 0),
    },
    run: async (signal) => ({
      edited: await answer(state.patch(), signal),
      ...(compare && { base: await answer(null, signal) }),
    }),
  };
}
