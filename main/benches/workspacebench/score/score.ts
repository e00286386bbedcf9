// Scores lined-up items, under the rule that an item with a gap and no hit is undecided.
import { mean, sum } from '../../../common/lists';
import { forEach, type Work } from '../../../common/work';
import type { NullKind } from '../family';
import type { Entry, Lineup } from './cases';
import type { Valued } from './metric';
import { foilsOf } from './nulls';
import type { Scorer, ItemScore } from './scorer';

export type LeftOut = NonNullable<Entry['leftOut']> | 'out_of_reach';

/** A judge may know a word by its translation, which could be one token. */
export const leftOutOf = ({ leftOut, outOfReach }: Entry, scorer: Scorer): LeftOut | undefined =>
  leftOut ?? (outOfReach && !scorer.judge ? 'out_of_reach' : undefined);

export const valueOf = ({ value, fragile, unjudged = 0 }: ItemScore, missing: number): number | null =>
  missing + unjudged > 0 && (fragile || value === 0) ? null : value;

/** For each item that has a part in it, the share of its foils that pass. */
export async function measureNull(
  kind: NullKind,
  { entries, sought }: Pick<Lineup, 'entries' | 'sought'>,
  scorer: Scorer,
  work: Work,
): Promise<(Valued & { id: string })[]> {
  const unreachable = new Set(entries.filter((entry) => entry.outOfReach && !scorer.judge).map(({ id }) => id));
  const pool = [...sought.values()].filter(({ item, hidden }) => !hidden.control && !unreachable.has(item.id));
  const rows = await forEach(
    'Measuring the null',
    entries.filter((entry) => !leftOutOf(entry, scorer)),
    async (entry) => {
      const foils = foilsOf(kind, entry, { scorer, pool, byId: sought });
      if (foils.length === 0) return [];
      const verdicts = await Promise.all(
        foils.map(async ({ item, hidden }) => scorer.score({ ...entry, item, hidden })),
      );
      // An unknown foil could have gone either way.
      const values = verdicts.map((verdict) => valueOf({ ...verdict, fragile: true }, entry.missing));
      const weight = mean(verdicts.map((verdict) => verdict.weight ?? 1));
      return {
        id: entry.id,
        value: values.includes(null) ? null : sum(values as number[]) / values.length,
        ...(weight !== 1 && { weight }),
      };
    },
    work,
  );
  return rows.flat();
}
