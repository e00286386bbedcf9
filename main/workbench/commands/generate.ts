import { runtimeInfo } from '../../compute/runtime';
import { PatchFile, withModel } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { readPrompts } from './prompt-file';
import { terminal } from '../../harness/commands/terminal';

export async function run(
  options: CommonOptions & {
    prompts: string;
    patch?: string;
    maxNewTokens: number;
    raw?: boolean;
    temperature?: number;
    topP?: number;
    seed?: number;
  },
): Promise<void> {
  const texts = await readPrompts(options.prompts);
  const file = options.patch === undefined ? undefined : await PatchFile.read(options.patch);
  await withModel(options, async (model, target) => {
    const { tokenizer } = model;
    const patch = file?.on(model) ?? null;
    const prompts = texts.map((text) => (options.raw ? tokenizer.encodeLiteral(text) : tokenizer.encodeChat(text)));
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
