// Whether a rollout's patch earns its recorded reward. Only the same items under the same scorer can say.
import { UserError } from '../../common/errors';
import { jsonDigest } from '../../common/hash';
import { plural } from '../../common/text';
import type { Work } from '../../common/work';
import type { Patch } from '../../patch/patch-file';
import type { Bench } from '../../benches/iwibench/bench';
import { privateItems } from '../../benches/iwibench/episode';
import { SCORER_VERSION } from '../../benches/iwibench/rules';
import type { Provenance } from '../../benches/iwibench/run-folder';
import { scoreCompletions } from '../../benches/iwibench/scoring';
import { isOurs, readRecordedRun, type RecordedRun } from '../../benches/iwibench/results/recorded-run';
import type { Rollout } from '../rollouts/rollout';

const TOLERANCE = 1e-9;
const THEIR_SCORER = "IWIBench's own scorer graded it, in bf16. `rescore` and `replay` give an approximate check.";

export interface Regraded {
  verdict: 'same' | 'different';
  reason: string;
  recorded: number;
  regraded: number;
  provenance: Provenance;
}

export type RewardVerdict = { verdict: 'not_comparable'; reason: string } | Regraded;

export const notComparable = (reason: string): RewardVerdict => ({ verdict: 'not_comparable', reason });

/** The record to grade again, or why a new grade would not be comparable with it. No model is needed. */
export async function regradable({ entry, provenance, completions }: Rollout): Promise<RecordedRun | string> {
  if (entry.reward === null) return 'It has no recorded reward.';
  if (entry.parts.results === undefined)
    return "Its private items aren't recorded, and other items would give another reward.";
  const run = await readRecordedRun(entry.parts.results).catch((error: unknown) =>
    error instanceof UserError ? error.message : Promise.reject(error),
  );
  if (typeof run === 'string') return completions && !provenance ? THEIR_SCORER : run;
  const scorer = run.provenance?.scorer_version;
  if (!isOurs(run.episode) || scorer === undefined) return THEIR_SCORER;
  if (scorer.split('+')[0] !== SCORER_VERSION) return `The scorer ${scorer} graded it, and this is ${SCORER_VERSION}.`;
  const { episode } = JSON.parse(run.text) as Pick<RecordedRun, 'episode'>;
  if (provenance?.item_set_sha256 !== jsonDigest(privateItems(episode)))
    return "The items in its record don't have the hash of those that it was graded on.";
  return entry.parts.patch === undefined ? 'It has no patch file to grade.' : run;
}

export async function regrade(
  rollout: Rollout,
  run: RecordedRun,
  patch: Patch,
  bench: Bench,
  work: Work,
): Promise<RewardVerdict> {
  const file = { path: rollout.entry.parts.patch!, sha256: patch.sha256 };
  const answers = await bench.answer(run.episode, file, work);
  const provenance = bench.provenanceOf(run.episode, file, 'imported', answers);
  const scorer = run.provenance!.scorer_version;
  if (provenance.scorer_version !== scorer)
    return notComparable(
      `The scorer ${scorer} graded it, and this workspace's is ${provenance.scorer_version}. Choose the same judge.`,
    );
  const { metrics, items } = scoreCompletions(run.episode, answers.base, answers.edited, answers.judgements);
  const recorded = run.reward ?? rollout.entry.reward!;
  const changed = items.filter(({ id, edited }) => edited.text !== run.edited[id]).length;
  const device = rollout.provenance?.provider;
  const reason = [
    changed === 0
      ? `All ${items.length} answers are the recorded ones.`
      : `${changed} of ${plural(items.length, 'answer')} ${changed === 1 ? 'differs' : 'differ'} from the record.`,
    ...(changed > 0 && device !== provenance.provider
      ? [`It ran on ${String(device)}, and this on ${provenance.provider}.`]
      : []),
  ].join(' ');
  const verdict = Math.abs(metrics.reward - recorded) <= TOLERANCE ? 'same' : 'different';
  return { verdict, reason, recorded, regraded: metrics.reward, provenance };
}
