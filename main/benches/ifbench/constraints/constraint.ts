import type { Kwargs } from './kwargs';
import type { ConstraintVerdict } from './verdict';

export interface Rule {
  /** Judges text that is not blank. */
  (text: string): ConstraintVerdict | Promise<ConstraintVerdict>;
  /** The part of a cut-off text that more text would leave as this rule reads it. Without it, up to the last space. */
  finished?(text: string): string;
}

/**
 * By id. Each reads all its kwargs before it gives its rule, so that making the rule validates them. Where upstream's
 * checker departs from what its prompt asks, `asPublished` chooses upstream's.
 */
export type Constraints = Record<string, (kwargs: Kwargs, asPublished: boolean) => Rule>;

/** For a rule that reads single characters, and so can judge a word that was cut off. */
export const byCharacter = (rule: Rule): Rule => Object.assign(rule, { finished: (text: string) => text });
