import { UserError } from '../../common/errors';
import { PatchFile, withModel, work } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { terminal } from '../../harness/commands/terminal';
import { type Decoding, generateFor, isPlain } from '../generating';
import { readConversations } from './prompt-file';

export async function run(
  options: CommonOptions & Decoding & { prompts: string; system?: string; patch?: string },
): Promise<void> {
  const conversations = await readConversations(options.prompts, options.system);
  if (options.raw && !conversations.every(isPlain))
    throw new UserError(
      `${options.prompts} has a system prompt or a conversation, which needs the chat template. Leave out --raw.`,
    );
  const file = options.patch === undefined ? undefined : await PatchFile.read(options.patch);
  await withModel(options, async (model, inference) => {
    const result = await generateFor({ model, inference }, file?.on(model) ?? null, conversations, options, work);
    terminal.result(options.json, result, () =>
      result.generations.flatMap(({ prompt, text }, i) => [...(i > 0 ? [''] : []), `> ${prompt}`, ...text.split('\n')]),
    );
  });
}
