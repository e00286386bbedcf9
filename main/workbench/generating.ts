// Answers to conversations, as the `generate` command and the library give them.
import type { Work } from '../common/work';
import { runtimeInfo } from '../compute/runtime';
import type { Inference } from '../infer/inference';
import { encodeConversation } from '../model/conversation';
import type { OpenModel } from '../model/open';
import type { ChatMessage } from '../model/tokenizer';
import type { PatchBytes } from '../patch/patch-file';

export interface Decoding {
  maxNewTokens: number;
  /** Every conversation must then be plain. */
  raw?: boolean;
  temperature?: number;
  topP?: number;
  seed?: number;
}

export const isPlain = (messages: readonly ChatMessage[]): boolean =>
  messages.length === 1 && messages[0]!.role === 'user';

/** What produced a result. */
export const madeBy = ({ identity, execution }: OpenModel, patch: PatchBytes | null) => ({
  ...identity,
  patch_sha256: patch?.sha256 ?? null,
  provider: runtimeInfo(execution).provider,
});

export async function generateFor(
  { model, inference }: { model: OpenModel; inference: Inference },
  patch: PatchBytes | null,
  conversations: readonly ChatMessage[][],
  { maxNewTokens, raw, temperature = 0, topP = 1, seed = 0 }: Decoding,
  { signal, onProgress }: Work,
) {
  const { tokenizer } = model;
  const texts = conversations.map((messages) => messages.at(-1)!.content);
  const prompts = conversations.map((messages, i) =>
    raw ? tokenizer.encodeLiteral(texts[i]!) : encodeConversation(tokenizer, messages),
  );
  const sampling = temperature > 0 ? { temperature, topP, seeds: prompts.map((_, i) => `${seed} ${i}`) } : undefined;
  let done = 0;
  const outputs = await inference.generate(
    patch,
    { prompts, maxNewTokens, sampling },
    {
      signal,
      onToken: ({ last }) => onProgress?.({ label: 'Answering', done: (done += Number(last)), total: prompts.length }),
    },
  );
  return {
    ...madeBy(model, patch),
    ...(sampling && { sampling: { temperature, top_p: topP, seed } }),
    generations: outputs.map((ids, i) => ({
      prompt: texts[i]!,
      ...(!isPlain(conversations[i]!) && { messages: conversations[i]! }),
      text: tokenizer.decode(ids),
      token_ids: ids,
      input_tokens: prompts[i]!.length,
      output_tokens: ids.length,
    })),
  };
}
