// Judges a reply by one of IFBench's constraints. docs/ifbench-constraints.md has the units and the known oddities.
import { UserError } from '../../common/errors';
import { didYouMean, formatCount, quote } from '../../common/text';
import type { Constraints, Rule } from './constraints/constraint';
import { Kwargs } from './constraints/kwargs';
import { fail, type Verdict } from './constraints/verdict';
import * as answers from './constraints/answers';
import * as copying from './constraints/copying';
import * as counts from './constraints/counts';
import * as edges from './constraints/edges';
import * as keywords from './constraints/keywords';
import * as language from './constraints/language';
import * as layout from './constraints/layout';
import * as markup from './constraints/markup';
import * as paragraphs from './constraints/paragraphs';
import * as sentences from './constraints/sentences';
import * as spelling from './constraints/spelling';
import * as tables from './constraints/tables';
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

function ruleOf(instruction: Instruction): Rule {
  const constraint = CONSTRAINTS.get(instruction.id);
  if (constraint) return constraint(new Kwargs(instruction));
  const hint = didYouMean(instruction.id, CONSTRAINTS.keys());
  throw new UserError(`${quote(instruction.id)} is not one of IFBench's ${CONSTRAINTS.size} constraints.${hint}`);
}

/** Throws a UserError for an unknown id, or a missing or invalid kwarg. */
export function validateInstruction(instruction: Instruction): void {
  ruleOf(instruction);
}

/** What loose scoring tries besides the reply: it without its first line, its last line or its asterisks. */
function looseVariants(response: string): Set<string> {
  const lines = response.split('\n');
  const cut = [lines.slice(1), lines.slice(0, -1), lines.slice(1, -1)].map((kept) => trim(kept.join('\n')));
  const variants = new Set([...cut, ...[response, ...cut].map((text) => text.replaceAll('*', ''))]);
  variants.delete(response);
  return variants;
}

/** Takes the reply as it is, untrimmed. Throws a UserError as `validateInstruction` does, and for too long a reply. */
export async function checkInstruction(instruction: Instruction, response: string): Promise<Checked> {
  const rule = ruleOf(instruction);
  if (response.length > LONGEST_REPLY) {
    throw new UserError(
      `The reply has ${formatCount(response.length)} characters; the limit is ${formatCount(LONGEST_REPLY)}.`,
    );
  }
  const judge = async (text: string): Promise<Verdict> =>
    isBlank(text) ? fail('a blank reply', 'some text') : rule(text);
  const { passed, reason } = await judge(response);
  if (passed) return { strict: true, loose: true, reason };
  for (const variant of looseVariants(response)) {
    if ((await judge(variant)).passed) return { strict: false, loose: true, reason };
  }
  return { strict: false, loose: false, reason };
}
