// One reviewer's opinion of one rollout. docs/review-files.md describes the format.
import { z } from 'zod';

export const LABEL_FORMAT = 'intraweight.label.v1';
export const VERDICTS = ['accept', 'reject', 'unsure'] as const;
export const LABEL_LIMITS = { reviewer: 80, note: 10_000, tags: 32, tag: 60, cites: 100 };

export type Verdict = (typeof VERDICTS)[number];

const citationSchema = z.union(
  [
    z.object({ call: z.int().positive() }),
    z.object({ tensor: z.string().max(500), row: z.int().nonnegative(), token: z.string().max(2000).optional() }),
  ],
  'expected {call} or {tensor, row}, with whole numbers',
);

/** The same name typed on two systems is the same name. */
const name = (limit: number) => z.string().trim().normalize('NFC').min(1).max(limit);

export const newLabelSchema = z.object({
  rollout: z.string().min(1).max(200),
  trace_id: z.string().max(500).nullable(),
  reviewer: name(LABEL_LIMITS.reviewer),
  /** Null where it was cleared, or only a note or tags were given. */
  verdict: z.enum(VERDICTS).nullable(),
  tags: z.array(name(LABEL_LIMITS.tag)).max(LABEL_LIMITS.tags),
  note: z.string().max(LABEL_LIMITS.note),
  cites: z.array(citationSchema).max(LABEL_LIMITS.cites),
  /** The reward was hidden. */
  blind: z.boolean(),
});

export const labelSchema = z.object({
  format: z.literal(LABEL_FORMAT),
  id: z.string().min(1).max(200),
  ...newLabelSchema.shape,
  // Python's `str` puts a space before the time, and its `%z` no colon in the offset.
  time: z
    .string()
    .transform((time) => time.replace(' ', 'T').replace(/([+-]\d\d)(\d\d)$/, '$1:$2'))
    .pipe(z.iso.datetime({ offset: true })),
});

export type NewLabel = z.output<typeof newLabelSchema>;
export type Label = z.output<typeof labelSchema>;
