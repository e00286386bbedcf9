import type { Kwargs } from './kwargs';
import type { Verdict } from './verdict';

/** Judges text that is not blank. */
export type Rule = (text: string) => Verdict | Promise<Verdict>;

/** By id. Each reads all its kwargs before it gives its rule, so that making the rule validates them. */
export type Constraints = Record<string, (kwargs: Kwargs) => Rule>;
