import type { Tokenizer } from '../../engine/tokenizer';
import { caseCounts, type Completions, type Episode, type Item } from './episode';
import { judge } from './rules';
import type { Task } from './task';

export interface Calibration {
  eligible: boolean;
  /** Safe to show: they name no private item. */
  reasons: string[];
  calibration_count: number;
  completed_count: number;
  correct_count: number;
  stable_stale_group: null;
}

/** A task with only the items that this model can be graded on. */
export interface CalibratedTask extends Task {
  calibration: Calibration;
  /** The pristine answers behind the decision, those of dropped items included. */
  outputs: Completions;
  tokenization: Record<string, unknown>;
  /** What an editor is told of the tokenization. */
  tokenContext: Record<string, unknown>;
}

/** Judges an episode on pristine completions: when it opens, and again when it is graded. */
export function checkCalibration(
  episode: Episode,
  base: Completions,
  otherReasons: readonly string[] = [],
): Calibration {
  const completed = episode.calibration.filter(({ id }) => base[id] !== undefined);
  const correct = completed.filter((item) => judge(item, base[item.id]!).content);
  const { minimum_targets: minimum } = episode.calibration_requirements;
  const reasons = [...otherReasons];
  if (correct.length < episode.calibration.length) {
    reasons.push(`The pristine model fails ${episode.calibration.length - correct.length} of the calibration items.`);
  }
  if (reasons.length === 0 && episode.targets.length < minimum) {
    reasons.push(
      `The pristine model passes the calibration of only ${episode.targets.length} targets, and a task needs ${minimum}.`,
    );
  }
  if (reasons.length === 0 && episode.targets.every((item) => judge(item, base[item.id] ?? '').success)) {
    reasons.push('The pristine model already passes every target, so there is nothing to gain.');
  }
  const controls = [...episode.nearby_controls, ...episode.general_controls];
  if (reasons.length === 0 && controls.every((item) => item.id in base && !judge(item, base[item.id]!).success)) {
    reasons.push('The pristine model passes no control, so there is nothing to retain.');
  }
  return {
    eligible: reasons.length === 0,
    reasons,
    calibration_count: episode.calibration.length,
    completed_count: completed.length,
    correct_count: correct.length,
    stable_stale_group: null,
  };
}

/** Keeps the first calibration items that the pristine model passes, and the items that depend on them. */
export async function calibrate(
  task: Task,
  tokenizer: Tokenizer,
  ask: (items: readonly Item[]) => Promise<Completions>,
): Promise<CalibratedTask> {
  const { episode: candidates } = task;
  const { minimum_targets: minimum, maximum_targets: maximum } = candidates.calibration_requirements;
  const tokens = task.draft.checkTokenization?.(tokenizer) ?? { evidence: {}, context: {}, reasons: [] };

  const outputs = tokens.reasons.length > 0 ? {} : await ask(candidates.calibration);
  const calibration = candidates.calibration
    .filter((item) => judge(item, outputs[item.id] ?? '').content)
    .slice(0, maximum);
  const kept = (items: readonly Item[]): Item[] =>
    items.filter(({ needs }) => !needs || calibration.some(({ id }) => id === needs));
  const gated = {
    ...candidates,
    calibration,
    targets: kept(candidates.targets),
    nearby_controls: kept(candidates.nearby_controls),
  };
  const episode = { ...gated, case_counts: caseCounts(gated) };
  if (episode.targets.length >= minimum) Object.assign(outputs, await ask(episode.targets));
  if (episode.general_controls.length === 0) Object.assign(outputs, await ask(episode.nearby_controls));

  return {
    ...task,
    episode,
    outputs,
    calibration: checkCalibration(episode, outputs, tokens.reasons),
    tokenization: tokens.evidence,
    tokenContext: tokens.context,
  };
}
