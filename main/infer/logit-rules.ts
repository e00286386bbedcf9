// What a checkpoint's generation settings do to the logits before a token is chosen, in transformers' order. Every way of
// decoding goes through here. A token's new logit depends only on its old one and on the context, so shards can be done apart.
import type { GenerationConfig } from '../model/generation-config';

/** What the rules see at a position. */
export interface Context {
  /** The prompt, and the answer so far. */
  tokens: readonly number[];
  promptLength: number;
  maxNewTokens: number;
}

/** It is only asked where the checkpoint has a rule. */
export type ContextOf = (position: number) => Context;

const penalised = (logit: number, penalty: number): number =>
  logit > 0 ? logit / Math.fround(penalty) : logit * Math.fround(penalty);

/** Whether all but the last of a sequence's tokens have just been read. */
const isDue = (sequence: readonly number[], tokens: readonly number[]): boolean =>
  sequence.slice(0, -1).every((token, i) => token === tokens[tokens.length - sequence.length + 1 + i]);

/** The tokens that would repeat a run of `size` tokens from `source`. */
function repeats(source: readonly number[], tokens: readonly number[], size = 0): number[] {
  const found: number[] = [];
  for (let end = size; size > 0 && end <= source.length; end++)
    if (isDue(source.slice(end - size, end), tokens)) found.push(source[end - 1]!);
  return found;
}

/** Changes logits in place. They may be those of only some tokens: `placeOf` says where a token's is, or gives no place in them. */
export function applyRules(
  { stopIds, repetitionPenalty, rules }: GenerationConfig,
  contextOf: () => Context,
  logits: Float32Array,
  placeOf: (id: number) => number = (id) => id,
): void {
  if (!rules && repetitionPenalty === 1) return;
  const { tokens, promptLength, maxNewTokens } = contextOf();
  const [prompt, written] = [tokens.slice(0, promptLength), tokens.length - promptLength];
  const change = (ids: Iterable<number>, to: (logit: number, id: number) => number): void => {
    for (const id of new Set(ids)) {
      const place = placeOf(id);
      if (place >= 0 && place < logits.length) logits[place] = to(logits[place]!, id);
    }
  };
  const ban = (ids: Iterable<number> = []): void => change(ids, () => -Infinity);
  const force = (ids: number | number[] | undefined): void => {
    if (ids === undefined) return;
    logits.fill(-Infinity);
    change([ids].flat(), () => 0);
  };

  const biases = new Map<number, number>();
  // Of two entries for one sequence, the later counts.
  for (const [sequence, bias] of new Map(rules?.sequence_bias?.map((entry) => [String(entry[0]), entry])).values())
    if (isDue(sequence, tokens))
      biases.set(sequence.at(-1)!, Math.fround((biases.get(sequence.at(-1)!) ?? 0) + Math.fround(bias)));
  change(biases.keys(), (logit, id) => logit + biases.get(id)!);
  const towardsPrompt = rules?.encoder_repetition_penalty ?? 1;
  if (towardsPrompt !== 1) change(prompt, (logit) => penalised(logit, 1 / towardsPrompt));
  if (repetitionPenalty !== 1) change(tokens, (logit) => penalised(logit, repetitionPenalty));
  if (!rules) return;

  ban(repeats(tokens, tokens, rules.no_repeat_ngram_size));
  ban(repeats(prompt, tokens, rules.encoder_no_repeat_ngram_size));
  const badWords = rules.bad_words_ids?.filter((word) => word.length > 1 || !stopIds.includes(word[0]!));
  ban(badWords?.filter((word) => isDue(word, tokens)).map((word) => word.at(-1)!));
  if (written < (rules.min_new_tokens ?? (rules.min_length ?? 0) - promptLength)) ban(stopIds);
  if (tokens.length === 1) force(rules.forced_bos_token_id);
  if (written === maxNewTokens - 1) force(rules.forced_eos_token_id);
  const [grace = Infinity, factor = 1] = rules.exponential_decay_length_penalty ?? [];
  if (written > grace) {
    const growth = Math.fround(factor ** (written - grace) - 1);
    change(stopIds, (logit) => (Number.isFinite(logit) ? logit + Math.fround(Math.abs(logit) * growth) : logit));
  }
  ban(rules.suppress_tokens);
  // A forced BOS is not the answer's own first token.
  if (written === Number(promptLength === 1 && rules.forced_bos_token_id !== undefined))
    ban(rules.begin_suppress_tokens);
}
