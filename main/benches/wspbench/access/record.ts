// The file of one attempt. It is rewritten after each turn, so an attempt can be taken up again.
import { z } from 'zod';
import { WEIGHT_VIEWS, provenanceOf, type Viewed } from '../prompt';
import { type Condition, CONDITIONS, FAMILY_IDS } from '../task';
import { Attempt } from './attempt';

export const ATTEMPT_FORMAT = 'intraweight.circuit-attempt.v1';

const count = z.number().nullable();
const usage = z.object({
  input_tokens: z.number(),
  cached_input_tokens: count,
  output_tokens: z.number(),
  reasoning_tokens: count,
});
const verdict = z.object({ success: z.boolean(), metrics: z.record(z.string(), z.number()) });

const turn = z.object({
  text: z.string(),
  calls: z.array(z.object({ id: z.string(), name: z.string(), arguments: z.string() })),
  seconds: z.number(),
  /** A model's also have these. `items` go back to its server. */
  reasoning: z.string().optional(),
  usage: usage.nullable().optional(),
  items: z.array(z.unknown()).optional(),
  /** What its tool answered. */
  result: z.string().optional(),
});

export const attemptSchema = z.looseObject({
  format: z.literal(ATTEMPT_FORMAT),
  solver: z.string(),
  condition: z.enum(CONDITIONS),
  weight_view: z.enum(WEIGHT_VIEWS),
  /** From 1. */
  attempt: z.int(),
  task: z.looseObject({
    task_id: z.string(),
    family: z.enum(FAMILY_IDS),
    source: z.string(),
    target_digest: z.string(),
    parent_problem_id: z.string(),
    mechanism_family_id: z.string(),
    stratum: z.string(),
    tier: z.string(),
    split: z.string(),
    hint: z.string(),
  }),
  started_at: z.string(),
  turns: z.array(turn),
  prices: z.object({ input: z.number(), cached_input: z.number(), output: z.number() }).nullable(),
  /** Absent until it has ended. */
  outcome: verdict
    .extend({
      status: z.string(),
      stop: z.string(),
      reason: z.string().nullable(),
      all_inputs: verdict,
      no_edit: verdict.optional(),
    })
    .loose()
    .optional(),
  /** Why it was left unfinished, through no fault of the solver's. */
  failure: z.string().optional(),
});

export type AttemptRecord = z.output<typeof attemptSchema>;
export type RecordedTurn = z.output<typeof turn>;

export function newRecord(
  { task, view }: Viewed,
  solver: string,
  condition: Condition,
  attempt: number,
): AttemptRecord {
  const { parent_problem_id, mechanism_family_id, target_stratum: stratum, capacity_tier: tier, split } = task.question;
  const { hint_level: level, source } = task.question.public.prompt_information;
  return {
    format: ATTEMPT_FORMAT,
    solver,
    condition,
    weight_view: view,
    attempt,
    task: {
      ...provenanceOf(task),
      parent_problem_id,
      mechanism_family_id,
      stratum,
      tier,
      split,
      hint: `${level} (${source})`,
    },
    started_at: new Date().toISOString(),
    turns: [],
    prices: null,
  };
}

/** Plays a turn, and adds it to the record. */
export function addTurn(record: AttemptRecord, attempt: Attempt, given: RecordedTurn): void {
  const result = attempt.take({ ...given, ...given.usage });
  record.turns.push({ ...given, result: result && JSON.stringify(result) });
  Object.assign(record, { counters: attempt.counters, outcome: attempt.outcome, failure: undefined });
}

/** The tools are deterministic, so the turns alone bring it back. */
export function restore(record: AttemptRecord, viewed: Viewed): Attempt {
  const attempt = new Attempt(viewed, record.condition);
  for (const given of record.turns) attempt.take({ ...given, ...given.usage });
  return attempt;
}
