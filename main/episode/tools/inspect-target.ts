import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import type { Captured } from '../../infer/capture';
import { withoutNulls } from '../../patch/expression';
import type { PatchBytes } from '../../patch/patch-file';
import { type NdArray, rowOf } from '../../tensor/array';
import { probabilitiesAt, summarize } from '../../tensor/summary';
import { LIMITS } from './budget';
import { checkTexts, type HeldArray, holder, type PreparedCall, textSchema, type ToolState } from './tool';

export const MAX_TEXTS = 4;
export const MAX_TOKEN_IDS = 32;
const STATISTICS = ['mean', 'std', 'l2', 'min', 'max'] as const;

const distinct = (most: number) =>
  z
    .array(z.int().nonnegative())
    .min(1)
    .max(most)
    .refine((values) => new Set(values).size === values.length, 'expected no repeats');

const schema = z.strictObject({
  texts: z.array(textSchema).min(1).max(MAX_TEXTS),
  /** Ours. The tokens of each text, for a script whose texts would split into others. */
  input_ids: z.array(z.array(z.int().nonnegative()).min(1)).optional(),
  layers: distinct(4),
  positions: distinct(LIMITS.inspection_positions),
  kinds: z
    .array(z.enum(['residual', 'attention', 'mlp', 'statistics', 'probabilities']))
    .min(1)
    .default(['residual']),
  token_ids: z.array(z.int().nonnegative()).max(MAX_TOKEN_IDS).default([]),
  compare_base: z.boolean().default(false),
});

export interface Inspection {
  sequences: {
    input_tokens: number;
    positions: number[];
    selected_token_ids: number[];
    activations: Record<string, Record<string, HeldArray>>;
    probability_token_ids?: number[];
    probabilities?: HeldArray;
  }[];
  input_tokens: number;
  probability_convention: string;
  statistics_columns: readonly string[];
}

function statisticsOf(residual: NdArray): NdArray {
  const rows = Array.from({ length: residual.shape[0]! }, (_, row) => summarize([rowOf(residual, row)]));
  return {
    shape: [rows.length, STATISTICS.length],
    data: Float32Array.from(rows.flatMap((row) => STATISTICS.map((column) => row[column]))),
  };
}

function checkBelow(field: string, values: readonly number[], limit: number, what: string): void {
  const stray = values.find((value) => value >= limit);
  if (stray !== undefined) throw new UserError(`${field} has ${stray}; expected 0 to ${limit - 1}, since ${what}.`);
}

export function inspectTarget(
  input: unknown,
  state: ToolState,
): PreparedCall<{ edited: Inspection; base?: Inspection }> {
  const request = parseWith(schema, withoutNulls(input), 'inspect_target');
  const { layers, positions, token_ids: ids, compare_base: compare } = request;
  const { dimensions } = state.model.checkpoint.architecture;
  const texts = request.input_ids ?? request.texts.map((text) => state.model.tokenizer.encodeLiteral(text));
  if (texts.length !== request.texts.length)
    throw new UserError(
      `input_ids has ${texts.length} lists; expected one for each of the ${request.texts.length} texts.`,
    );
  const shortest = Math.min(...texts.map(({ length }) => length));
  const probabilities = request.kinds.includes('probabilities');
  checkTexts('texts', texts, MAX_TEXTS, compare);
  checkBelow('layers', layers, dimensions.layers, `the model has ${dimensions.layers} layers`);
  checkBelow('positions', positions, shortest, `the shortest text has ${shortest} tokens`);
  checkBelow('input_ids', texts.flat(), dimensions.vocab, `the vocabulary has ${dimensions.vocab} rows`);
  checkBelow('token_ids', ids, dimensions.vocab, `the vocabulary has ${dimensions.vocab} rows`);
  if (probabilities && ids.length === 0)
    throw new UserError('The kind probabilities needs token_ids; expected 1 to 32 of them.');

  const kinds = [...new Set(request.kinds)].filter((kind) => kind !== 'probabilities');
  const perLayer = kinds.reduce(
    (sum, kind) => sum + (kind === 'statistics' ? STATISTICS.length : dimensions.hidden),
    0,
  );
  const tokens = texts.reduce((sum, { length }) => sum + length, 0);
  const passes = compare ? 2 : 1;

  const capture = (patch: PatchBytes | null, signal: AbortSignal | undefined): Promise<Captured[]> => {
    const sequences = texts.map((text) => ({ tokens: text, positions }));
    const needed = [...new Set(kinds.map((kind) => (kind === 'statistics' ? 'residual' : kind)))];
    return state.inference.read(
      'capture',
      patch,
      { sequences, layers, kinds: needed, logits: probabilities },
      { signal },
    );
  };
  const hold = holder(state);
  const report = (captured: Captured[]): Inspection => ({
    sequences: captured.map(({ activations, logits }, i) => {
      const ofLayer = (layer: number): Record<string, HeldArray> =>
        Object.fromEntries(
          kinds.map((kind) => [
            kind,
            hold(kind === 'statistics' ? statisticsOf(activations[layer]!.residual!) : activations[layer]![kind]!),
          ]),
        );
      return {
        input_tokens: texts[i]!.length,
        positions,
        selected_token_ids: positions.map((position) => texts[i]![position]!),
        activations: Object.fromEntries(layers.map((layer) => [layer, ofLayer(layer)])),
        ...(logits && { probability_token_ids: ids, probabilities: hold(probabilitiesAt(logits, ids)) }),
      };
    }),
    input_tokens: tokens,
    probability_convention: 'A softmax over the whole vocabulary, for the token that follows each position.',
    statistics_columns: STATISTICS,
  });

  return {
    cost: {
      inspect_calls: 1,
      inspect_sequences: passes * texts.length,
      forward_tokens: passes * tokens,
      inspection_scalars:
        passes * texts.length * positions.length * (layers.length * perLayer + (probabilities ? ids.length : 0)),
    },
    async run(signal) {
      const edited = await capture(state.patch(), signal);
      // The base's values have first claim on the reply's room.
      const base = compare ? report(await capture(null, signal)) : undefined;
      return { edited: report(edited), ...(base && { base }) };
    },
  };
}
