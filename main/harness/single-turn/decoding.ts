// What the request of every suite holds: its name, and how replies are decoded.
import { z } from 'zod';
import { MAX_REPLIES } from './limits';

export const count = z.int().min(1).max(MAX_REPLIES);
export const seed = z.int().nonnegative();

export const decoding = {
  max_new_tokens: z.int().min(1).max(1e6),
  /** Null sends an endpoint none. */
  temperature: z.number().min(0).max(2).nullable(),
  top_p: z.number().min(0).max(1),
  sample_seed: seed,
};

export type Decoding = z.output<z.ZodObject<typeof decoding>>;
export type SuiteRequest = Decoding & { suite: string };
