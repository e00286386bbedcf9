// A rollout's recorded answers to its private items, with verdicts where we know the items' rules.
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { expectationOf, privateItems, SCORED_GROUPS, type ScoredGroup } from '../../benches/iwibench/episode';
import { isOurs, readRecordedRun } from '../../benches/iwibench/results/recorded-run';
import { recordedItems, rescore } from '../../benches/iwibench/results/rescore';
import type { Rollout } from '../rollouts/rollout';

interface Answer {
  text: string;
  success?: boolean;
  reason?: string;
}

export interface Answered {
  id: string;
  group: ScoredGroup;
  prompt: string;
  expects: string;
  base: Answer;
  edited: Answer;
}

const itemsSchema = z.array(z.object({ id: z.string(), prompt: z.string() })).catch([]);

async function judged(path: string): Promise<Answered[]> {
  const run = await readRecordedRun(path);
  const items = new Map(privateItems(run.episode).map((item) => [item.id, item]));
  // Another version of the scorer may have graded it, and the verdicts must be those of its reward.
  const recorded = recordedItems(run)?.filter(({ id }) => items.has(id));
  return (recorded ?? rescore(run).items).map((result) => {
    const item = items.get(result.id)!;
    return { ...result, expects: isOurs(run.episode) ? expectationOf(item) : [item.answers ?? []].flat().join(' or ') };
  });
}

export async function answersOf({ entry, episode = {}, completions }: Rollout): Promise<Answered[]> {
  try {
    if (entry.parts.results !== undefined) return await judged(entry.parts.results);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
  return SCORED_GROUPS.flatMap((group) =>
    itemsSchema.parse(episode[group]).flatMap(({ id, prompt }) => {
      const [base, edited] = [completions?.base[id], completions?.edited[id]];
      if (base === undefined || edited === undefined) return [];
      return { id, group, prompt, expects: '', base: { text: base }, edited: { text: edited } };
    }),
  );
}
