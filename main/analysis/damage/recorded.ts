// Damage readings as files hold them.
import { z } from 'zod';
import { isRecord } from '../../common/parse';
import { type DamageReading, levelOf, PROSE_ONLY, type Spot } from './reading';

const text = z.string().max(20_000);
const amount = z.number().nonnegative();

export const spotSchema: z.ZodType<Spot> = z.object({
  kl: amount,
  prompt: text.optional(),
  system: text.optional(),
  context: text,
  base: text,
  patched: text,
  probability: z.object({ base: amount, patched: amount }),
});

/** The level follows from the drift, whatever the file says. */
export const readingSchema: z.ZodType<DamageReading> = z
  .object({ sample: z.string().max(100), drift: amount, worst: spotSchema.optional().catch(undefined) })
  .transform((reading) => ({ ...reading, level: levelOf(reading.drift) }));

/** The reading in a result's `metrics`, if they have one. */
export function recordedDamage(metrics: unknown): DamageReading | undefined {
  if (!isRecord(metrics)) return undefined;
  return readingSchema.safeParse(metrics.damage ?? { sample: PROSE_ONLY, drift: metrics.drift }).data;
}
