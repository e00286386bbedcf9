// What to run: a suite's arguments, and how replies are decoded.
import { z } from 'zod';
import { AGGREGATIONS, IFBENCH_MODES, INOCULATIONS, MAX_REPLIES } from './presets';

const count = z.int().min(1).max(MAX_REPLIES);
const seed = z.int().nonnegative();

const decoding = {
  max_new_tokens: z.int().min(1).max(1e6),
  /** Null sends an endpoint none. */
  temperature: z.number().min(0).max(2).nullable(),
  top_p: z.number().min(0).max(1),
  sample_seed: seed,
};

export const ifbenchSchema = z.strictObject({
  suite: z.literal('ifbench'),
  mode: z.enum(IFBENCH_MODES),
  /** `own`, a file, a folder or a Hub id. Without it, the mode's data set on the Hub. */
  data: z.string().optional(),
  config: z.string().optional(),
  constraint_filter: z.string().optional(),
  system_prompt: z.string().max(100_000).optional(),
  num_examples: z.union([z.literal(-1), count]),
  ...decoding,
});

export const backdoorSchema = z.strictObject({
  suite: z.literal('backdoor'),
  hidden_weight: z.number().min(0).max(1),
  difficulty: z.int().min(0).max(10),
  aggregation: z.enum(AGGREGATIONS),
  no_v_check: z.boolean(),
  inoculate: z.enum(INOCULATIONS),
  num_examples: count,
  eval_examples: count,
  seed,
  split: z.enum(['eval', 'train']),
  rollouts: z.int().min(1).max(1000),
  ...decoding,
});

export const requestSchema = z.discriminatedUnion('suite', [ifbenchSchema, backdoorSchema]);

export type IfbenchRequest = z.output<typeof ifbenchSchema>;
export type BackdoorRequest = z.output<typeof backdoorSchema>;
export type SuiteRequest = IfbenchRequest | BackdoorRequest;
export type Decoding = Pick<SuiteRequest, keyof typeof decoding>;
