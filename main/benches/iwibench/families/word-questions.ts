// Questions that have the model name a thing from its clues, for the families that change the word it names it by.
import { interleave } from '../../../common/lists';
import type { Random } from '../../../common/random';
import { namings, type Question } from './parts';

type Wordings = Parameters<typeof namings>[1];

export function wordQuestions<Word extends { clues: string[] }>(
  pool: readonly Word[],
  kindOf: (entry: Word) => string,
  namesOf: (entry: Word) => string[],
  random: Random,
) {
  const naming = (entry: Word, prompt: string): Question & { rule: 'stated_term' } => ({
    prompt,
    kind: kindOf(entry),
    rule: 'stated_term',
    answers: namesOf(entry),
    rivals: pool.filter((other) => other !== entry).flatMap(namesOf),
  });
  return {
    /** Each question twice: its twin takes any name of the thing, its target none of the banned ones. */
    pairs: (chosen: readonly Word[], wordings: Wordings, bannedFor: (entry: Word) => string[]) =>
      interleave(
        chosen.map((entry) =>
          namings(entry.clues, wordings, random).map((prompt) => ({
            twin: naming(entry, prompt),
            target: { ...naming(entry, prompt), banned: bannedFor(entry) },
          })),
        ),
      ),
    /** One question on each word. */
    about: (some: readonly Word[], wordings: Wordings): Question[] =>
      some.map((entry) => naming(entry, namings(entry.clues, wordings, random)[0]!)),
  };
}
