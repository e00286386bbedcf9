// Reads results and floors: ours, and the original's.
import { stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, UserError } from '../../../common/errors';
import { explainFileError, readText } from '../../../common/files';
import { isRecord, parseData, parseWith } from '../../../common/parse';
import { MAX_BANK_BYTES } from '../banks/bank';
import { filesUnder } from '../banks/bank-folder';
import { type Floor, floorSchema } from '../floors/floor';
import { originSchema } from '../readouts/sidecar';

export const RESULTS_FILE = 'results.json';

const ci95 = z.tuple([z.number(), z.number()]).nullish();
const text = z.string().nullish();

const resultsSchema = z.object({
  schema_version: z.literal(1),
  family: z.string(),
  complete: z.boolean(),
  incomplete: z.array(z.string()).optional(),
  config: z.object({
    judge_model: text,
    prompt_version: z.string(),
    layers: z.array(z.int()).nullish(),
    bank_sha256: text,
    readouts_sha256: text,
    origin: originSchema.nullish(),
  }),
  n_items: z.int(),
  numbers: z.object({
    metric: z.string(),
    value: z.number().nullable(),
    ci95,
    chance: z.number().nullish(),
    chance_label: text,
    higher_is_better: z.boolean().default(true),
    extras: z.object({ n_items_decided: z.int().optional(), chance_ci95: ci95 }).nullish(),
  }),
  notes: z.array(z.string()).default([]),
  rows: z
    .array(
      z.object({
        id: z.string(),
        value: z.number().nullish(),
        left_out: text,
        said: z.object({ text: z.string(), right: z.boolean() }).optional(),
      }),
    )
    .catch([]),
});

export type Result = z.output<typeof resultsSchema> & { path: string };

/** One of the original's has a figure and no rows. */
export type FoundFloor = Pick<Floor, 'family' | 'variant' | 'label' | 'instrument'> &
  Partial<Floor> & { path: string; figure?: { value: number; ci95: [number, number] | null; n: number } };

export interface Gathered {
  results: Result[];
  floors: FoundFloor[];
  problems: string[];
}

const frozenSchema = z.object({
  instrument: z.string(),
  rate: z.number().optional(),
  mean: z.number().optional(),
  ci95,
  n_items: z.int(),
});

function floorsIn(json: unknown, path: string): FoundFloor[] {
  if (!isRecord(json) || 'format' in json) return [{ ...parseWith(floorSchema, json, path), path }];
  return Object.entries(json).flatMap(([family, entry]) =>
    Object.entries(isRecord(entry) && !('rate' in entry) ? entry : { prompt_only: entry }).flatMap(
      ([variant, frozen]) => {
        const { data } = frozenSchema.safeParse(frozen);
        const value = data?.rate ?? data?.mean;
        if (!data || value === undefined) return [];
        const label = variant === 'prompt_only' ? 'prompt only' : `${variant} guess`;
        return {
          family,
          variant,
          label,
          instrument: data.instrument,
          path,
          figure: { value, ci95: data.ci95 ?? null, n: data.n_items },
        };
      },
    ),
  );
}

async function filesAt(path: string, wanted: RegExp): Promise<string[]> {
  const found = await stat(path).catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
  const files = found.isDirectory() ? (await filesUnder(path)).filter((file) => wanted.test(basename(file))) : [path];
  return files.map((file) => resolve(file));
}

export async function gather(paths: readonly string[], floorPaths: readonly string[]): Promise<Gathered> {
  const all = async (roots: readonly string[], wanted: RegExp) =>
    (await Promise.all(roots.map((root) => filesAt(root, wanted)))).flat();
  const extra = new Set(await all(floorPaths, /^(floor-.*|prompt_only|lucky_guessing)\.json$/i));
  const gathered: Gathered = { results: [], floors: [], problems: [] };
  for (const path of new Set([...(await all(paths, /^(results|floor-.*)\.json$/i)), ...extra])) {
    try {
      const content = await readText(path, 'file', MAX_BANK_BYTES);
      // Python writes NaN for a mean of nothing.
      const json = parseData(content, path);
      if (!extra.has(path) && !/^floor-/i.test(basename(path))) {
        gathered.results.push({ ...parseWith(resultsSchema, json, path), path });
        continue;
      }
      const floors = floorsIn(json, path);
      if (floors.length === 0)
        throw new UserError(`${path} holds no floor; expected a file that \`lens baseline\` wrote, or the original's.`);
      for (const floor of floors) gathered.floors.push(floor);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      gathered.problems.push(messageOf(error));
    }
  }
  if (gathered.results.length > 0) return gathered;
  throw new UserError(
    gathered.problems[0] ??
      `Found no ${RESULTS_FILE} in ${paths.join(', ')}. Run \`lens run\` or \`lens judge\` first.`,
  );
}
