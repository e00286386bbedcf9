// Words as the single tokens that a head can notice.
import type { OpenModel } from '../../../model/open';

/** The word's token, or of several the rarest that is not in `common`. A vocabulary lists its rarer tokens later. */
export function cue(word: string, { tokenizer }: OpenModel, common = ''): string {
  const [ids, avoided] = [tokenizer.encodeContinuation(word), tokenizer.encodeContinuation(common)];
  const readable = ids.filter((id) => !tokenizer.piece(id).includes('\uFFFD'));
  const rare = readable.filter((id) => !avoided.includes(id));
  return tokenizer.piece(Math.max(...(rare.length > 0 ? rare : readable)));
}

/** Those of the texts that are one token. */
export const whole = (texts: readonly string[], { tokenizer }: OpenModel): string[] =>
  [...new Set(texts)].filter((text) => tokenizer.find(text) !== undefined);
