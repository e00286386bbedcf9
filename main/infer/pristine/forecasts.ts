import { LRUCache } from 'lru-cache';
import { sha256 } from '../../common/hash';
import { decode } from '../../tensor/dtype';
import { normOf, subtractFrom } from '../../tensor/summary';
import type { Job } from '../generate';
import type { Variant } from '../variant';

/** Tells edits apart by what they touch, and not by how much. */
const kindOf = ({ weights, editedTokens }: Variant): string =>
  sha256(`${weights.touched.map(({ name }) => name).join()} ${[...editedTokens].join()}`);

/** Whether a token's edited row is nearer to another token's than to what it was. */
function readsAs({ weights, checkpoint }: Variant, token: number, other: number): boolean {
  const table = weights.tensor(checkpoint.architecture.embedding);
  const distanceTo = (row: number): number =>
    normOf(
      subtractFrom(
        decode(weights.readRows(table, token, 1), table.dtype),
        decode(checkpoint.readRows(table, row, 1), table.dtype),
      ),
    );
  return distanceTo(other) < distanceTo(token);
}

/** Guesses at patched answers that are better than the pristine ones. A wrong one costs time, and changes no token. */
export class Forecasts {
  private readonly latest = new LRUCache<string, readonly number[]>({ max: 2000 });

  /** Someone who tunes an edit gets much the same answers each time. */
  note(variant: Variant, jobs: readonly Job[], answers: readonly (readonly number[])[]): void {
    const kind = kindOf(variant);
    jobs.forEach(({ prompt }, i) => this.latest.set(`${kind} ${prompt.join()}`, answers[i]!));
  }

  /** What the last edit of this kind said, or else the pristine answer to the prompt that this one now reads as. */
  of(variant: Variant, jobs: readonly Job[], others: readonly Job[]): (readonly number[] | undefined)[] {
    const kind = kindOf(variant);
    return jobs.map(({ prompt }) => {
      const isTwin = ({ prompt: other }: Job): boolean =>
        other !== prompt &&
        other.length === prompt.length &&
        prompt.every(
          (token, i) => token === other[i] || (variant.editedTokens.has(token) && readsAs(variant, token, other[i]!)),
        );
      return this.latest.get(`${kind} ${prompt.join()}`) ?? others.find(isTwin)?.draft;
    });
  }
}
