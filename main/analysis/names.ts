// The names in a text, and others like them.
import type { OpenModel } from '../model/open';
import type { Tokenizer } from '../model/tokenizer';
import { nearestRows } from '../patch/readout';
import { Weights } from '../tensor/weights';

const CAPITALISED = /(?<![\p{L}\p{N}_])\p{Lu}\p{Ll}{2,30}(?![\p{L}\p{N}_])/gu;
const NEAREST = 400;

/** Each scan of the embedding takes about half a second. */
const known = new WeakMap<OpenModel, Map<number, number[]>>();

/** A vocabulary lists its commoner tokens first, so a name is a word that comes earlier with a capital than without. */
function isName(tokenizer: Tokenizer, word: string): boolean {
  const [upper, lower] = [word, word.toLowerCase()].map((form) => tokenizer.encodeContinuation(` ${form}`)) as [
    number[],
    number[],
  ];
  return lower.length > 1 || (upper.length === 1 && upper[0]! < lower[0]!);
}

/** In order, with repeats. */
export const namesIn = (tokenizer: Tokenizer, text: string): string[] =>
  (text.match(CAPITALISED) ?? []).filter((word) => isName(tokenizer, word));

/** Names of one token whose pristine embeddings are nearest to this one's, nearest first, without its own other forms. */
export async function namesLike(model: OpenModel, name: string, signal?: AbortSignal): Promise<string[]> {
  const { tokenizer, checkpoint } = model;
  const [first, weights] = [tokenizer.encodeContinuation(` ${name}`)[0]!, new Weights(checkpoint)];
  const rows = known.get(model) ?? known.set(model, new Map()).get(model)!;
  if (!rows.has(first)) {
    const nearest = await nearestRows(
      weights,
      weights.tensor(checkpoint.architecture.embedding),
      first,
      NEAREST,
      signal,
    );
    rows.set(
      first,
      nearest.map(({ id }) => id),
    );
  }
  return rows
    .get(first)!
    .map((id) => tokenizer.piece(id))
    .flatMap((piece) => namesIn(tokenizer, piece).filter((word) => piece === ` ${word}`))
    .filter((word) => word.slice(0, 3) !== name.slice(0, 3));
}
