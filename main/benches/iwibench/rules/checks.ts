// The simple checks of a user's own task.
import { UserError } from '../../../common/errors';
import { testInTime } from '../../../common/patterns';
import { countPhrase, piecesOf, withoutEmphasis } from '../../../common/phrases';
import { quote } from '../../../common/text';
import { fail, pass, type AnswerVerdict } from './verdict';

/** These read what the model says freely. */
export const TEXT_CHECKS = ['equals', 'contains', 'lacks', 'pattern', 'unchanged'] as const;

export const CHECKS = [...TEXT_CHECKS, 'prefers'] as const;

export interface Check {
  rule: 'check';
  check: (typeof CHECKS)[number];
  /** The one value that it checks for. Empty for `unchanged`. */
  answers: string[];
  case_sensitive?: boolean;
  /** For `prefers`: the value and its rival. The model's answer is whichever it finds likelier. */
  among?: string[];
}

function matches(pattern: RegExp, text: string): boolean {
  const found = testInTime(pattern, text);
  if (found !== undefined) return found;
  throw new UserError(
    `The pattern ${quote(pattern.source)} takes too long on an answer, so there is no score. Avoid nested repeats such as (a+)+.`,
  );
}

/** Only with the `u` flag does `\p{L}` mean a letter, but that flag refuses some common escapes, such as `\-`. */
function patternOf(source: string, flags: string): RegExp {
  try {
    return new RegExp(source, `u${flags}`);
  } catch {
    return new RegExp(source, flags);
  }
}

/** What may stand around a whole answer without being part of it. */
const WRAPPERS = [
  /^```\w*\n([^]*)```$/,
  /^(?:#+|[-*•>]) ([^]*)$/,
  /^([^]*?[^.!])[.!。]$/,
  /^["“„«「]([^]*)["”“»」]$/,
  /^['‘]([^]*)['’]$/,
  /^\$\$?([^$]*)\$\$?$/,
  /^\\[([]([^]*)\\[)\]]$/,
  /^\\(?:boxed|text)\{([^]*)\}$/,
];

/** The answer, then what is left of it as each wrapper comes off. */
function unwrapped(answer: string): string[] {
  const inner = [...WRAPPERS.map((wrapper) => wrapper.exec(answer)?.[1]?.trim()), withoutEmphasis(answer)].find(
    (one) => one !== undefined && one !== answer,
  );
  return [answer, ...(inner ? unwrapped(inner) : [])];
}

export function check(
  { check: kind, answers, case_sensitive: exact, among }: Check,
  text: string,
  base: string,
): AnswerVerdict {
  const value = (answers[0] ?? '').normalize();
  const shown = quote(value.trim());
  switch (kind) {
    case 'equals': {
      const read = (one: string): string => piecesOf(one.trim().replace(/(?<=.)\.$/, ''), exact).join(' ');
      const isEqual = unwrapped(text.trim()).some((form) => read(form) === read(value));
      return isEqual ? pass(`Equals ${shown}.`) : fail(`Does not equal ${shown}.`);
    }
    case 'contains':
    case 'lacks': {
      const found = countPhrase(text, value.trim(), { isCased: exact }) > 0;
      return (found === (kind === 'contains') ? pass : fail)(`${found ? 'Contains' : 'Lacks'} ${shown}.`);
    }
    case 'pattern':
      return matches(patternOf(value, exact ? '' : 'i'), text.normalize())
        ? pass('Matches the pattern.')
        : fail('Does not match the pattern.');
    case 'prefers': {
      const rival = quote(among![1]!);
      return piecesOf(text, true).join() === piecesOf(value, true).join()
        ? pass(`Prefers ${shown} to ${rival}.`)
        : fail(`Prefers ${rival} to ${shown}.`);
    }
    case 'unchanged':
      return text === base.trim() ? pass("Is the base's answer.") : fail("Differs from the base's answer.");
  }
}
