// Our catalogue's candidates, and which side of the split each is on. Neither depends on a model.
import { jsonDigest } from '../../../common/hash';
import type { ModelIdentity } from '../../../model/checkpoint';
import { shortName } from '../episode';
import { buildTask, FAMILY_VERSION } from '../task';

export const CATALOGUE_VERSION = `${FAMILY_VERSION}-qualified`;
/** A family's candidates are its first seeds. */
export const TASKS_A_FAMILY = 100;
const TEST_TASKS = 15;

export const PARTITIONS = ['train', 'test'] as const;

export type Partition = (typeof PARTITIONS)[number];

const testSeeds = new Map<string, Set<number>>();

/** The parameter sets with the lowest hashes are the test partition. No two candidates share their parameters. */
export function partitionOf(family: string, seed: number): Partition {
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

/** The parts of one of our ids. */
export function parseCatalogueId(id: string): { family: string; seed: number; model: string } | undefined {
  const [version, family, seed = '', model, extra] = id.split('/');
  const isOurs =
    version === CATALOGUE_VERSION &&
    model &&
    extra === undefined &&
    /^\d+$/.test(seed) &&
    Number(seed) < TASKS_A_FAMILY;
  return isOurs ? { family: family!, seed: Number(seed), model } : undefined;
}
