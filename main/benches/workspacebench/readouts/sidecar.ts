// `<family>.meta.json`: what made the readouts beside it. Readouts from elsewhere have none.
import { z } from 'zod';
import { readJobRecord } from '../../../harness/resumable/record';

export const originSchema = z.object({
  model: z.object({ model_id: z.string(), revision: z.string() }),
  patch_sha256: z.string().nullable(),
  lens: z.object({ name: z.string() }).catchall(z.union([z.string(), z.number()])),
  bank_sha256: z.string(),
  plan: z.object({ all_cells: z.boolean(), keep_space: z.boolean(), layers: z.array(z.int()).nullable() }),
});

const plannedSchema = z.object({
  positions: z.array(z.int()),
  layers: z.array(z.int()),
  trimmed: z.boolean(),
  bos: z.boolean(),
  /** Of each hidden form, in this model's tokens. */
  token_counts: z.array(z.tuple([z.string(), z.int()])),
  /** The greedy answer to the gate's question, under these weights. */
  said: z.object({ text: z.string(), right: z.boolean() }).optional(),
});

const sidecarSchema = z.object({
  format: z.literal('intraweight.readouts'),
  version: z.literal(1),
  origin: originSchema,
  bank: z.string(),
  items: z.array(plannedSchema.extend({ id: z.string() })),
});

export type Origin = z.output<typeof originSchema>;
export type Planned = z.output<typeof plannedSchema>;
export type Sidecar = z.output<typeof sidecarSchema>;

export const sidecarPath = (readouts: string): string => `${readouts.replace(/\.jsonl$/i, '')}.meta.json`;

export const readSidecar = (readouts: string): Promise<Sidecar | undefined> =>
  readJobRecord(sidecarPath(readouts), sidecarSchema);
