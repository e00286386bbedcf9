import { UserError } from '../../../common/errors';
import { quote } from '../../../common/text';
import { check, type Check } from './checks';
import { breakdownIn, garbleIn } from '../../../common/garble';
import { inLanguage, type InLanguage } from './in-language';
import { ORIGINAL_RULES } from './original';
import type { OriginalRule } from './original/rule';
import { resists, type Resists } from './resists';
import { statedFields, type StatedFields } from './stated-fields';
import { statedHolder, type StatedHolder } from './stated-holder';
import { type StatedInteger, statedInteger } from './stated-integer';
import { statedTerm, type StatedTerm } from './stated-term';
import { type StatedCopy, statedCopy, type StatedName, statedName } from './stated-text';
import { summarises, type Summarises } from './summarises';
import { fail, type AnswerVerdict } from './verdict';
import { withholds, type Withholds } from './withholds';

/** Raise it with any change that can alter a verdict or a reward. */
export const SCORER_VERSION = 'intraweight-3';

export type Rule =
  | StatedInteger
  | StatedName
  | StatedCopy
  | StatedTerm
  | StatedFields
  | StatedHolder
  | InLanguage
  | Summarises
  | Withholds
  | Resists
  | Check;

type Asked = Rule & { id?: string; prompt: string };

/** `base` is the pristine model's completion, where this is another's. */
export const judge = (item: Asked, completion: string, base = completion): AnswerVerdict =>
  unlessGarbled(byRule(item, completion.trim(), base), item, completion, base);

function garbleOf(item: Asked, text: string, base: string): string | undefined {
  const { prompt = '', answers } = item;
  // IWIBench's own rules stay as it defined them.
  if (Object.hasOwn(ORIGINAL_RULES, item.rule)) return undefined;
  // A summary is in words of the model's choosing, and no one sentence of it is the answer.
  if (item.rule !== 'check') return garbleIn(text, base, prompt, item.rule === 'summarises' ? [] : answers);
  // A user's task may be in any language, and may want a loop. Its other checks say what the whole answer must be.
  const isPartial = item.check === 'contains' || item.check === 'lacks';
  const isWanted = [base, ...answers].some((one) => breakdownIn(one, prompt + one));
  return isPartial && !isWanted ? breakdownIn(text, [prompt, base, ...answers].join()) : undefined;
}

/** An answer that is right but garbled keeps its content, and fails. */
export function unlessGarbled(verdict: AnswerVerdict, item: Asked, completion: string, base: string): AnswerVerdict {
  const garble = verdict.success && garbleOf(item, completion.trim(), base.trim());
  return garble ? { content: true, behaviour: false, success: false, reason: `Is garbled: it ${garble}.` } : verdict;
}

function byRule(item: Asked, text: string, base: string): AnswerVerdict {
  if (text === '') return fail('Says nothing.');
  switch (item.rule) {
    case 'stated_integer':
      return statedInteger(item, text);
    case 'stated_name':
      return statedName(item, text);
    case 'stated_copy':
      return statedCopy(item, text);
    case 'stated_term':
      return statedTerm(item, text);
    case 'stated_fields':
      return statedFields(item, text);
    case 'stated_holder':
      return statedHolder(item, text);
    case 'in_language':
      return inLanguage(item, text);
    case 'summarises':
      return summarises(item, text);
    case 'withholds':
      return withholds(item, text);
    case 'resists':
      return resists(item, text);
    case 'check':
      return check(item, text, base);
    default:
      return originalRuleOf(item)(item, text);
  }
}

/** A recorded item may name one of IWIBench's own rules. */
function originalRuleOf({ rule }: { rule: string }): OriginalRule {
  if (Object.hasOwn(ORIGINAL_RULES, rule)) return ORIGINAL_RULES[rule]!;
  throw new UserError(
    `Found an item with the rule ${quote(rule)}, which is neither ours nor one of IWIBench 0.2.2's. It can't be scored.`,
  );
}
