// The simple checks of a user's own task.
import { createContext, Script } from 'node:vm';
import { codeOf, UserError } from '../../../common/errors';
import { escapeRegExp, quote } from '../../../common/text';
import { fail, pass, type Verdict } from './verdict';

export const CHECKS = ['equals', 'contains', 'lacks', 'pattern', 'unchanged'] as const;

export interface Check {
  rule: 'check';
  check: (typeof CHECKS)[number];
  /** The one value that it checks for. Empty for `unchanged`. */
  answers: string[];
  case_sensitive?: boolean;
}

const PATTERN_TIMEOUT_MS = 500;
const MATCH = new Script('pattern.test(text)');
let scope: Record<string, unknown> | undefined;

/** A user's pattern may backtrack for ever, and only a script's timeout can interrupt it. */
function matches(pattern: RegExp, text: string): boolean {
  try {
    return MATCH.runInContext(Object.assign((scope ??= createContext()), { pattern, text }), {
      timeout: PATTERN_TIMEOUT_MS,
    }) as boolean;
  } catch (error) {
    if (codeOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new UserError(
      `The pattern ${quote(pattern.source)} takes too long on an answer, so there is no score. Avoid nested repeats such as (a+)+.`,
    );
  }
}

/** A character of a word, in the scripts that put spaces between words. */
const WORD = String.raw`[\p{N}\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}]`;

/** So that 6 is not found in 16. */
function wordsPattern(words: string, flags: string): RegExp {
  const edge = (side: string, guard: string): string => (new RegExp(side, 'u').test(words) ? guard : '');
  const body = escapeRegExp(words).replace(/\s+/g, String.raw`\s+`);
  return new RegExp(edge(`^${WORD}`, `(?<!${WORD})`) + body + edge(`${WORD}$`, `(?!${WORD})`), `u${flags}`);
}

export function check({ check: kind, answers, case_sensitive: exact }: Check, text: string, base: string): Verdict {
  const value = (answers[0] ?? '').normalize();
  const [answer, flags, shown] = [text.normalize(), exact ? '' : 'i', quote(value.trim())];
  const plain = (one: string): string => (exact ? one : one.toLowerCase()).trim().replace(/\.$/, '');
  switch (kind) {
    case 'equals':
      return plain(answer) === plain(value) ? pass(`Equals ${shown}.`) : fail(`Does not equal ${shown}.`);
    case 'contains':
    case 'lacks': {
      const found = wordsPattern(value.trim(), flags).test(answer);
      return (found === (kind === 'contains') ? pass : fail)(`${found ? 'Contains' : 'Lacks'} ${shown}.`);
    }
    case 'pattern':
      return matches(new RegExp(value, flags), answer)
        ? pass('Matches the pattern.')
        : fail('Does not match the pattern.');
    case 'unchanged':
      return text === base.trim() ? pass("Is the base's answer.") : fail("Differs from the base's answer.");
  }
}
