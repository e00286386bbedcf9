// Which files of a Hub data set hold a split of a config: as its card says, or else by their names.
import { posix } from 'node:path';
import { Minimatch } from 'minimatch';
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { didYouMean, quote } from '../../../common/text';
import type { DatasetListing } from '../../../model/hub/dataset';

export const DEFAULT_CONFIG = 'ifbench_constraints';
const UNNAMED = 'default';

interface Part {
  config: string;
  split: string;
  file: string;
}

const patterns = z.union([z.string(), z.array(z.string())]);
const cardSchema = z.object({
  configs: z.array(
    z.object({
      config_name: z.string().default(UNNAMED),
      data_dir: z.string().default(''),
      data_files: z.union([patterns, z.array(z.object({ split: z.string(), path: patterns }))]).optional(),
    }),
  ),
});

/** As on the Hub, only `*`, `**`, `?` and `[…]` have a meaning. */
const GLOB_OPTIONS = { nobrace: true, noext: true, nonegate: true, nocomment: true };

/** The file's own name counts before its folders. As on the Hub, a file that names no split is `train`. */
const splitOf = (file: string): string =>
  file.split(/[^a-z]+/).findLast((word) => ['train', 'test', 'validation'].includes(word)) ?? 'train';

function configOf(file: string): string {
  const folders = file.split('/').slice(0, -1);
  return folders.find((folder) => !['data', 'train', 'test', 'validation'].includes(folder)) ?? UNNAMED;
}

function partsOf({ files, card }: DatasetListing): Part[] {
  const data = files.filter((file) => /\.(parquet|jsonl|ndjson|json)$/.test(file)).sort();
  const declared = (cardSchema.safeParse(card).data?.configs ?? []).flatMap(({ config_name, data_dir, data_files }) =>
    [data_files ?? '**'].flat().flatMap((entry) => {
      const named = typeof entry === 'string' ? { path: entry, split: data_files ? 'train' : undefined } : entry;
      const globs = [named.path].flat().map((path) => new Minimatch(posix.join(data_dir, path), GLOB_OPTIONS));
      return data
        .filter((file) => globs.some((glob) => glob.match(file)))
        .map((file) => ({ config: config_name, split: named.split ?? splitOf(file), file }));
    }),
  );
  if (declared.length > 0) return declared;
  // A repository may hold the same rows in two formats, and JSON that is not data.
  const format = [/\.parquet$/, /\.(jsonl|ndjson)$/].find((ending) => data.some((file) => ending.test(file)));
  return data
    .filter((file) => format?.test(file) ?? true)
    .map((file) => ({ config: configOf(file), split: splitOf(file), file }));
}

/** Takes the first of `splits` that exists. */
export function chooseFiles(id: string, listing: DatasetListing, splits: string[], wanted = DEFAULT_CONFIG): string[] {
  const parts = partsOf(listing);
  if (parts.length === 0) {
    throw new UserError(`${id} holds no data files; expected Parquet, JSON Lines or JSON. Check the id.`);
  }
  const configs = [...new Set(parts.map((part) => part.config))];
  const acceptable = wanted === DEFAULT_CONFIG ? [wanted, configs.length === 1 ? configs[0]! : UNNAMED] : [wanted];
  const config = acceptable.find((name) => configs.includes(name));
  if (config === undefined) {
    throw new UserError(
      `${id} has no config ${quote(wanted)}; expected one of ${quote(configs.join(', '), 300)}.${didYouMean(wanted, configs)}`,
    );
  }
  const ofConfig = parts.filter((part) => part.config === config);
  const present = [...new Set(ofConfig.map((part) => part.split))];
  const split = splits.find((name) => present.includes(name)) ?? (present.length === 1 ? present[0] : undefined);
  if (split === undefined) {
    throw new UserError(
      `${id} has the splits ${quote(present.join(', '), 300)}; expected ${splits.join(' or ')}. Download the one you want and use --data FILE.`,
    );
  }
  return [...new Set(ofConfig.filter((part) => part.split === split).map((part) => part.file))];
}
