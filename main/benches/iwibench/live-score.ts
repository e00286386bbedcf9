// The sandbox's score: the official formula, on the items that a user may see.

import { runtimeInfo } from '../../compute/runtime';
import type { Inference, InferenceWork } from '../../infer/inference';
import type { Patch } from '../../patch/patch-file';
import { ask } from './answers';
import type { Bench } from './bench';
import { expectationOf, type Item, type ScoredGroup } from './episode';
import { judge, SCORER_VERSION } from './rules';
import { type Answer, judgeItem, rewardOf } from './scoring';
import type { Task } from './task';

/** Enough for a small model to commit to an answer. The official grade allows more. */
const LIVE_NEW_TOKENS = 48;

export interface VisibleItem {
  id: string;
  group: 'targets' | 'controls';
  prompt: string;
  expects: string;
}

/** An answer as it grows. It has a verdict once it is whole. */
export interface LiveAnswer {
  id: string;
  side: 'base' | 'edited';
  answer: Partial<Answer> & { text: string };
}

export const visibleItems = ({ draft, visibleControls }: Task): VisibleItem[] =>
  [...draft.practice, ...visibleControls].map((item, i) => ({
    id: item.id,
    group: i < draft.practice.length ? 'targets' : 'controls',
    prompt: item.prompt,
    expects: expectationOf(item),
  }));

export async function liveScore(
  { model, pristine }: Bench,
  inference: Inference,
  task: Task,
  patch: Patch,
  { onAnswer, ...work }: InferenceWork & { onAnswer?: (answer: LiveAnswer) => void },
) {
  const maxNewTokens = task.episode.max_new_tokens ?? task.draft.liveNewTokens ?? LIVE_NEW_TOKENS;
  const isEmpty = patch.changes.length === 0;
  const { practice, practiceControls, practiceOverrides } = task.draft;
  const groupOf = (item: Item): ScoredGroup =>
    practice.includes(item)
      ? 'targets'
      : practiceControls.includes(item)
        ? 'nearby_controls'
        : practiceOverrides.includes(item)
          ? 'override_controls'
          : 'general_controls';
  const all = [...practice, ...task.visibleControls];
  const answers = (
    some: readonly Item[],
    weights: Patch | null,
    base?: Map<string, string>,
  ): Promise<Map<string, string>> => {
    const onText = (prompt: string, text: string, done: boolean): void => {
      for (const item of some.filter((one) => one.prompt === prompt)) {
        const answer = done ? { text, ...judge(item, text, base?.get(prompt)) } : { text };
        if (!weights) onAnswer?.({ id: item.id, side: 'base', answer });
        if (weights || isEmpty) onAnswer?.({ id: item.id, side: 'edited', answer });
      }
    };
    const prompts = some.map(({ prompt }) => prompt);
    const urgent = work.background ? 0 : practice.length;
    const options = { ...work, maxNewTokens, onText, ...(weights ? { from: pristine, urgent } : { cache: pristine }) };
    return ask(model, (request, rest) => inference.generate(weights, request, rest), prompts, options);
  };

  // Targets first: they are what the user is waiting to see.
  const base = new Map([...(await answers(practice, null)), ...(await answers(task.visibleControls, null))]);
  const edited = isEmpty ? base : await answers(all, patch, base);
  const items = all.map((item) => judgeItem(item, groupOf(item), base.get(item.prompt), edited.get(item.prompt)));
  const { gain, retention, reward, strictReward, targets, controls } = rewardOf(items);
  return {
    gain,
    retention,
    reward,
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
