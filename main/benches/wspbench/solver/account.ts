// What a solver's attempt has cost, and how it was served. It lies in the attempt's file, under `account`.
import { z } from 'zod';
import { failureKind } from '../../../harness/llm/failure';
import { servedSchema } from '../../../harness/llm/served';
import { usageSchema } from '../../../harness/llm/usage';
import type { AttemptRecord } from '../access/record';

const accountSchema = z.object({
  /** Every request that was paid for, whether or not its reply became a turn. */
  requests: z.array(usageSchema.nullable()),
  served: z.array(servedSchema),
  cache_write_price: z.number().optional(),
  dropped_parameters: z.array(z.string()).optional(),
  ignored_parameters: z.array(z.string()).optional(),
  /** The kind of the attempt's `failure`. */
  failure: failureKind.optional(),
});

export type Account = z.output<typeof accountSchema>;

/** Without one, as for a person, the turns are all that it cost. */
export const accountOf = ({ account, turns }: AttemptRecord): Account =>
  accountSchema.safeParse(account).data ?? { requests: turns.map(({ usage }) => usage ?? null), served: [] };
