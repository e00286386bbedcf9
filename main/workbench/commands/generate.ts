import { UserError } from '../../common/errors';
import { runtimeInfo } from '../../compute/runtime';
import { PatchFile, withModel } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { encodeConversation } from '../../model/conversation';
import type { ChatMessage } from '../../model/tokenizer';
import { readConversations } from './prompt-file';
import { terminal } from '../../harness/commands/terminal';

const isPlain = (messages: ChatMessage[]): boolean => messages.length === 1 && messages[0]!.role === 'user';

export async function run(
  options: CommonOptions & {
    prompts: string;
    system?: string;
    patch?: string;
    maxNewTokens: number;
    raw?: boolean;
    temperature?: number;
    topP?: number;
    seed?: number;
  },
): Promise<void> {
  const conversations = await readConversations(options.prompts, options.system);
  if (options.raw && !conversations.every(isPlain))
    throw new UserError(
      `${options.prompts} has a system prompt or a conversation, which needs the chat template. Leave out --raw.`,
    );
  const texts = conversations.map((messages) => messages.at(-1)!.content);
  const file = options.patch === undefined ? undefined : await PatchFile.read(options.patch);
  await withModel(options, async (model, target) => {
    const { tokenizer } = model;
    const patch = file?.on(model) ?? null;
    const prompts = conversations.map((messages, i) =>
      options.raw ? tokenizer.encodeLiteral(texts[i]!) : encodeConversation(tokenizer, messages),
    );
    const { temperature = 0, topP = 1, seed = 0 } = options;
    const sampling = temperature > 0 ? { temperature, topP, seeds: prompts.map((_, i) => `${seed} ${i}`) } : undefined;
    let done = 0;
    const outputs = await target.generate(
      patch,
      { prompts, maxNewTokens: options.maxNewTokens, sampling },
      {
        onToken: ({ last }) =>
          terminal.onProgress({ label: 'Answering', done: (done += Number(last)), total: prompts.length }),
      },
    );
    const generations = outputs.map((ids, i) => ({
      prompt: texts[i]!,
      ...(!isPlain(conversations[i]!) && { messages: conversations[i]! }),
      text: tokenizer.decode(ids),
      token_ids: ids,
      input_tokens: prompts[i]!.length,
      output_tokens: ids.length,
    }));
    terminal.result(
      options.json,
      {
        ...model.identity,
        patch_sha256: patch?.sha256 ?? null,
        provider: runtimeInfo(model.execution).provider,
        ...(sampling && { sampling: { temperature, top_p: topP, seed } }),
        generations,
      },
      () => generations.flatMap(({ prompt, text }, i) => [...(i > 0 ? [''] : []), `> ${prompt}`, ...text.split('\n')]),
    );
  });
}
