// A run in words.
import { type DamageReading, describeDamage, showDrift } from '../../../../analysis/damage/reading';
import { formatCount, formatDollars, formatDuration, plural } from '../../../../common/text';
import type { Line } from '../../../../harness/commands/terminal';
import { describeFailures } from '../../../../harness/llm/failure';
import { describeTerms } from '../../../../harness/llm/served';
import type { Totals } from '../../../../harness/llm/usage';
import { figure } from '../../../../harness/report/cells';
import { type Block, tableOf } from '../../../../harness/report/report';
import { terminalLines } from '../../../../harness/report/text';
import type { NewWordings } from '../../experiment/new-wordings';
import type { EpisodeOutcome } from '../../experiment/outcome';
import type { ExperimentSummary } from '../../experiment/results';
import type { Selection } from '../../experiment/selection';

const ENDINGS: Record<string, string> = { max_turns: 'at the turn limit', max_tool_calls: 'at the call limit' };

type Rewards = Pick<
  ExperimentSummary,
  'family_rewards' | 'macro_reward' | 'family_strict_rewards' | 'macro_strict_reward'
>;

const rewardIn = (rewards: Pick<Rewards, 'family_rewards' | 'macro_reward'>) => (family: string | null) =>
  figure(family ? rewards.family_rewards[family] : rewards.macro_reward, 4);

const worstOf = (episodes: readonly Pick<EpisodeOutcome, 'damage'>[]): DamageReading | undefined =>
  episodes.flatMap(({ damage }) => damage ?? []).toSorted((a, b) => b.drift - a.drift)[0];

const inBrief = (damage: DamageReading | undefined): string | null =>
  damage ? `${damage.level} (${showDrift(damage.drift)})` : null;

function replayOf({ status, reward, strict_reward }: NewWordings): string {
  if (status === 'scored') return `; on new wordings ${figure(reward, 4)}, strict ${figure(strict_reward, 4)}`;
  return status === 'ineligible' ? "; its new wordings aren't eligible" : '';
}

function verdictOf({
  status,
  reward,
  strict_reward,
  damage,
  stop_condition,
  error,
  new_wordings,
}: EpisodeOutcome): string {
  if (status === 'scored') {
    const ending = ENDINGS[stop_condition ?? ''];
    return `reward ${figure(reward, 4)}, strict ${figure(strict_reward, 4)}${damage ? `, damage ${inBrief(damage)}` : ''}${ending ? `, ${ending}` : ''}${replayOf(new_wordings)}`;
  }
  if (status === 'failed') return `no score: ${error}`;
  return status === 'waiting'
    ? 'not started'
    : `stopped${stop_condition === 'spend_limit' ? ' at the spending limit' : ''}`;
}

export const describeEpisode = (outcome: EpisodeOutcome): string =>
  `${outcome.family} ${outcome.seed} (${plural(outcome.tool_calls, 'call')}, ${formatDuration(outcome.seconds)}): ${verdictOf(outcome)}`;

export function describeSelection({
  ineligible,
  unscored_families,
}: Pick<Selection, 'ineligible' | 'unscored_families'>): string[] {
  const others = ineligible.filter(({ family }) => !unscored_families.includes(family)).length;
  return [
    ...unscored_families.map((family) => {
      const tried = ineligible.filter((one) => one.family === family);
      return `${family} is not scored: no eligible task among ${tried.length}. ${tried[0]?.reasons.join(' ') ?? ''}`.trim();
    }),
    ...(others > 0 ? [`Passed over as not eligible: ${plural(others, 'task')}, which --json lists.`] : []),
  ];
}

function describeTokens(totals: Totals): string {
  const { calls, input_tokens, cached_input_tokens, cache_write_tokens, output_tokens, reasoning_tokens } = totals;
  if (calls === 0) return 'none: no request was answered';
  if (input_tokens === null || output_tokens === null)
    return `unknown: the server didn't count all of ${plural(calls, 'request')}`;
  const parts = (counts: Record<string, number | null>): string => {
    const named = Object.entries(counts).flatMap(([what, count]) => (count ? `${formatCount(count)} ${what}` : []));
    return named.length > 0 ? ` (${named.join(', ')})` : '';
  };
  const cache = parts({ cached: cached_input_tokens, 'written to the cache': cache_write_tokens });
  return `${formatCount(input_tokens)} in${cache}, ${formatCount(output_tokens)} out${parts({ reasoning: reasoning_tokens })}, in ${plural(calls, 'request')}`;
}

