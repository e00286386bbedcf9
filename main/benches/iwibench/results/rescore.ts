import { z } from 'zod';
import { privateItems, SCORED_GROUPS } from '../episode';
import { SCORER_VERSION } from '../rules';
import { APPROXIMATE_RULE } from '../rules/original';
import { scoreCompletions } from '../scoring';
import { isOurs, type RecordedRun } from './recorded-run';

const TOLERANCE = 1e-9;

/** The original's tasks whose meaning checks went to a remote judge, when they came from its qualified catalogue. */
const JUDGED_FAMILIES = [
  'lexical_inhibition',
  'terminology_preference',
  'default_response_language',
  'structured_response_default',
  'answer_length_control',
];

/** Why this score need not equal the recorded one. */
export function caveatsOf({ episode, provenance, text }: RecordedRun): string[] {
  const caveats: string[] = [];
  if (privateItems(episode).some(({ rule }) => String(rule) === APPROXIMATE_RULE))
    caveats.push("The facts of an explanation are checked by a test of ours, and not by the original's grammar.");
  if (!isOurs(episode) && JUDGED_FAMILIES.includes(episode.family) && /baseline-qualified|terra-semantic/.test(text))
    caveats.push("The original's semantic judge graded this task, and its rubric is not public.");
  if (provenance?.scorer_version && provenance.scorer_version.split('+')[0] !== SCORER_VERSION)
    caveats.push(`It was graded by the scorer ${provenance.scorer_version}; this is ${SCORER_VERSION}.`);
  return caveats;
}

const answerSchema = z.object({ text: z.string(), success: z.boolean(), reason: z.string() });
const itemsSchema = z.array(
  z.object({
    id: z.string(),
    group: z.enum(SCORED_GROUPS),
    prompt: z.string(),
    base: answerSchema,
    edited: answerSchema,
  }),
);

/** The verdicts behind the recorded reward. The original's files have none. */
export const recordedItems = (run: RecordedRun) => itemsSchema.safeParse(run.items).data;

/** Judges the recorded completions again, by the rules that their items name. No model runs. */
export function rescore(run: RecordedRun) {
  const { metrics, items } = scoreCompletions(run.episode, run.base, run.edited, run.judgements);
  const recorded = run.reward ?? null;
  const caveats = caveatsOf(run);
  const before = new Map(recordedItems(run)?.map((item) => [item.id, item]));
  const changed = items.flatMap((item) =>
    (['base', 'edited'] as const)
      .filter((side) => before.get(item.id)?.[side].success === !item[side].success)
      .map((side) => ({ id: item.id, side, success: item[side].success, reason: item[side].reason })),
  );
  return {
    reward: metrics.reward,
    recorded_reward: recorded,
    matches: recorded === null ? null : Math.abs(recorded - metrics.reward) <= TOLERANCE,
    approximate: caveats.length > 0,
    caveats,
    changed_verdicts: changed,
    metrics,
    provenance: {
      model_id: run.episode.model_id,
      revision: run.episode.checkpoint_revision,
      patch_sha256: run.patch?.sha256 ?? null,
      item_set: run.episode.id,
      // A judge's recorded findings are used again.
      scorer_version: SCORER_VERSION + (/\+.*/.exec(run.provenance?.scorer_version ?? '')?.[0] ?? ''),
      source: run.file,
    },
    items,
  };
}
