import { groupBy } from '../../common/lists';
import { type Asked, encodeAsked } from '../../model/frames';
import type { OpenModel } from '../../model/open';
import type { GenerateRequest, GenerateWork, InferenceWork } from '../../infer/inference';
import type { PristineAnswers } from './pristine-answers';

/** Runs prompts under one set of weights. */
export type Generator = (request: GenerateRequest, work: GenerateWork) => Promise<number[][]>;

export interface AskOptions<Prompt> extends InferenceWork {
  maxNewTokens: number;
  /** Only for the pristine weights. Each answer is stored as it ends, so cancelled work resumes. */
  cache?: PristineAnswers;
  /** Only for edited weights: what they start from, so that only what the edit changes is computed. */
  from?: PristineAnswers;
  /** Someone is waiting for so many first answers. */
  urgent?: number;
  /** Hears each answer grow, and once more when it is done. */
  onText?: (prompt: Prompt, text: string, done: boolean, ids: readonly number[]) => void;
}

/** A word that goes on from plain text has a space before it. */
const spaced = ({ chatTemplate }: OpenModel['tokenizer'], { prompt, raw }: Asked, answer: string): string =>
  (raw || chatTemplate === undefined) && /\S$/.test(prompt) ? ` ${answer}` : answer;

/** Greedy answers, by prompt. Prompts with the same tokens are run once. A prompt may bring its own `tokens`.
 * One with `among` is answered with the likeliest of those. */
export async function ask<Prompt extends Asked & { tokens?: number[]; among?: readonly string[] }>(
  { tokenizer }: OpenModel,
  generate: Generator,
  prompts: readonly Prompt[],
  options: AskOptions<Prompt>,
): Promise<Map<Prompt, string>> {
  const { maxNewTokens, cache, from, urgent, onText, signal, background } = options;
  const answers = new Map<Prompt, string>();
  const finish = (alike: readonly Prompt[], ids: readonly number[]): void => {
    for (const prompt of alike) {
      answers.set(prompt, tokenizer.decode(ids));
      onText?.(prompt, answers.get(prompt)!, true, ids);
    }
  };

  const tokensOf = (prompt: Prompt): number[] => prompt.tokens ?? encodeAsked(tokenizer, prompt);
  const missing: { alike: Prompt[]; tokens: number[]; output: number[] }[] = [];
  const choosing: { prompt: Prompt; among: number[][]; key: number[] }[] = [];
  for (const prompt of prompts.filter(({ among }) => among)) {
    const among = prompt.among!.map((answer) => tokenizer.encodeContinuation(spaced(tokenizer, prompt, answer)));
    // No prompt has such a token, so the key is that of this choice alone.
    const key = [tokensOf(prompt), ...among].flatMap((tokens) => [...tokens, -1]);
    const known = await cache?.get(key, 0);
    if (known) finish([prompt], known);
    else choosing.push({ prompt, among, key });
  }
  const choices = {
    prompts: choosing.map(({ prompt }) => tokensOf(prompt)),
    among: choosing.map(({ among }) => among),
    maxNewTokens,
  };
  for (const [i, ids] of (choosing.length > 0 ? await generate(choices, { signal, background }) : []).entries()) {
    await cache?.set(choosing[i]!.key, 0, ids).catch(() => undefined);
    finish([choosing[i]!.prompt], ids);
  }
  for (const alike of groupBy(
    prompts.filter(({ among }) => !among),
    (prompt) => tokensOf(prompt).join(),
  ).values()) {
    const tokens = tokensOf(alike[0]!);
    const known = await cache?.get(tokens, maxNewTokens);
    if (known) finish(alike, known);
    else missing.push({ alike, tokens, output: [] });
  }
  if (missing.length === 0) return answers;

  const stores: Promise<void>[] = [];
  const grown = new Set<(typeof missing)[number]>();
  // Tokens come in bursts, and an answer is shown once for each.
  const showGrown = (): void => {
    for (const { alike, output } of grown)
      for (const prompt of alike) onText?.(prompt, tokenizer.decode(output), false, output);
    grown.clear();
  };
  const onToken: GenerateWork['onToken'] = ({ index, token, last }) => {
    const { alike, tokens, output } = missing[index]!;
    output.push(token);
    if (!last) return void (onText && grown.add(missing[index]!).size === 1 && queueMicrotask(showGrown));
    grown.delete(missing[index]!);
    // A cache that can't be written to only makes the next run slower.
    if (cache) stores.push(cache.set(tokens, maxNewTokens, output).catch(() => undefined));
    finish(alike, output);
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
