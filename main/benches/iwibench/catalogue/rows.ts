// Task rows, ours or IWIBench's, and the tasks that they stand for.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { jsonDigest } from '../../../common/hash';
import { parseLoosely } from '../../../common/loose';
import { parseData, parseWith } from '../../../common/parse';
import { quote } from '../../../common/text';
import type { ModelIdentity } from '../../../model/checkpoint';
import { familyOf } from '../families';
import { SEED_KEYS } from '../episode';
import { buildTask, keyAsOf, type TaskKey } from '../task';
import { itemsOfCatalogue, OUR_CATALOGUES, type Partition, PARTITIONS, TASKS_A_FAMILY } from './partition';

/** The one catalogue of the original's that its description names. */
const ORIGINAL_VERSION = 'baseline-qualified-v1';

const WHOLE = 'expected a whole number, 0 or more';
const whole = z.union([z.int().nonnegative(), z.string().regex(/^\d+$/, WHOLE)], WHOLE);

const rowSchema = z.object({
  id: z.string().min(1),
  family: z.string().trim().toLowerCase(),
  model_id: z.string(),
  checkpoint_revision: z.string(),
  seed: whole.transform(String),
  variant_index: whole.transform(Number),
  catalog_version: z.string(),
  objective: z.string().nullish(),
  parameters_json: z.string(),
  partition: z.enum(PARTITIONS).nullish(),
});

export type TaskRow = Omit<z.output<typeof rowSchema>, 'parameters_json'> & { parameters: Record<string, unknown> };

/** `partition` is that of the row's file, for a row that names none. */
export function parseRow(value: unknown, place: string, partition?: Partition): TaskRow {
  const { parameters_json, ...row } = parseLoosely(rowSchema, value, place);
  const what = `${place}: parameters_json`;
  const parameters = parseWith(
    z.record(z.string(), z.unknown()),
    parseData(parameters_json, what, { seedKeys: SEED_KEYS }),
    what,
  );
  return { ...row, partition: row.partition ?? partition ?? null, parameters };
}

export const isForeign = ({ catalog_version }: TaskRow): boolean => !itemsOfCatalogue(catalog_version);

/** Throws unless we can build the row's private items. */
export function keyOfRow(row: TaskRow): TaskKey {
  const { id, catalog_version, model_id, parameters } = row;
  const version = itemsOfCatalogue(catalog_version);
  if (!version && catalog_version !== ORIGINAL_VERSION)
    throw new UserError(
      `The task ${quote(id)} is of the catalogue ${quote(catalog_version)}; we know ${OUR_CATALOGUES.join(', ')} and ${ORIGINAL_VERSION}.`,
    );
  const seed = Number.isSafeInteger(Number(row.seed)) ? Number(row.seed) : 0;
  const { id: family } = familyOf(row.family);
  const key = version
    ? keyAsOf(family, seed, version)
    : { family, seed, row: { id, catalog_version, model_id, seed: row.seed, parameters } };
  const { episode } = buildTask(key, { model_id, revision: row.checkpoint_revision });
  if (isForeign(row) || jsonDigest(episode.parameters) === jsonDigest(parameters)) return key;
  throw new UserError(
    `The task ${quote(id)} has other parameters than its seed gives. Build the catalogue again, or write a task file of your own.`,
  );
}

export const isFor = (row: TaskRow, { model_id, revision }: ModelIdentity): boolean =>
  row.model_id === model_id && row.checkpoint_revision === revision;

export interface RowRequest {
  family: string;
  seed?: number | string;
  variant_index?: number;
  catalog_version?: string;
}

/** The task that a service request names. One of a catalogue that we don't hold is refused, never replaced. */
export function keyOfRequest(
  { family, seed, variant_index: index, catalog_version: version }: RowRequest,
  model: ModelIdentity,
  rows: readonly TaskRow[],
): TaskKey {
  if (index === undefined && version === undefined) {
    if (typeof seed !== 'string') return { family, seed: seed ?? 0 };
    throw new UserError(`The seed is ${seed}; without a catalogue, expected at most ${Number.MAX_SAFE_INTEGER}.`);
  }
  if (index === undefined || version === undefined)
    throw new UserError('Found only one of variant_index and catalog_version; expected both, or a family and a seed.');
  const checkSeed = (actual: string): void => {
    // Clients send 0 when they have no seed.
    if (seed && String(seed) !== actual)
      throw new UserError(
        `The request has the seed ${seed}, but that task's is ${actual}. Check which catalogue it is from.`,
      );
  };
  const items = itemsOfCatalogue(version);
  if (items) {
    if (index < 0 || index >= TASKS_A_FAMILY)
      throw new UserError(`The variant_index is ${index}; expected 0 to ${TASKS_A_FAMILY - 1}.`);
    checkSeed(String(index));
    return keyAsOf(family, index, items);
  }
  const known = rows.filter((row) => row.catalog_version === version);
  if (known.length === 0)
    throw new UserError(
      `This host has no catalogue ${quote(version)}; it has ${[...new Set([...OUR_CATALOGUES, ...rows.map((row) => row.catalog_version)])].join(', ')}. Start it with --tasks and that catalogue's rows.`,
    );
  const matches = known.filter((row) => row.family === family && row.variant_index === index);
  const row = matches.find((one) => isFor(one, model));
  if (!row) {
    const cause = matches[0]
      ? `is for ${matches[0].model_id}@${matches[0].checkpoint_revision}, and this host has ${model.model_id}@${model.revision}`
      : 'is not among the rows that this host was given';
    throw new UserError(`The task ${index} of ${quote(family)} in ${version} ${cause}. Check --tasks and --model.`);
  }
  checkSeed(row.seed);
  return keyOfRow(row);
}
