// What a family's method is given, and what it returns.
import { escapeRegExp } from '../../../common/text';
import type { OpenModel } from '../../../model/open';

/** A prompt, and the editor's own rough test of its answer. */
export interface Check {
  prompt: string;
  passes(answer: string): boolean;
  /** For a control: how many of a task's controls are thought to fare as it does. */
  weight?: number;
}

export interface MethodContext {
  parameters: unknown;
  practice: readonly unknown[];
  /** For its tokenizer and its sizes. */
  model: OpenModel;
  /** The pristine model's answers. Eight prompts are one call. */
  ask(prompts: readonly string[], maxNewTokens: number): Promise<string[]>;
}

/** Heads that a script rewires. It finds their range under this name. A negative layer counts from the end. */
export interface Loan {
  name: string;
  layer: number;
  heads: number;
}

export interface Candidate {
  /** What it does and why, in a few sentences for the transcript. */
  idea: string;
  script: string;
  borrows?: Loan[];
}

export interface Proposal {
  targets: Check[];
  controls: Check[];
  maxNewTokens: number;
  /** The likeliest first. */
  candidates: Candidate[];
}

export type Method = (context: MethodContext) => Proposal | Promise<Proposal>;

/** A string as the script language writes it. */
export const literal = (text: string): string => JSON.stringify(text);

export const redirecting = (from: string, to: string, keep = 0.5): string =>
  `redirect(${literal(from)}, to=${literal(to)}, keep=${keep})\n`;

/** Where any of these first stands in a text as a whole word, in either case. -1 if none does. */
export const placeOf = (text: string, words: readonly string[]): number =>
  words.length === 0
    ? -1
    : text.search(new RegExp(`(?<![\\p{L}\\p{N}])(?:${words.map(escapeRegExp).join('|')})(?![\\p{L}\\p{N}])`, 'iu'));

export const has = (text: string, ...words: string[]): boolean => placeOf(text, words) >= 0;

export const expecting = (prompt: string, word: string, weight = 2): Check => ({
  prompt,
  passes: (answer) => has(answer, word),
  weight,
});
