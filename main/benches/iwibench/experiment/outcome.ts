// How an episode stands, read from its run folder.
import { existsSync } from 'node:fs';
import type { DamageReading } from '../../../analysis/damage/reading';
import { recordedDamage } from '../../../analysis/damage/recorded';
import { type StopCondition, Transcript, TRANSCRIPT_FILE } from '../../../episode/editors/transcript';
import type { FailureKind } from '../../../harness/llm/failure';
import type { Served } from '../../../harness/llm/served';
import type { Usage } from '../../../harness/llm/usage';
import type { Workspace } from '../../../harness/workspace/workspace';
import { type Baseline, BASELINES } from '../baselines';
import { SCORER_VERSION } from '../rules';
import type { Results } from '../run-folder';
import { Runs } from '../runs';
import { scoreEpisode } from '../scoring';
import { TRACE_FILE } from '../trace';
import { type NewWordings, newWordingsOf, NOT_REPLAYED } from './new-wordings';
import type { Slot } from './record';

export interface Score {
  reward: number;
  strict_reward: number;
  run_dir: string;
}

type EpisodeName = Pick<Slot, 'task' | 'family' | 'seed' | 'rollout'>;

export interface EpisodeOutcome extends EpisodeName {
  /** Only a scored one has a reward. The others are taken up by the next run. */
  status: 'scored' | 'failed' | 'stopped' | 'waiting';
  reward: number | null;
  strict_reward: number | null;
  gain: number | null;
  retention: number | null;
  damage: DamageReading | null;
  /** Where an earlier version of our scorer gave the reward: that one, and what today's gives for the same answers. */
  earlier_scorer?: { version: string; rescored_reward: number };
  stop_condition: StopCondition | null;
  error: string | null;
  /** The kind of failure, if a provider's keeps it from a score. */
  failure: FailureKind | null;
  run_dir: string | null;
  turns: number;
  tool_calls: number;
  retries: number;
  /** How often the provider failed for good, also before an episode that was then finished. */
  provider_failures: number;
  /** Replies that were paid for and not used. */
  discarded_replies: number;
  /** The editor's own time, without the grade. */
  seconds: number;
  requests: (Usage | null)[];
  served: Served[];
  baselines: Partial<Record<Baseline, Score>>;
  new_wordings: NewWordings;
}

export const hasTranscript = (workspace: Workspace, run: string): boolean =>
  existsSync(workspace.path('runs', run, TRANSCRIPT_FILE));

export const isGraded = (workspace: Workspace, run: string | undefined): run is string =>
  run !== undefined && ['results.json', TRACE_FILE].every((name) => existsSync(workspace.path('runs', run, name)));

export const waiting = ({ task, family, seed, rollout }: EpisodeName): EpisodeOutcome => ({
  task,
  family,
  seed,
  rollout,
  status: 'waiting',
  reward: null,
  strict_reward: null,
  damage: null,
  gain: null,
  retention: null,
  stop_condition: null,
  error: null,
  failure: null,
  run_dir: null,
  turns: 0,
  tool_calls: 0,
  retries: 0,
  provider_failures: 0,
  discarded_replies: 0,
  seconds: 0,
  requests: [],
  served: [],
  baselines: {},
  new_wordings: NOT_REPLAYED,
});

function earlierScorerOf({ provenance, episode, base, edited, judgements }: Results): EpisodeOutcome['earlier_scorer'] {
  const version = provenance.scorer_version.split('+')[0]!;
  if (version === SCORER_VERSION) return undefined;
  return { version, rescored_reward: scoreEpisode(episode, base, edited, judgements).metrics.reward };
}

export async function outcomeOf(workspace: Workspace, slot: Slot): Promise<EpisodeOutcome> {
  if (!hasTranscript(workspace, slot.run)) return waiting(slot);
  const run_dir = workspace.path('runs', slot.run);
  const transcript = await Transcript.read(run_dir);
  const resultsOf = async (run: string) => (await new Runs(workspace).get(run)).results;
  const results = isGraded(workspace, slot.run) ? await resultsOf(slot.run) : undefined;
  const metrics = results?.metrics;
  const last = transcript.entries.at(-1)!;
  const hasFailed = last.type === 'grade_failure' || (last.type === 'stop' && last.condition.endsWith('_error'));
  const stops = transcript.all('stop');
  const baselines: EpisodeOutcome['baselines'] = {};
  for (const name of BASELINES) {
    const run = slot.baselines[name];
    if (!isGraded(workspace, run)) continue;
    const { reward, strict_reward } = (await resultsOf(run)).metrics;
    baselines[name] = { reward, strict_reward, run_dir: workspace.path('runs', run) };
  }
  return {
    ...waiting(slot),
    status: metrics ? 'scored' : hasFailed ? 'failed' : 'stopped',
    ...(metrics
      ? {
          reward: metrics.reward,
          strict_reward: metrics.strict_reward,
          damage: recordedDamage(metrics) ?? null,
          gain: metrics.gain,
          retention: metrics.control_retention,
          earlier_scorer: earlierScorerOf(results),
        }
      : { error: ('error' in last && last.error) || null, failure: ('failure' in last && last.failure) || null }),
    stop_condition: stops.at(-1)?.condition ?? null,
    run_dir,
    turns: transcript.all('assistant').length,
    tool_calls: transcript.all('tool').length,
    retries: transcript.all('retry').length,
    provider_failures: stops.filter(({ condition }) => condition === 'provider_error').length,
    discarded_replies: transcript.all('discarded').length,
    seconds: transcript.seconds,
    requests: transcript.usage,
    served: transcript.served,
    baselines,
    new_wordings: await newWordingsOf(workspace, slot),
  };
}
