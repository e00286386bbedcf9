// Prompts as a solver takes them, and what an MLP's neurons hold at their tokens. Such a state is called a key.
import { UserError } from '../../common/errors';
import { formatCount, quote } from '../../common/text';
import type { LowRank } from '../../infer/interventions';
import { partOf } from '../../model/architectures/parts';
import { type Asked, encodeAsked } from '../../model/frames';
import type { OpenModel } from '../../model/open';
import type { Tokenizer } from '../../model/tokenizer';
import { concatenate, type NdArray, rowOf, wholeRegion } from '../../tensor/array';
import { addScaled } from '../../tensor/low-rank';
import { dot } from '../../tensor/summary';
import type { Solver } from './solver';

const MAX_EXAMPLE_TOKENS = 512;

/** In a chat, `start` is how the reply begins before the answer. */
export interface Prompt extends Asked {
  start?: string;
}

export const tokensOf = (tokenizer: Tokenizer, prompt: Prompt): number[] => [
  ...encodeAsked(tokenizer, prompt),
  ...tokenizer.encodeContinuation(prompt.start ?? ''),
];

export const roomIn = ({ checkpoint }: OpenModel): number =>
  Math.min(MAX_EXAMPLE_TOKENS, checkpoint.architecture.dimensions.context);

/** Throws unless the model can be fitted on a prompt of the user's. */
export function checkPrompt(model: OpenModel, prompt: Prompt, answer?: string): void {
  if (prompt.prompt.trim() === '') throw new UserError('A prompt is empty. Type one.');
  if (answer?.trim() === '') throw new UserError(`The answer to ${quote(prompt.prompt)} is empty. Type one.`);
  const count = tokensOf(model.tokenizer, prompt).length + model.tokenizer.encodeContinuation(answer ?? '').length;
  if (count > roomIn(model))
    throw new UserError(
      `${quote(prompt.prompt, 40)} has ${formatCount(count)} tokens with its answer; the limit is ${roomIn(model)}. Shorten it.`,
    );
}

export function checkKept(model: OpenModel, keep: readonly Prompt[], edited: readonly Prompt[]): void {
  const idOf = (prompt: Prompt): string => tokensOf(model.tokenizer, { ...prompt, start: undefined }).join();
  const changing = new Set(edited.map(idOf));
  for (const prompt of keep) {
    checkPrompt(model, prompt);
    if (changing.has(idOf(prompt)))
      throw new UserError(`${quote(prompt.prompt)} is both to be changed and to be kept. Take it out of keep.`);
  }
}

/** Where a user's own words start among a prompt's tokens. */
export function ownStart(tokenizer: Tokenizer, prompt: Prompt): number {
  const [own, other] = [encodeAsked(tokenizer, prompt), encodeAsked(tokenizer, { ...prompt, prompt: '§' })];
  return Math.max(
    0,
    own.findIndex((token, i) => token !== other[i]),
  );
}

/** A prompt of `given` tokens, and an answer. */
export interface Example {
  tokens: number[];
  given: number;
  /** The readers give next to nothing before this token, so the search need not run those again. */
  from: number;
}

export function exampleOf(tokenizer: Tokenizer, prompt: Prompt, answer = ''): Example {
  const tokens = tokensOf(tokenizer, prompt);
  const from = prompt.raw ? 0 : ownStart(tokenizer, prompt);
  return { tokens: [...tokens, ...tokenizer.encodeContinuation(answer)], given: tokens.length, from };
}

/** Some tokens of a text. */
export interface Spot {
  tokens: readonly number[];
  positions: readonly number[];
}

/** The tokens of some texts, each only once where texts begin alike. */
export function spotsIn(
  texts: readonly (readonly number[])[],
  skips: (text: number, position: number) => boolean = () => false,
): Spot[] {
  const seen = new Set<string>();
  return texts
    .map((tokens, text) => ({
      tokens,
      positions: [...tokens.keys()].filter(
        (at) => !skips(text, at) && seen.size < seen.add(tokens.slice(0, at + 1).join()).size,
      ),
    }))
    .filter(({ positions }) => positions.length > 0);
}

/** By layer and then by spot: [positions, width]. */
export async function statesAt(
  { ask }: Solver,
  kind: 'mlp_hidden' | 'residual',
  spots: readonly Spot[],
  layers: readonly number[],
  interventions: readonly LowRank[] = [],
): Promise<NdArray[][]> {
  const captured = await ask('capture', { sequences: spots, layers, kinds: [kind], interventions });
  return layers.map((layer) => captured.map(({ activations }) => activations[layer]![kind]!));
}

export function stacked(parts: readonly Float32Array[], width: number): NdArray {
  const data = concatenate(parts);
  return { shape: [data.length / width, width], data };
}

export const rowsOf = (array: NdArray): Float32Array[] =>
  Array.from({ length: array.shape[0]! }, (_, i) => rowOf(array, i));

export function meanRow(arrays: readonly NdArray[]): Float32Array {
  const rows = arrays.flatMap(rowsOf);
  const total = new Float32Array(rows[0]!.length);
  for (const row of rows) addScaled(total, row, 1 / rows.length);
  return total;
}

/** What a layer's MLP writes for each key, before any bias or norm. */
export function outputsFor(
  { model, patch: { weights } }: Solver,
  layer: number,
  keys: readonly Float32Array[],
): Float32Array[] {
  const { tensor, isTransposed } = partOf(model.checkpoint.architecture, layer, 'mlp.out');
  const info = weights.tensor(tensor);
  const rows = rowsOf({ shape: info.shape, data: weights.read(info, wholeRegion(info.shape)) });
  return keys.map((key) => {
    if (!isTransposed) return Float32Array.from(rows, (row) => dot(row, key));
    const output = new Float32Array(rows[0]!.length);
    rows.forEach((row, i) => addScaled(output, row, key[i]!));
    return output;
  });
}
