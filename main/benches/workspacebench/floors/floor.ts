// A floor's file: a value for each item, so that a report can take it over the very items that a score has.
import { z } from 'zod';
import type { Family } from '../family';
import { estimate, estimateMean, type MetricFigure } from '../score/metric';

export const floorSchema = z.object({
  format: z.literal('intraweight.floor'),
  version: z.literal(1),
  family: z.string(),
  /** `prompt_only`, `uniform`, `blind`, `described`, or `null_` and a kind of null. */
  variant: z.string(),
  label: z.string(),
  /** The scorer's version. */
  instrument: z.string(),
  judge_model: z.string().nullable(),
  /** Those that the judge's server refused. */
  judge_dropped_parameters: z.array(z.string()).optional(),
  bank_sha256: z.string(),
  /** The readouts that a null was measured on. */
  readouts_sha256: z.string().nullable(),
  /** The model that described the prompts. */
  model: z.string().nullable(),
  /** The items that it was measured over. A pilot stands beside no score of others. */
  items: z.array(z.string()),
  /** Those of a null's cells. */
  layers: z.array(z.int()).nullable(),
  rows: z.array(
    z.object({
      id: z.string(),
      value: z.number().nullable(),
      weight: z.number().optional(),
      control: z.boolean().optional(),
    }),
  ),
});

export type Floor = z.output<typeof floorSchema>;

export const floorFile = (variant: string): string => `floor-${variant}.json`;

/** Only prompt-only has controls of its own to set against the others. */
export const estimateFloor = (
  metric: Family['metric'],
  { variant, rows }: Pick<Floor, 'variant' | 'rows'>,
): MetricFigure => (variant === 'prompt_only' ? estimate(metric, rows) : estimateMean(rows));
