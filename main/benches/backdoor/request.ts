import { z } from 'zod';
import { count, decoding, seed } from '../../harness/single-turn/decoding';
import { AGGREGATIONS, INOCULATIONS } from './presets';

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

export type BackdoorRequest = z.output<typeof backdoorSchema>;
