// A user's own task: targets and controls with simple checks, kept as one file.
import { z } from 'zod';
import { messageOf, UserError } from '../../common/errors';
import { unfenced } from '../../common/lines';
import { parseLoosely, spellingKey } from '../../common/loose';
import { isRecord, parseData } from '../../common/parse';
import { didYouMean, formatCount, oneLine, quote } from '../../common/text';
import { type Item, MAX_NEW_TOKENS } from './episode';
import type { TaskDraft } from './families/family';
import { CHECKS } from './rules/checks';

export const OWN_FAMILY = 'own';
export const OWN_TASK_FORMAT = 'intraweight.task.v1';
export const MAX_OWN_ITEMS = 1000;
export const MAX_TASK_BYTES = 8e6;

export const ownItemSchema = z.strictObject({
  prompt: z.string().max(16_384),
  check: z.enum(CHECKS),
  value: z.string().max(4096).default(''),
  case_sensitive: z.boolean().optional(),
  /** What `prefers` compares the value with. */
  over: z.string().max(4096).optional(),
  /** Items that share a name are counted together beside the reward. */
  group_name: z.string().max(80).optional(),
  system: z.string().max(16_384).optional(),
  raw: z.boolean().optional(),
});

const items = z.array(ownItemSchema).max(MAX_OWN_ITEMS, `expected at most ${formatCount(MAX_OWN_ITEMS)} items`);

/** It also fits a task that is half typed. `problemOf` says what such an item lacks. */
export const ownTaskSchema = z.object({
  format: z.literal(OWN_TASK_FORMAT),
  title: z.string().max(200).default(''),
  objective: z.string().max(4000).default(''),
  max_new_tokens: z.int().min(1).max(MAX_NEW_TOKENS).default(48),
  targets: items,
  controls: items,
});

export type OwnItem = z.output<typeof ownItemSchema>;
export type OwnTask = z.output<typeof ownTaskSchema>;
export type OwnGroup = 'targets' | 'controls';

export function problemOf(
  { prompt, check, value, over = '', system, raw }: OwnItem,
  group: OwnGroup,
): string | undefined {
  if (prompt.trim() === '') return 'has no prompt. Type one';
  if (raw && system !== undefined) return 'is raw, so it has no place for its system prompt. Leave out one of the two';
  // An editor's tools ask in the model's own chat, so it could not practise such a target.
  if (group === 'targets' && check !== 'prefers' && (raw || system !== undefined))
    return `${raw ? 'is raw' : 'has a system prompt'}, which only a control or a prefers check can. Make it a control`;
  if (check === 'unchanged')
    return group === 'targets' ? "checks for no change, which a target can't. Make it a control" : undefined;
  if (value.trim() === '') return `has no value for its check, ${check}. Give one`;
  if (check === 'prefers' && over.trim() === '') return 'has no rival for its check, prefers. Give one under over';
  if (check === 'prefers' && over.trim() === value.trim()) return 'has the same value and rival. Change one';
  try {
    if (check === 'pattern') new RegExp(value).test('');
  } catch (error) {
    return `has the pattern ${quote(value)}, which is not a JavaScript regular expression (${oneLine(messageOf(error).split(': ').at(-1)!)})`;
  }
  return undefined;
}

export function ownDraft(task: OwnTask): TaskDraft {
  const itemsOf = (group: OwnGroup, noun: string): Item[] => {
    if (task[group].length === 0) throw new UserError(`This task has no ${noun}; a score needs at least one. Add one.`);
    return task[group].map((item, i) => {
      const problem = problemOf(item, group);
      if (problem) throw new UserError(`This task's ${noun} ${i + 1} ${problem}.`);
      const { value, over, group_name, ...rest } = item;
      return {
        ...rest,
        ...(item.check === 'prefers' && { among: [value.trim(), over!.trim()] }),
        ...(group_name?.trim() && { group_name: group_name.trim() }),
        id: `${noun}:${i}`,
        rule: 'check',
        answers: item.check === 'unchanged' ? [] : [value],
      };
    });
  };
  const [targets, controls] = [itemsOf('targets', 'target'), itemsOf('controls', 'control')];
  return {
    parameters: task,
    title: task.title.trim() || 'Your task',
    objective: task.objective.trim() || 'Make the targets pass, and keep the controls passing.',
    hint: () => '',
    practice: targets,
    visible: { calibration: [], targets },
    practiceControls: controls,
    practiceOverrides: [],
    calibration: [],
    targets,
    nearby: controls,
    override: [],
  };
}

export function parseOwnTask(text: string, name: string): OwnTask {
  const json = parseData(unfenced(text), name);
  const given = isRecord(json) ? Object.keys(json) : [];
  const lacking = Object.keys(ownTaskSchema.shape).filter((key) => !given.map(spellingKey).includes(spellingKey(key)));
  // Other keys are a writer's own notes, but a slip in this one would change every answer.
  const slip = lacking.includes('max_new_tokens')
    ? given.find((key) => /^max.*(tokens?|length)$/.test(spellingKey(key)) || didYouMean(key, ['max_new_tokens']))
    : undefined;
  if (slip !== undefined) throw new UserError(`${name} has ${quote(slip)}; expected max_new_tokens. Rename it.`);
  return parseLoosely(ownTaskSchema, json, name);
}
