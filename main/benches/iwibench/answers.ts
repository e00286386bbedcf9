import type { OpenModel } from '../../model/open';
import type { GenerateRequest, GenerateWork, InferenceWork } from '../../infer/inference';
import type { PristineAnswers } from '../../harness/workspace/pristine-answers';

/** Runs prompts under one set of weights. */
export type Generator = (request: GenerateRequest, work: GenerateWork) => Promise<number[][]>;

export interface AskOptions extends InferenceWork {
  maxNewTokens: number;
  /** Gives a prompt's tokens, in place of the chat template. */
  encode?: (prompt: string) => number[];
  /** Only for the pristine weights. Each answer is stored as it ends, so cancelled work resumes. */
  cache?: PristineAnswers;
  /** Only for edited weights: what they start from, so that only what the edit changes is computed. */
  from?: PristineAnswers;
  /** Someone is waiting for so many first answers. */
  urgent?: number;
  /** Hears each answer grow, and once more when it is done. */
  onText?: (prompt: string, text: string, done: boolean, ids: readonly number[]) => void;
}

/** Greedy answers to chat prompts, by prompt. A repeated prompt is run once. */
export async function ask(
  { tokenizer }: OpenModel,
  generate: Generator,
  prompts: readonly string[],
  options: AskOptions,
): Promise<Map<string, string>> {
  const { maxNewTokens, cache, from, urgent, onText, signal, background } = options;
  const answers = new Map<string, string>();
  const finish = (prompt: string, ids: readonly number[]): void => {
    answers.set(prompt, tokenizer.decode(ids));
    onText?.(prompt, answers.get(prompt)!, true, ids);
  };

  const missing: { prompt: string; tokens: number[]; output: number[] }[] = [];
  for (const prompt of new Set(prompts)) {
    const tokens = options.encode?.(prompt) ?? tokenizer.encodeChat(prompt);
    const known = await cache?.get(tokens, maxNewTokens);
    if (known) finish(prompt, known);
    else missing.push({ prompt, tokens, output: [] });
  }
  if (missing.length === 0) return answers;

  const stores: Promise<void>[] = [];
  const grown = new Set<(typeof missing)[number]>();
  // Tokens come in bursts, and an answer is shown once for each.
  const showGrown = (): void => {
    for (const { prompt, output } of grown) onText?.(prompt, tokenizer.decode(output), false, output);
    grown.clear();
  };
  const onToken: GenerateWork['onToken'] = ({ index, token, last }) => {
    const { prompt, tokens, output } = missing[index]!;
    output.push(token);
    if (!last) return void (onText && grown.add(missing[index]!).size === 1 && queueMicrotask(showGrown));
    grown.delete(missing[index]!);
    // A cache that can't be written to only makes the next run slower.
    if (cache) stores.push(cache.set(tokens, maxNewTokens, output).catch(() => undefined));
    finish(prompt, output);
  };
  const folder = await (cache ?? from)?.traceFolder().catch(() => undefined);
  const drafts = from && (await Promise.all(missing.map(({ tokens }) => from.get(tokens, maxNewTokens))));
  const pristine = folder === undefined ? undefined : { folder, answers: drafts, urgent };
  try {
    await generate(
      { prompts: missing.map(({ tokens }) => tokens), maxNewTokens, pristine },
      { signal, background, onToken },
    );
  } finally {
    await Promise.all(stores);
  }
  return answers;
}
