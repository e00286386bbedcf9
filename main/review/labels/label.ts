// One reviewer's opinion of one rollout. docs/formats.md describes the format.
import { z } from 'zod';
import { columnKey } from '../../common/csv';
import { fingerprintSchema } from '../rollouts/fingerprint';

export const LABEL_FORMAT = 'intraweight.label.v1';
export const VERDICTS = ['accept', 'reject', 'unsure'] as const;
export const LABEL_LIMITS = { reviewer: 80, note: 10_000, tags: 32, tag: 60, cites: 100 };

export type LabelVerdict = (typeof VERDICTS)[number];

const citationSchema = z.union(
  [
    z.object({ call: z.int().positive() }),
    z.object({ tensor: z.string().max(500), row: z.int().nonnegative(), token: z.string().max(2000).optional() }),
  ],
  'expected {call} or {tensor, row}, with whole numbers',
);

/** The same name typed on two systems is the same name. */
const name = (limit: number) => z.string().trim().normalize('NFC').min(1).max(limit);

export const reviewerName = name(LABEL_LIMITS.reviewer);

export const newLabelSchema = z.object({
  rollout: z.string().min(1).max(200),
  trace_id: z.string().max(500).nullable(),
  reviewer: reviewerName,
  /** Null where it was cleared, or only a note or tags were given. */
  verdict: z.enum(VERDICTS).nullable(),
  tags: z.array(name(LABEL_LIMITS.tag)).max(LABEL_LIMITS.tags, `expected up to ${LABEL_LIMITS.tags}. Remove some`),
  note: z.string().max(LABEL_LIMITS.note),
  cites: z.array(citationSchema).max(LABEL_LIMITS.cites, `expected up to ${LABEL_LIMITS.cites}. Remove some`),
  /** The reward was hidden when the verdict was given. */
  blind: z.boolean(),
  /** The rollout as it was then. */
  saw: fingerprintSchema.optional(),
});

export const labelSchema = z.object({
  format: z.literal(LABEL_FORMAT),
  id: z.string().min(1).max(200),
  ...newLabelSchema.shape,
  /** The name that it was given under, where a merge had to choose another. */
  signed: reviewerName.optional(),
  // Python's `str` puts a space before the time, and its `%z` no colon in the offset.
  time: z
    .string()
    .transform((time) => time.replace(' ', 'T').replace(/([+-]\d\d)(\d\d)$/, '$1:$2'))
    .pipe(z.iso.datetime({ offset: true })),
});

export type NewLabel = z.output<typeof newLabelSchema>;
export type Label = z.output<typeof labelSchema>;

/** Under the id that its rollout has in this workspace. `changed` says that the rollout holds something else by now. */
export type Attached = Label & { changed?: true };

export const isLabelHeader = (names: readonly string[]): boolean =>
  ['rollout', 'reviewer', 'verdict'].every((wanted) => names.some((column) => columnKey(column) === wanted));

export const inOrder = (a: Label, b: Label): number =>
  Date.parse(a.time) - Date.parse(b.time) || (a.id < b.id ? -1 : 1);

/** A time after all of these labels, and no earlier than `now`. */
export const after = (labels: readonly Label[], now: number): string =>
  new Date(labels.reduce((latest, { time }) => Math.max(latest, Date.parse(time) + 1), now)).toISOString();
