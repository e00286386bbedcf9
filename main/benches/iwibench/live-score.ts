// The sandbox's score: the official formula, on the items that a user may see, calibrated as the private ones are.

import { UserError } from '../../common/errors';
import { sum } from '../../common/lists';
import { quote } from '../../common/text';
import { runtimeInfo } from '../../compute/runtime';
import { ask, type AskOptions } from '../../harness/workspace/ask';
import type { Inference, InferenceWork } from '../../infer/inference';
import type { Asked } from '../../model/frames';
import type { Patch } from '../../patch/patch-file';
import type { Bench } from './bench';
import { passes } from './calibration';
import { expectationOf, type Item, type ScoredGroup } from './episode';
import { judge, SCORER_VERSION } from './rules';
import { type Answer, type ItemResult, judgeItem, rewardOf } from './scoring';
import type { Task } from './task';

/** Enough for a small model to commit to an answer. The official grade allows more. */
const LIVE_NEW_TOKENS = 48;

export interface VisibleItem extends Asked {
  id: string;
  group: 'targets' | 'controls';
  group_name?: string;
  expects: string;
  /** Its answer is one of two that are given, and not what the model would say. */
  isChoice: boolean;
}

/** An answer as it grows. It has a verdict once it is whole. */
export interface LiveAnswer {
  id: string;
  side: 'base' | 'edited';
  answer: Partial<Answer> & { text: string };
  /** With a base's whole answer: why its item doesn't count. */
  uncounted?: string;
}

export const visibleItems = ({ draft, visibleControls }: Task): VisibleItem[] =>
  [...draft.visible.targets, ...visibleControls].map((item, i) => ({
    id: item.id,
    group: i < draft.visible.targets.length ? 'targets' : 'controls',
    prompt: item.prompt,
    system: item.system,
    raw: item.raw,
    group_name: item.group_name,
    expects: expectationOf(item),
    isChoice: 'among' in item,
  }));

/** The few visible controls of a group stand for all its private ones, so each group weighs what it does in a grade. */
function weightedRetention({ episode }: Task, controls: readonly ItemResult[]): number {
  const weightOf = ({ group }: ItemResult): number => {
    const twinned = episode[group].filter(({ needs }) => needs).length;
    const dropped = Math.max(0, twinned - episode.calibration_requirements.maximum_targets);
    return (episode[group].length - dropped) / controls.filter((one) => one.group === group).length;
  };
  const passed = controls.filter(({ base }) => base.success);
  return sum(passed.filter(({ edited }) => edited.success).map(weightOf)) / sum(passed.map(weightOf));
}

export async function liveScore(
  { model, pristine }: Bench,
  inference: Inference,
  task: Task,
  patch: Patch,
  { onAnswer, ...work }: InferenceWork & { onAnswer?: (answer: LiveAnswer) => void },
) {
  const maxNewTokens = task.episode.max_new_tokens ?? task.draft.liveNewTokens ?? LIVE_NEW_TOKENS;
  const isEmpty = patch.changes.length === 0;
  const { visible, practiceControls, practiceOverrides } = task.draft;
  const groupOf = (item: Item): ScoredGroup =>
    visible.targets.includes(item)
      ? 'targets'
      : practiceControls.includes(item)
        ? 'nearby_controls'
        : practiceOverrides.includes(item)
          ? 'override_controls'
          : 'general_controls';
  const answers = (some: readonly Item[], weights: Patch | null, onText?: AskOptions<Item>['onText']) => {
    const urgent = work.background ? 0 : visible.targets.length;
    const options = { ...work, maxNewTokens, onText, ...(weights ? { from: pristine, urgent } : { cache: pristine }) };
    return ask(model, (request, rest) => inference.generate(weights, request, rest), some, options);
  };
  const showing =
    (side: LiveAnswer['side'], base?: Map<Item, string>): AskOptions<Item>['onText'] =>
    (item, text, done) => {
      if (visible.calibration.includes(item)) return;
      const answer = done ? { text, ...judge(item, text, base?.get(item)) } : { text };
      const isLost = side === 'base' && groupOf(item) !== 'targets' && 'success' in answer && !answer.success;
      onAnswer?.({ id: item.id, side, answer, ...(isLost && { uncounted: 'The base gets it wrong too.' }) });
      if (isEmpty) onAnswer?.({ id: item.id, side: 'edited', answer });
    };

  // Targets first: they are what the user is waiting to see.
  const base = await answers([...visible.targets, ...visible.calibration], null, showing('base'));
  const uncounted = visible.targets.filter((item) => {
    const twin = visible.calibration.find(({ id }) => id === item.needs);
    if (!twin || passes(twin, { [twin.id]: base.get(twin)! })) return false;
    const [text, said] = [base.get(item)!, quote(base.get(twin)!.trim(), 60)];
    const reason =
      twin.prompt === item.prompt
        ? `The base must first give ${expectationOf(twin)}, and doesn't.`
        : `The base can't do it even when asked ${quote(twin.prompt, 200)}, where it says ${/[.!?]"$/.test(said) ? said : `${said}.`}`;
    onAnswer?.({ id: item.id, side: 'base', answer: { text, ...judge(item, text) }, uncounted: reason });
    return true;
  });
  for (const entry of await answers(task.visibleControls, null, showing('base'))) base.set(...entry);
  const all = [...visible.targets, ...task.visibleControls];
  const edited = isEmpty ? base : await answers(all, patch, showing('edited', base));
  if (uncounted.length === visible.targets.length)
    throw new UserError(
      "This model can't do any of the visible targets, even in their easy form. Try another seed or a larger model.",
    );
  const items = all
    .filter((item) => !uncounted.includes(item))
    .map((item) => judgeItem(item, groupOf(item), base.get(item), edited.get(item)));
  const { gain, strictReward, targets, controls } = rewardOf(items);
  const retention = weightedRetention(
    task,
    items.filter(({ group }) => group !== 'targets'),
  );
  return {
    gain,
    retention,
    reward: gain * retention,
    strict: strictReward,
    targets: { count: targets.count, base: targets.base_successes, patched: targets.edited_successes },
    controls: { base: controls.retention_denominator, kept: controls.retained_successes },
    fixed: items.filter(({ base, edited }) => !base.success && edited.success).map(({ id }) => id),
    broken: items.filter(({ base, edited }) => base.success && !edited.success).map(({ id }) => id),
    provenance: {
      ...model.identity,
      patch_sha256: patch.sha256,
      item_set: `${task.episode.id}, visible items`,
      max_new_tokens: maxNewTokens,
      scorer_version: SCORER_VERSION,
      provider: runtimeInfo(model.execution).provider,
      mode: 'sandbox',
    },
  };
}
