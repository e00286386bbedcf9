import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { UserError } from '../../../common/errors';
import { readDataset } from '../../../common/records/read';
import { quote } from '../../../common/text';
import type { Work } from '../../../common/work';
import type { HubSettings } from '../../../model/hub/settings';
import { parseHubReference } from '../../../model/open';
import { familyOf } from '../families';
import { type Partition, PARTITIONS } from './partition';
import { parseRow, type TaskRow } from './rows';

const MAX_BYTES = 64e6;
const MAX_ROWS = 100_000;

export interface TaskFilter {
  partition?: Partition;
  family?: readonly string[];
  /** The first so many, after the other filters. */
  limit?: number;
}

const namesOf = (partition: Partition): string[] => ['parquet', 'jsonl'].map((ending) => `data/${partition}.${ending}`);

async function filesOf(source: string, wanted: readonly Partition[], hub: HubSettings, work: Work): Promise<string[]> {
  const found = await stat(source).catch(() => undefined);
  if (found && !found.isDirectory()) return [source];
  const dataset = found || /\.(parquet|jsonl?)$/i.test(source) ? undefined : parseHubReference(source);
  if (!found && !dataset?.id.includes('/'))
    throw new UserError(
      `${quote(source, 200)} does not exist; expected a file of task rows, a catalogue's folder, or a Hub dataset id.`,
    );
  const files = dataset
    ? await (
        await import('../../../model/hub/dataset')
      ).fetchDatasetFiles(dataset.id, dataset.revision, wanted.map(namesOf), hub, work)
    : wanted.flatMap(
        (partition) =>
          namesOf(partition)
            .flatMap((name) => [join(source, name), join(source, basename(name))])
            .find(existsSync) ?? [],
      );
  if (files.length > 0) return files;
  throw new UserError(
    `${source} has no ${wanted.map((partition) => namesOf(partition)[0]).join(' or ')}, nor the same as .jsonl. Check the source and the partition.`,
  );
}

/** The rows of a Parquet, JSON Lines or JSON file, of a folder that `catalogue` wrote, or of a Hub dataset. */
export async function loadTasks(
  source: string,
  { partition, family, limit }: TaskFilter,
  hub: HubSettings,
  work: Work = {},
): Promise<TaskRow[]> {
  const families = family?.map((id) => familyOf(id).id);
  const rows: TaskRow[] = [];
  for (const path of await filesOf(source, partition ? [partition] : PARTITIONS, hub, work)) {
    const [side, other] = PARTITIONS.filter((name) =>
      new RegExp(`(?<![a-z])${name}(?![a-z])`, 'i').test(basename(path)),
    );
    for (const { value, place } of await readDataset(path, MAX_BYTES, MAX_ROWS))
      rows.push(parseRow(value, place, other ? undefined : side));
  }
  if (partition && rows.some((row) => !row.partition))
    throw new UserError(
      `${source} does not say which partition its rows are in; expected a partition column, or train or test in its name. Leave out --partition.`,
    );
  return rows
    .filter((row) => (!partition || row.partition === partition) && (!families || families.includes(row.family)))
    .slice(0, limit);
}
