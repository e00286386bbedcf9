import { z } from 'zod';
import { count, decoding } from '../../harness/single-turn/decoding';
import { IFBENCH_MODES } from './presets';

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

export type IfbenchRequest = z.output<typeof ifbenchSchema>;
