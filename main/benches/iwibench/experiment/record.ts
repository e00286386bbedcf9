// An experiment's `experiment.json`, which says which run folder each episode has.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { ifMissing } from '../../../common/files';
import { readJobRecord } from '../../../harness/resumable/record';
import { runId } from '../run-folder';

export const FILE = 'experiment.json';
export const FORMAT = 'intraweight.experiment.v1';

const slotSchema = z.object({
  task: z.string(),
  family: z.string(),
  seed: z.union([z.number(), z.string()]),
  /** Which of the task's rollouts, from 0. */
  rollout: z.int(),
  run: runId,
  /** How far its run folder is known to have come. Version 0.1.0 didn't say. */
  state: z.enum(['queued', 'started', 'scored']).optional(),
  baselines: z.object({ empty: runId, random: runId }).partial(),
  /** Its folder under `replays/`, or why the new wordings aren't eligible. */
  new_wordings: z
    .union([z.object({ replay: z.string().regex(/^[0-9a-f]{32}$/) }), z.object({ ineligible: z.string() })])
    .optional(),
});

const schema = z.object({
  format: z.literal(FORMAT),
  /** What must stay the same for its scores to be pooled. */
  settings: z.record(z.string(), z.unknown()),
  /** The command's flags, for `--resume`. */
  options: z.record(z.string(), z.unknown()),
  /** Where its run folders were when it last ran. */
  workspace: z.string(),
  seconds: z.number(),
  episodes: z.array(slotSchema),
});

export type Slot = z.output<typeof slotSchema>;
export type ExperimentRecord = z.output<typeof schema>;

/** What a run asks of its folder. */
export type Wanted = Pick<ExperimentRecord, 'settings' | 'options' | 'workspace'> & { hasQueue?: boolean };

export async function readExperiment(folder: string): Promise<ExperimentRecord | undefined> {
  const record = await readJobRecord(join(folder, FILE), schema);
  if (!record || record.episodes.every(({ state }) => state)) return record;
  // A scored episode's row has its result as its source.
  const table = await readFile(join(folder, 'results.csv'), 'utf8').catch(ifMissing(''));
  const scored = new Set(table.match(/[0-9a-f]{48}(?=[/\\]results\.json)/g));
  for (const slot of record.episodes) if (scored.has(slot.run)) slot.state ??= 'scored';
  return record;
}