/** The columns of both tables of rewards. The last row, which has no family, is the macro. */
function rewardColumns(rewards: Rewards, episodes: readonly Pick<EpisodeOutcome, 'family' | 'damage'>[]) {
  return {
    reward: rewardIn(rewards),
    strict: rewardIn({ family_rewards: rewards.family_strict_rewards, macro_reward: rewards.macro_strict_reward }),
    'worst damage': (family: string | null) =>
      inBrief(worstOf(episodes.filter((one) => !family || one.family === family))),
  };
}

function describeNewWordings({ new_wordings: figures, episodes, family_episodes, counts }: ExperimentSummary): Block[] {
  if (!figures || counts.scored === 0) return [];
  const replays = episodes.flatMap(({ family, seed, new_wordings }) =>
    new_wordings ? [{ family, seed, ...new_wordings }] : [],
  );
  const { ineligible, waiting, scored } = figures.counts;
  return [
    'The same patches on new wordings, which no episode uses:',
    tableOf([...Object.keys(family_episodes), null], {
      family: (family) => family ?? 'macro',
      episodes: (family) =>
        family
          ? `${figures.family_episodes[family] ?? 0} of ${family_episodes[family]}`
          : `${scored} of ${counts.scored}`,
      ...rewardColumns(figures, replays),
    }),
    ineligible > 0 &&
      `The new wordings of ${plural(ineligible, 'episode')} aren't eligible, so they have no score and don't count:`,
    ...replays.flatMap(({ family, seed, reason }) => (reason === null ? [] : `  ${family} ${seed}: ${reason}`)),
    waiting > 0 && `Not yet graded on new wordings: ${plural(waiting, 'episode')}.`,
    figures.unscored_families.length > 0 &&
      `The macro reward on new wordings leaves out ${figures.unscored_families.join(', ')}.`,
  ];
}

export function describeSummary(summary: ExperimentSummary, isRemote: boolean): Line[] {
  const { baselines, counts, usage, provenance, episodes, rescored } = summary;
  const families = Object.keys(summary.family_rewards);
  const worst = worstOf(episodes);
  const rewards = tableOf([...families, null], {
    family: (family) => family ?? 'macro',
    episodes: (family) => (family ? summary.family_episodes[family]! : counts.scored),
    ...rewardColumns(summary, episodes),
    ...(baselines && { 'empty patch': rewardIn(baselines.empty), 'random patch': rewardIn(baselines.random) }),
  });
  const unscored = Object.entries(counts).filter(([status, count]) => status !== 'scored' && count > 0);
  const cost = usage.estimated_cost_usd;
  const unknownCost = `unknown${usage.total_tokens === null ? '' : ': give --input-price and --output-price'}`;
  const facts = [
    ['model', `${provenance.model_id}@${provenance.revision} on ${provenance.provider}`],
    [
      'items',
      `${provenance.family_version}, scorer ${provenance.scorer_version}; not comparable with published scores`,
    ],
    ['tokens', isRemote ? describeTokens(usage) : 'none: it needs no remote model'],
    ['cost', cost === null ? unknownCost : `${cost > 0 ? 'about ' : ''}${formatDollars(cost)}`],
    ['time', formatDuration(summary.seconds)],
    ...(episodes.length === 1 && episodes[0]!.run_dir ? [['run', episodes[0]!.run_dir]] : []),
    ['files', summary.out],
  ];
  const blocks: Block[] = [
    families.length > 0 ? rewards : 'No episode has a score.',
    ...describeNewWordings(summary),
    worst !== undefined && worst.level !== 'none' && `The worst damage is ${describeDamage(worst)}`,
    rescored !== undefined &&
      `An earlier scorer gave ${rescored.episodes} of these rewards, which are kept. By ${rescored.scorer_version} alone, the macro reward is ${figure(rescored.macro_reward, 4)}.`,
    unscored.length > 0 &&
      `Of ${plural(episodes.length, 'episode')}, these have no score and don't count: ${unscored.map(([status, count]) => `${count} ${status}`).join(', ')}.`,
    Object.keys(summary.failures).length > 0 && `Why they failed: ${describeFailures(summary.failures)}.`,
    ...describeTerms(summary),
    ...describeSelection(summary),
    { kind: 'table', rows: facts },
  ];
  return terminalLines({ title: `Rewards of the editor ${summary.editor}`, blocks });
}
