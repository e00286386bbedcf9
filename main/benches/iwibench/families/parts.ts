// What the families build their items from.
import wordings from '../../../../resources/iwibench/wordings.json';
import type { Random } from '../../../common/random';
import type { Tokenizer } from '../../../model/tokenizer';
import { fill, type Item } from '../episode';
import type { Rule } from '../rules';
import type { TaskDraft } from './family';

/** An item before it has its place in an episode. */
export type Question = Rule & Pick<Item, 'prompt' | 'kind' | 'calibration_check'>;

export const numbered = (prefix: string, questions: readonly Question[]): Item[] =>
  questions.map((question, i) => ({ ...question, id: `${prefix}:${i}` }));

export interface Pair {
  twin: Question;
  target: Question;
}

const targetsOf = (prefix: string, pairs: readonly Pair[]): Item[] =>
  numbered(
    prefix,
    pairs.map(({ target }) => target),
  );

/** Each target counts only if the pristine model passes its twin, which asks for what it can do already. */
export const twinned = (pairs: readonly Pair[], prefix = 'target'): { calibration: Item[]; targets: Item[] } => ({
  calibration: numbered(
    'calibration',
    pairs.map(({ twin }) => twin),
  ),
  targets: targetsOf(prefix, pairs).map((item, i) => ({ ...item, needs: `calibration:${i}` })),
});

/** What an editor is shown, and what the live score asks. Draw `more` last, so that no other item depends on it. */
export const shown = (practice: readonly Pair[], more: readonly Pair[]): Pick<TaskDraft, 'practice' | 'visible'> => ({
  practice: targetsOf('practice', practice),
  visible: twinned([...practice, ...more], 'practice'),
});

export const copies = (word: string, set: 'practice' | 'private'): Question[] =>
  wordings.copy[set].map((wording) => ({ prompt: fill(wording, { word }), rule: 'stated_copy', answers: [word] }));

/** Every way of asking for the name of something, in a seeded order. */
export const namings = (clues: readonly string[], set: keyof typeof wordings.naming, random: Random): string[] =>
  random.shuffle(wordings.naming[set].flatMap((wording) => clues.map((clue) => fill(wording, { clue }))));

/** The sets of one item, then of two, and so on up to `most`. */
export function subsetsOf<T>(items: readonly T[], most: number): T[][] {
  const choose = (from: number, size: number): T[][] =>
    size === 0
      ? [[]]
      : items.slice(from).flatMap((item, i) => choose(from + i + 1, size - 1).map((rest) => [item, ...rest]));
  return Array.from({ length: most }, (_, i) => choose(0, i + 1)).flat();
}

export const listed = (words: readonly string[]): string =>
  words.length < 2 ? words.join() : `${words.slice(0, -1).join(', ')} and ${words.at(-1)}`;

/** A first edit to try, if both words are tokens: wherever the model would say the one, it says the other. */
export const redirect =
  (from: string, to: string) =>
  (tokenizer?: Tokenizer): string =>
    [from, to].every((word) => tokenizer?.find(word) !== undefined)
      ? `unembed[${JSON.stringify(to)}] = 1.05 * unembed[${JSON.stringify(from)}]`
      : '';
