// A fine-tune may have more or fewer rows than its base in the tensors that have a row for each token.
import { UserError } from '../../common/errors';
import { formatCount, plural, quote } from '../../common/text';
import type { Checkpoint } from '../../model/checkpoint';
import { Tokenizer } from '../../model/tokenizer';

/** A fine-tune is often saved without one. */
const tokenizerOf = ({ folder }: Checkpoint): Promise<Tokenizer | undefined> =>
  Tokenizer.open(folder).catch((error: unknown) => (error instanceof UserError ? undefined : Promise.reject(error)));

const idsFrom = (tokenizer: Tokenizer | undefined, first: number, stop: number): number[] =>
  [...(tokenizer?.spellings.keys() ?? [])].filter((id) => id >= first && id < stop);

const some = (tokenizer: Tokenizer, ids: readonly number[]): string =>
  `${plural(ids.length, 'token')}, such as ${quote(tokenizer.spellings.get(ids[0]!)!)}`;

/** Says what a patch can't carry of the fine-tune's vocabulary. It refuses one whose rows would mean something else in the base. */
export async function checkVocabulary(base: Checkpoint, other: Checkpoint): Promise<string[]> {
  const [ourRows, theirRows] = [base.architecture.dimensions.vocab, other.architecture.dimensions.vocab];
  const shared = Math.min(ourRows, theirRows);
  const theirs = await tokenizerOf(other);
  if (!theirs && ourRows === theirRows) return [];
  const ours = await tokenizerOf(base);
  const refuse = (problem: string): UserError =>
    new UserError(
      `${other.folder} ${problem}; expected this model's tokens, since a patch can't change them. Open the whole checkpoint with --model instead.`,
    );

  const warnings: string[] = [];
  const unlike = idsFrom(theirs, 0, shared).filter(
    (id) => ours && ours.spellings.get(id) !== theirs!.spellings.get(id),
  );
  if (unlike.length > 0)
    warnings.push(
      `Its tokenizer differs from this model's in ${some(theirs!, unlike)}. The patch has their rows, but carries no tokenizer.`,
    );

  if (theirRows < ourRows) {
    const lost = idsFrom(ours, shared, ourRows);
    // A vocabulary that is pruned is usually numbered anew.
    if (lost.length > 0 && (!theirs || unlike.length > 0))
      throw refuse(`has no rows for ${some(ours!, lost)}, and no tokenizer that numbers the others as this model does`);
    const kind = lost.length > 0 ? `They hold ${some(ours!, lost)}, which it can't read or write` : 'They are padding';
    warnings.push(
      `It lacks the last ${formatCount(ourRows - shared)} of this model's ${formatCount(ourRows)} token rows. ${kind}, and the patch leaves them as they are.`,
    );
  }

  if (theirRows > ourRows) {
    const stop = other.generation.stopIds.find((id) => id >= shared && id < theirRows);
    const added = idsFrom(theirs, shared, theirRows);
    // A token that only pads a batch is never part of a text.
    const inUse = added.filter((id) => id === stop || !theirs!.onlyPads(id));
    if (inUse.length > 0) throw refuse(`adds ${some(theirs!, inUse)}, that this model has no rows for`);
    if (stop !== undefined) throw refuse(`ends its answers with token ${stop}, which this model has no row for`);
    const kind = theirs
      ? 'They are padding.'
      : 'It has no tokenizer that we can read, so check that they are padding, and not new tokens.';
    warnings.push(
      `It has ${plural(theirRows - shared, 'token row')} beyond this model's ${formatCount(ourRows)}, which the patch leaves out. ${kind}`,
    );
  }
  return warnings;
}
