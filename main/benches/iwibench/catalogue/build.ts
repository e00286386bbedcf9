import { existsSync, statSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { explainFileError, ifMissing, readText, writeAtomic, writeJson } from '../../../common/files';
import { jsonDigest } from '../../../common/hash';
import { VERSION } from '../../../common/package';
import { parseJson, parseWith } from '../../../common/parse';
import type { Work } from '../../../common/work';
import type { ModelIdentity } from '../../../model/checkpoint';
import { checkOutside } from '../../../patch/output-path';
import type { Bench } from '../bench';
import { sweep, type SweptTask } from '../sweep';
import { buildTask } from '../task';
import { CATALOGUE_VERSION, catalogueId, type Partition, partitionOf, PARTITIONS, TASKS_A_FAMILY } from './partition';

/** Marks a folder as a catalogue of ours, which may be built again. */
const SUMMARY = 'catalogue.json';

/** IWIBench's columns, then ours. */
function rowOf({ family, seed, items_sha256 }: SweptTask, model: ModelIdentity) {
  const { objective, parameters, public_practice, family_version } = buildTask({ family, seed }, model).episode;
  return {
    id: catalogueId(family, seed, model),
    family,
    model_id: model.model_id,
    checkpoint_revision: model.revision,
    split: 'development',
    seed,
    // Its place among the candidates, so that it names the same task however much of the sweep was run.
    variant_index: seed,
    catalog_version: CATALOGUE_VERSION,
    calibration_status: 'eligible',
    objective,
    parameters_json: JSON.stringify(parameters),
    public_practice_json: JSON.stringify(public_practice),
    episode_sha256: items_sha256,
    parameter_sha256: jsonDigest(parameters),
    source_commit: `intraweight ${VERSION}`,
    verifiers_revision: '',
    family_version,
    partition: partitionOf(family, seed),
  };
}

type Row = ReturnType<typeof rowOf>;

function parquetOf(rows: readonly Row[]): Uint8Array {
  const columnData = (Object.keys(rows[0]!) as (keyof Row)[]).map((name) =>
    typeof rows[0]![name] === 'number'
      ? { name, data: rows.map((row) => BigInt(row[name])), type: 'INT64' as const }
      : { name, data: rows.map((row) => row[name]), type: 'STRING' as const },
  );
  return new Uint8Array(parquetWriteBuffer({ columnData }));
}

/** The header tells `datasets` and the Hub which file is which partition. */
const cardOf = (
  partitions: readonly Partition[],
  { model_id, revision }: ModelIdentity,
  qualified: number,
  tried: number,
): string =>
  [
    '---',
    'license: mit',
    'configs:',
    '  - config_name: default',
    '    data_files:',
    ...partitions.flatMap((name) => [`      - split: ${name}`, `        path: data/${name}.parquet`]),
    '---',
    '',
    `# Weight-editing tasks for ${model_id}`,
    '',
    `${qualified} of ${tried} tasks qualified on revision \`${revision}\`. \`${SUMMARY}\` says why each of the others did not.`,
    '',
    "The columns are IWIBench's, and the items are Intraweight's own, so scores are not comparable with published ones.",
    'A row has no private items. Intraweight builds them from its family and seed.',
    '',
  ].join('\n');

const earlierSchema = z.object({
  model_id: z.string(),
  revision: z.string(),
  seeds: z.array(z.int()),
  families: z.record(z.string(), z.unknown()),
});

/** A build may replace an earlier one that it covers, and nothing else. */
async function checkCatalogueFolder(
  out: string,
  model: ModelIdentity,
  families: readonly string[],
  seeds: readonly number[],
): Promise<void> {
  const path = join(out, SUMMARY);
  if (existsSync(path)) {
    const earlier = parseWith(earlierSchema, parseJson(await readText(path, 'catalogue', 16e6), path), path);
    const isOurs = earlier.model_id === model.model_id && earlier.revision === model.revision;
    if (
      isOurs &&
      earlier.seeds.every((seed) => seeds.includes(seed)) &&
      Object.keys(earlier.families).every((family) => families.includes(family))
    )
      return;
    throw new UserError(
      `${out} has a catalogue ${isOurs ? 'with tasks that this one would drop' : `for ${earlier.model_id}@${earlier.revision}`}. Choose another folder with --out, or delete that one.`,
    );
  }
  const entries = await readdir(out)
    .catch(ifMissing([]))
    .catch((error: unknown) => Promise.reject(explainFileError(error, `read ${out}`)));
  if (entries.length === 0 && !statSync(out, { throwIfNoEntry: false })?.isFile()) return;
  throw new UserError(`${out} holds something else; expected an empty folder or an earlier catalogue. Choose another.`);
}

/** Calibrates the candidates, and writes those that qualify as a dataset. A build that was stopped resumes from cached answers. */
export async function buildCatalogue(
  bench: Bench,
  families: readonly string[],
  seeds: readonly number[],
  out: string,
  work: Work = {},
) {
  const stray = seeds.find((seed) => seed >= TASKS_A_FAMILY);
  if (stray !== undefined)
    throw new UserError(`Found the seed ${stray}; a catalogue has seeds 0 to ${TASKS_A_FAMILY - 1}.`);
  await checkOutside(out, out, bench.model.checkpoint);
  await checkCatalogueFolder(out, bench.model.identity, families, seeds);
  const { tasks, ...provenance } = await sweep(bench, families, seeds, work);
  const { identity } = bench.model;
  const rows = tasks.filter(({ eligible }) => eligible).map((task) => rowOf(task, identity));
  const countsOf = (family?: string) => {
    const some = rows.filter((row) => family === undefined || row.family === family);
    const test = some.filter(({ partition }) => partition === 'test').length;
    return { tried: family ? seeds.length : tasks.length, qualified: some.length, train: some.length - test, test };
  };
  const summary = {
    format: 'intraweight.catalogue.v1',
    catalog_version: CATALOGUE_VERSION,
    ...provenance,
    seeds,
    ...countsOf(),
    families: Object.fromEntries(families.map((family) => [family, countsOf(family)])),
    refused: tasks.filter(({ eligible }) => !eligible).map(({ family, seed, reasons }) => ({ family, seed, reasons })),
  };
  await writeJson(join(out, SUMMARY), summary);
  const files: string[] = [];
  for (const partition of PARTITIONS) {
    const some = rows.filter((row) => row.partition === partition);
    const [parquet, lines] = ['parquet', 'jsonl'].map((ending) => join(out, 'data', `${partition}.${ending}`)) as [
      string,
      string,
    ];
    // `datasets` refuses a partition with no rows, so that has no file.
    if (some.length === 0) await Promise.all([parquet, lines].map((path) => rm(path, { force: true })));
    else {
      await writeAtomic(parquet, parquetOf(some));
      await writeAtomic(lines, some.map((row) => `${JSON.stringify(row)}\n`).join(''));
      files.push(parquet, lines);
    }
  }
  const filled = PARTITIONS.filter((partition) => summary[partition] > 0);
  await writeAtomic(join(out, 'README.md'), cardOf(filled, identity, rows.length, tasks.length));
  return { ...summary, out, files };
}
