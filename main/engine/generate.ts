import { concatenate, rowOf } from '../tensor/array';
import { argmax } from '../tensor/summary';
import { Batch } from './batch';
import type { Pause, Variant } from './model';

export interface GenerateOptions {
  maxNewTokens: number;
  pause?: Pause;
  onToken?: (event: TokenEvent) => void;
}

export interface TokenEvent {
  /** Which prompt. */
  index: number;
  token: number;
  last: boolean;
}

function penalize(logits: Float32Array, seen: readonly number[], penalty: number): void {
  for (const id of new Set(seen)) logits[id] = logits[id]! > 0 ? logits[id]! / penalty : logits[id]! * penalty;
}

/** Greedy continuations, each ending with its stop token if it reached one. A prompt's result never depends on the others. */
export async function generate(
  variant: Variant,
  prompts: readonly (readonly number[])[],
  { maxNewTokens, pause = () => undefined, onToken }: GenerateOptions,
): Promise<number[][]> {
  for (const prompt of prompts) variant.checkInput(prompt, maxNewTokens);
  const { stopIds, repetitionPenalty } = variant.checkpoint.generation;
  const { hidden } = variant.dimensions;
  const sequences = prompts.map((prompt, index) => ({
    index,
    tokens: [...prompt],
    ownFrom: prompt.length - 1,
    output: [] as number[],
  }));
  const batch = new Batch(sequences, variant.dimensions);

  for (let step; (step = batch.next());) {
    const residuals = await variant.forward(step, batch.cache, pause);
    const ready = step.parts.filter(({ sequence, first, count }) => first + count === sequence.tokens.length);
    if (ready.length === 0) continue;
    const lastRows = ready.map(({ row, count }) =>
      residuals.subarray((row + count - 1) * hidden, (row + count) * hidden),
    );
    const logits = await variant.logits(concatenate(lastRows), pause);
    for (const [i, { sequence }] of ready.entries()) {
      if (repetitionPenalty !== 1) penalize(rowOf(logits, i), sequence.tokens, Math.fround(repetitionPenalty));
      const token = argmax(rowOf(logits, i));
      const last = sequence.output.push(token) >= maxNewTokens || stopIds.includes(token);
      if (!last) sequence.tokens.push(token);
      onToken?.({ index: sequence.index, token, last });
    }
  }
  return sequences.map(({ output }) => output);
}
