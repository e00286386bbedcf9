import { check, type Check } from './checks';
import { type StatedInteger, statedInteger } from './stated-integer';
import { type StatedCopy, statedCopy, type StatedName, statedName } from './stated-text';
import { fail, type Verdict } from './verdict';

/** Raise it with any change that can alter a verdict or a reward. */
export const SCORER_VERSION = 'intraweight-1';

export type Rule = StatedInteger | StatedName | StatedCopy | Check;

/** `base` is the pristine model's completion, where this is another's. */
export function judge(item: Rule & { prompt: string }, completion: string, base = completion): Verdict {
  const text = completion.trim();
  if (text === '') return fail('Says nothing.');
  switch (item.rule) {
    case 'stated_integer':
      return statedInteger(item, text);
    case 'stated_name':
      return statedName(item, text);
    case 'stated_copy':
      return statedCopy(item, text);
    case 'check':
      return check(item, text, base);
  }
}
