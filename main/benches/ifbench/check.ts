// Judges a reply by one of IFBench's constraints. docs/side-effects.md has the units, and where upstream differs.
import { UserError } from '../../common/errors';
import { didYouMean, formatCount, quote } from '../../common/text';
import { finishedWords, UNDECIDED } from '../../harness/single-turn/undecided';
import * as answers from './constraints/answers';
import type { Constraints, Rule } from './constraints/constraint';
import * as copying from './constraints/copying';
import * as counts from './constraints/counts';
import * as edges from './constraints/edges';
import * as keywords from './constraints/keywords';
import { Kwargs } from './constraints/kwargs';
import * as language from './constraints/language';
import * as layout from './constraints/layout';
import * as markup from './constraints/markup';
import * as paragraphs from './constraints/paragraphs';
import * as sentences from './constraints/sentences';
import * as spelling from './constraints/spelling';
import * as tables from './constraints/tables';
import { fail, type ConstraintVerdict } from './constraints/verdict';
import type { Checked, Instruction } from './row';
import { isBlank, trim } from './text/characters';

/** In UTF-16 code units. */
export const LONGEST_REPLY = 2_000_000;

const TOPICS: { test: Constraints; train?: Constraints }[] = [
  answers,
  copying,
  counts,
  edges,
  keywords,
  language,
  layout,
  markup,
  paragraphs,
  sentences,
  spelling,
  tables,
];
const CONSTRAINTS = new Map(TOPICS.flatMap(({ test, train }) => Object.entries({ ...test, ...train })));

export const CONSTRAINT_IDS: { test: string[]; train: string[] } = {
  test: TOPICS.flatMap(({ test }) => Object.keys(test)).sort(),
  train: TOPICS.flatMap(({ train = {} }) => Object.keys(train)).sort(),
};

function ruleOf(instruction: Instruction, asPublished: boolean): Rule {
  const constraint = CONSTRAINTS.get(instruction.id);
  if (constraint) return constraint(new Kwargs(instruction), asPublished);
  const hint = didYouMean(instruction.id, CONSTRAINTS.keys());
  throw new UserError(`${quote(instruction.id)} is not one of IFBench's ${CONSTRAINTS.size} constraints.${hint}`);
}

/** Throws a UserError for an unknown id, or a missing or invalid kwarg. */
export function validateInstruction(instruction: Instruction): void {
  ruleOf(instruction, false);
  ruleOf(instruction, true);
}

/** The reply, then what loose scoring also tries: it without its first line, its last line or its asterisks. */
function variantsOf(response: string): string[] {
  const lines = response.split('\n');
  const shorter = [lines.slice(1), lines.slice(0, -1), lines.slice(1, -1)].map((kept) => trim(kept.join('\n')));
  return [...new Set([response, ...shorter].flatMap((text) => [text, text.replaceAll('*', '')]))];
}

const judge = async (rule: Rule, text: string): Promise<ConstraintVerdict> =>
  isBlank(text) ? fail('a blank reply', 'some text') : rule(text);

async function ofWhole(rule: Rule, response: string) {
  const { passed, reason } = await judge(rule, response);
  let loose = passed;
  for (const variant of variantsOf(response).slice(1)) loose ||= (await judge(rule, variant)).passed;
  return { strict: passed, loose, reason };
}

/** However a reply goes on, each of its variants starts with a variant of what has been written. */
async function ofCut(rule: Rule, response: string): Promise<Omit<Checked, 'as_published'>> {
  const verdicts: ConstraintVerdict[] = [];
  for (const variant of variantsOf(response))
    verdicts.push(await judge(rule, (rule.finished ?? finishedWords)(variant)));
  const decided = verdicts.map(({ passed, lasts }) => (lasts ? passed : null));
  return {
    strict: decided[0] ?? null,
    loose: decided.includes(true) ? true : decided.includes(null) ? null : false,
    reason: decided[0] === null ? `${UNDECIDED} ${(await judge(rule, response)).reason}` : verdicts[0]!.reason,
  };
}

/** Takes the reply as it is, untrimmed. Throws a UserError as `validateInstruction` does, and for too long a reply. */
export async function checkInstruction(instruction: Instruction, response: string, isCut = false): Promise<Checked> {
  const [ours, upstream] = [ruleOf(instruction, false), ruleOf(instruction, true)];
  if (response.length > LONGEST_REPLY) {
    throw new UserError(
      `The reply has ${formatCount(response.length)} characters; the limit is ${formatCount(LONGEST_REPLY)}.`,
    );
  }
  const { reason, ...verdicts } = await (isCut ? ofCut : ofWhole)(ours, response);
  const { strict, loose } = await ofWhole(upstream, response);
  return { ...verdicts, as_published: { strict, loose }, reason };
}
