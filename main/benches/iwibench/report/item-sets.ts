// Which of an editor's episodes may be pooled, given that each family's items have their own version.
import { groupBy } from '../../../common/lists';
import { isItemVersion, newestOf } from '../item-versions';
import type { EpisodeRow } from './rows';

const isMixed = (rows: readonly EpisodeRow[]): boolean =>
  [...groupBy(rows, ({ family }) => family).values()].some(
    (some) => new Set(some.map(({ family_version }) => family_version)).size > 1,
  );

/** The version that names rows which are pooled: the newest of ours, or else the one that they share. */
export function itemSetOf(rows: readonly EpisodeRow[]): string {
  const versions = rows.map(({ family_version }) => family_version);
  return versions.every(isItemVersion) ? newestOf(versions) : versions[0]!;
}

/**
 * The set of items that each of one editor's rows counts under. Our rows are one set unless a family has two versions
 * among them. Then each source, such as an experiment, stays whole if it can, and otherwise each row goes by its own.
 */
export function itemSetsOf(sources: readonly (readonly EpisodeRow[])[]): Map<EpisodeRow, string> {
  const ours = sources.map((rows) => rows.filter(({ family_version }) => isItemVersion(family_version)));
  const apart = [...groupBy(ours.flat(), ({ family_version }) => family_version).values()];
  const bySource = [...groupBy(ours, itemSetOf).values()].map((some) => some.flat());
  const sets = [[ours.flat()], bySource].find((candidate) => !candidate.some(isMixed)) ?? apart;
  const names = new Map(sources.flat().map((row) => [row, row.family_version]));
  for (const rows of sets) {
    const name = itemSetOf(rows);
    for (const row of rows) names.set(row, name);
  }
  return names;
}
