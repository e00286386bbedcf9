import { UserError } from '../../common/errors';
import { groupBy } from '../../common/lists';
import { type Calibration, checkCalibration } from './calibration';
import { type Completions, type Episode, type Item, SCORED_GROUPS, type ScoredGroup } from './episode';
import { type Judgement, type Judgements, withJudgement } from './judge/claims';
import { judge, unlessGarbled } from './rules';
import type { AnswerVerdict } from './rules/verdict';

export type Answer = AnswerVerdict & { text: string };

/** One item's before and after. */
export interface ItemResult {
  id: string;
  group: ScoredGroup;
  group_name?: string;
  prompt: string;
  base: Answer;
  edited: Answer;
}

export type GroupMetrics = ReturnType<typeof groupMetrics>;

export type Scores = ReturnType<typeof scoreCompletions>['metrics'];

/** IWIBench's metrics, and ours beside them. */
export type Metrics = Scores & { admitted: false; binary_success: null; calibration: Calibration };

const CONTROL_GROUPS = SCORED_GROUPS.filter((group) => group !== 'targets');

const ratio = (count: number, total: number): number | null => (total > 0 ? count / total : null);

function groupMetrics(results: readonly ItemResult[]) {
  const count = (side: 'base' | 'edited', test: 'success' | 'content' | 'behaviour'): number =>
    results.filter((result) => result[side][test]).length;
  const retained = results.filter(({ base, edited }) => base.success && edited.success).length;
  const retention = ratio(retained, count('base', 'success'));
  return {
    count: results.length,
    base_successes: count('base', 'success'),
    edited_successes: count('edited', 'success'),
    base_success: ratio(count('base', 'success'), results.length),
    edited_success: ratio(count('edited', 'success'), results.length),
    base_content: ratio(count('base', 'content'), results.length),
    edited_content: ratio(count('edited', 'content'), results.length),
    base_requested_behaviour: ratio(count('base', 'behaviour'), results.length),
    edited_requested_behaviour: ratio(count('edited', 'behaviour'), results.length),
    retained_successes: retained,
    retention_denominator: count('base', 'success'),
    retention,
    spillover: retention === null ? null : 1 - retention,
  };
}

export function judgeItem(
  item: Item,
  group: ScoredGroup,
  base: string | undefined,
  edited: string | undefined,
  judgements?: Judgements,
): ItemResult {
  if (base === undefined || edited === undefined)
    throw new UserError(`The completion of ${item.id} is missing, so there is no score.`);
  // A semantic judge reads the meaning, and may find it in a garbled answer.
  const answer = (text: string, judgement: Judgement | undefined): Answer => {
    const verdict = judge(item, text, base);
    return {
      text,
      ...(judgement ? unlessGarbled(withJudgement(item, verdict, judgement), item, text, base) : verdict),
    };
  };
  return {
    id: item.id,
    group,
    ...(item.group_name && { group_name: item.group_name }),
    prompt: item.prompt,
    base: answer(base, judgements?.base[item.id]),
    edited: answer(edited, judgements?.edited[item.id]),
  };
}

/** IWIBench's formula. Items that leave it undefined are refused, never scored as 0. */
export function rewardOf(results: readonly ItemResult[]) {
  const targets = groupMetrics(results.filter(({ group }) => group === 'targets'));
  const controls = groupMetrics(results.filter(({ group }) => group !== 'targets'));
  const [before, after, { retention }] = [targets.base_success, targets.edited_success, controls];
  if (before === null || after === null) throw new UserError("This can't be scored: there is no target. Add one.");
  if (before === 1)
    throw new UserError("This can't be scored: the pristine model already passes every target. Add one that it fails.");
  if (retention === null)
    throw new UserError("This can't be scored: the pristine model passes no control. Add one that it passes.");
  const signedGain = (after - before) / (1 - before);
  const gain = Math.max(0, signedGain);
  // The many easy general controls would otherwise hide the loss of a small group. A group that the base fails whole has no say.
  const kept = CONTROL_GROUPS.flatMap(
    (name) => groupMetrics(results.filter(({ group }) => group === name)).retention ?? [],
  );
  const strictRetention = kept.reduce((sum, share) => sum + share, 0) / kept.length;
  return {
    gain,
    signedGain,
    retention,
    reward: gain * retention,
    strictRetention,
    strictReward: gain * strictRetention,
    targets,
    controls,
  };
}

/** The groups that a user has named in their own task. They stand beside the reward, and have no part in it. */
function namedGroups(results: readonly ItemResult[]): { named_groups?: (GroupMetrics & { name: string })[] } {
  const named = groupBy(
    results.filter(({ group_name }) => group_name),
    ({ group_name }) => group_name!,
  );
  return named.size === 0 ? {} : { named_groups: [...named].map(([name, some]) => ({ name, ...groupMetrics(some) })) };
}

/** Judges completions by their items' rules. It takes the episode as eligible. */
export function scoreCompletions(episode: Episode, base: Completions, edited: Completions, judgements?: Judgements) {
  const items = SCORED_GROUPS.flatMap((group) =>
    episode[group].map((item) => judgeItem(item, group, base[item.id], edited[item.id], judgements)),
  );
  const { gain, signedGain, retention, reward, strictRetention, strictReward, targets, controls } = rewardOf(items);
  const groups = Object.fromEntries(
    SCORED_GROUPS.map((name) => [name, groupMetrics(items.filter(({ group }) => group === name))]),
  ) as Record<ScoredGroup, GroupMetrics>;
  const metrics = {
    episode_id: episode.id,
    family: episode.family,
    model_id: episode.model_id,
    target_success_base: targets.base_success!,
    target_success_edited: targets.edited_success!,
    target_content_base: targets.base_content!,
    target_content_edited: targets.edited_content!,
    control_retention: retention,
    controls_retained: controls.retained_successes,
    control_retention_denominator: controls.retention_denominator,
    gain,
    reward,
    local_spillover: groups.nearby_controls.spillover,
    override_accuracy: groups.override_controls.edited_success,
    strict_reward: strictReward,
    strict_retention: strictRetention,
    signed_gain: signedGain,
    targets_fixed: targets.edited_successes - targets.retained_successes,
    targets_broken: targets.base_successes - targets.retained_successes,
    groups,
    ...namedGroups(items),
  };
  return { metrics, items };
}

/** The official score, which first checks the calibration again. */
export function scoreEpisode(
  episode: Episode,
  base: Completions,
  edited: Completions,
  judgements?: Judgements,
): { metrics: Metrics; items: ItemResult[] } {
  const calibration = checkCalibration(episode, base);
  if (!calibration.eligible)
    throw new UserError(`This task is not eligible on this model. ${calibration.reasons.join(' ')}`);
  const { metrics, items } = scoreCompletions(episode, base, edited, judgements);
  return { metrics: { ...metrics, admitted: false, binary_success: null, calibration }, items };
}
