// A results.json as we or the original wrote it.
import { stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { readText } from '../../../common/files';
import { parseData, parseWith } from '../../../common/parse';
import { type Episode, SEED_KEYS } from '../episode';
import { judgementsSchema } from '../judge/claims';

export const MAX_RESULTS_BYTES = 64e6;

const seedSchema = z.union([z.int().nonnegative(), z.string().regex(/^\d+$/)]).transform(String);

export const episodeFields = {
  id: z.string(),
  family: z.string(),
  family_version: z.string(),
  model_id: z.string(),
  checkpoint_revision: z.string(),
  seed: seedSchema,
};

const items = z.array(z.looseObject({ id: z.string(), prompt: z.string(), rule: z.string() }));
const completions = z.record(z.string(), z.string());

const schema = z.looseObject({
  trace_id: z.string().default(''),
  run_type: z.string().default(''),
  reward: z.number().nullish(),
  metrics: z.unknown().optional(),
  patch: z.looseObject({ sha256: z.string(), path: z.string().optional() }).nullish(),
  provenance: z.looseObject({ scorer_version: z.string(), mode: z.string() }).partial().optional(),
  episode: z.looseObject({
    ...episodeFields,
    calibration: items.default([]),
    targets: items,
    nearby_controls: items,
    general_controls: items,
    override_controls: items,
  }),
  base: completions,
  edited: completions,
  judgements: judgementsSchema.optional(),
});

export type RecordedRun = Omit<z.output<typeof schema>, 'episode'> &
  Pick<
    z.output<typeof schema>,
    'trace_id' | 'run_type' | 'reward' | 'patch' | 'provenance' | 'base' | 'edited' | 'judgements'
  > & {
    /** The rules check the fields of its items. */
    episode: Episode;
    /** The episode's, exactly. */
    seed: string;
    file: string;
    folder: string;
    text: string;
  };

/** `path` is the file, or its folder. */
export async function readRecordedRun(path: string): Promise<RecordedRun> {
  const file = resolve((await stat(path).catch(() => undefined))?.isDirectory() ? join(path, 'results.json') : path);
  const text = await readText(file, 'result', MAX_RESULTS_BYTES);
  const json = parseData(text, file, { seedKeys: SEED_KEYS });
  const run = parseWith(schema, json, `${file}, read as a results.json`);
  const episode = { ...run.episode, seed: (json as RecordedRun).episode.seed } as unknown as Episode;
  return { ...run, episode, seed: run.episode.seed, file, folder: dirname(file), text };
}

/** Whether its items and rules are ours, and not the original's. */
export const isOurs = ({ family_version }: Episode): boolean => family_version.startsWith('intraweight-');
