// Our catalogue's candidates, and which side of the split each is on. Neither depends on a model.
import { jsonDigest } from '../../../common/hash';
import type { ModelIdentity } from '../../../model/checkpoint';
import { shortName } from '../episode';
import { revisionOf } from '../families';
import { ITEM_VERSIONS, type ItemVersion, LATEST_ITEMS } from '../item-versions';
import { buildTask, keyAsOf, type TaskKey } from '../task';

const nameOf = (version: ItemVersion): string => `${version}-qualified`;

/** The catalogue that is built today. The rows and ids of the earlier ones still open, with the items that they had. */
export const CATALOGUE_VERSION = nameOf(LATEST_ITEMS);
export const OUR_CATALOGUES = ITEM_VERSIONS.map(nameOf);

/** The version of the items in one of our catalogues. Nothing, for another's. */
export const itemsOfCatalogue = (name: string): ItemVersion | undefined =>
  ITEM_VERSIONS.find((version) => nameOf(version) === name);

/** A family's candidates are its first seeds. */
export const TASKS_A_FAMILY = 100;
const TEST_TASKS = 15;

export const PARTITIONS = ['train', 'test'] as const;

export type Partition = (typeof PARTITIONS)[number];

const testSeeds = new Map<string, Set<number>>();

/** The test partition is the seeds that a family names, or else the parameter sets with the lowest hashes. No two candidates share their parameters. */
export function partitionOf(family: string, seed: number, asOf = LATEST_ITEMS): Partition {
  const named = revisionOf(family, asOf)?.testSeeds;
  if (named) return named.includes(seed) ? 'test' : 'train';
  if (!testSeeds.has(family)) {
    const hashes = Array.from({ length: TASKS_A_FAMILY }, (_, one) => ({
      seed: one,
      hash: jsonDigest(buildTask({ family, seed: one }, { model_id: 'none', revision: '' }).episode.parameters),
    }));
    const lowest = hashes.toSorted((a, b) => (a.hash < b.hash ? -1 : 1)).slice(0, TEST_TASKS);
    testSeeds.set(family, new Set(lowest.map((one) => one.seed)));
  }
  return testSeeds.get(family)!.has(seed) ? 'test' : 'train';
}

export const catalogueId = (family: string, seed: number, model: ModelIdentity): string =>
  `${CATALOGUE_VERSION}/${family}/${String(seed).padStart(3, '0')}/${shortName(model)}`;

/** The task and the model that one of our ids names. */
export function parseCatalogueId(id: string): { key: TaskKey; model: string } | undefined {
  const [catalogue = '', family = '', seed = '', model, extra] = id.split('/');
  const version = itemsOfCatalogue(catalogue);
  const isOurs = version && model && extra === undefined && /^\d+$/.test(seed) && Number(seed) < TASKS_A_FAMILY;
  return isOurs ? { key: keyAsOf(family, Number(seed), version), model } : undefined;
}
