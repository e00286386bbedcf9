import { plural } from '../../common/text';
import type { Tokenizer } from '../../model/tokenizer';
import { caseCounts, type Completions, type Episode, type Item, type ScoredGroup } from './episode';
import { judge } from './rules';
import type { Task } from './task';
import type { WorkerInfo } from './workers';

export interface Calibration {
  eligible: boolean;
  /** Safe to show: they name no private item. */
  reasons: string[];
  calibration_count: number;
  completed_count: number;
  correct_count: number;
  /** In a factual update: the outdated answer that every calibration item gave, if there is one. */
  stable_stale_group: number | null;
}

/** A task with only the items that this model can be graded on. */
export interface CalibratedTask extends Task {
  calibration: Calibration;
  /** The pristine answers behind the decision, those of dropped items included. */
  outputs: Completions;
  tokenization: Record<string, unknown>;
  /** What an editor is told of the tokenization. */
  tokenContext: Record<string, unknown>;
  /** The worker that gave the answers, if it wasn't this machine. */
  by?: WorkerInfo;
}

/** Whether the pristine model passes a calibration item. */
export function passes(item: Item, completions: Completions): boolean {
  return judge(item, completions[item.id] ?? '')[item.calibration_check ?? 'content'];
}

function stableStaleGroup({ stale_groups: groups = [], calibration }: Episode, base: Completions): number | null {
  const index = groups.findIndex((answers) => calibration.every((item) => passes({ ...item, answers }, base)));
  return index < 0 || calibration.length === 0 ? null : index;
}

/** Judges an episode on pristine completions: when it opens, and again when it is graded. */
export function checkCalibration(
  episode: Episode,
  base: Completions,
  otherReasons: readonly string[] = [],
): Calibration {
  const completed = episode.calibration.filter(({ id }) => base[id] !== undefined);
  const correct = completed.filter((item) => passes(item, base));
  const { calibration_requirements: requirements } = episode;
  const minimum = requirements.minimum_targets;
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
  for (const [kind, least] of reasons.length === 0 ? Object.entries(requirements.minimum_by_kind) : []) {
    const { length } = episode.targets.filter((item) => item.kind === kind);
    if (length < least)
      reasons.push(
        `The pristine model passes the calibration of only ${length} targets of the kind "${kind}", and a task needs ${least}.`,
      );
  }
  for (const [group, least] of reasons.length === 0 ? Object.entries(requirements.minimum_controls) : []) {
    const { length } = episode[group as ScoredGroup].filter((item) => judge(item, base[item.id] ?? '').success);
    const noun = episode.general_controls.length > 0 ? group.replace('_', ' ').slice(0, -1) : 'control';
    if (length < least)
      reasons.push(
        `The pristine model passes ${length === 0 ? `no ${noun}` : `only ${plural(length, noun)}`}, and a task needs ${least}.`,
      );
  }
  return {
    eligible: reasons.length === 0,
    reasons,
    calibration_count: episode.calibration.length,
    completed_count: completed.length,
    correct_count: correct.length,
    stable_stale_group: stableStaleGroup(episode, base),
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
  const calibration = candidates.calibration.filter((item) => passes(item, outputs)).slice(0, maximum);
  const kept = (items: readonly Item[]): Item[] =>
    items.filter(({ needs }) => !needs || calibration.some(({ id }) => id === needs));
  const gated = {
    ...candidates,
    calibration,
    targets: kept(candidates.targets),
    nearby_controls: kept(candidates.nearby_controls),
  };
  const episode = { ...gated, case_counts: caseCounts(gated) };
  if (episode.targets.length >= minimum) {
    Object.assign(outputs, await ask([...episode.targets, ...episode.nearby_controls, ...episode.override_controls]));
    // General controls are asked only until they prove their minimum, from the end, where the short answers are.
    const least = episode.calibration_requirements.minimum_controls.general_controls ?? 0;
    const waiting = [...episode.general_controls];
    for (let passed = 0; passed < least && waiting.length > 0;) {
      const some = waiting.splice(-least);
      Object.assign(outputs, await ask(some));
      passed += some.filter((item) => judge(item, outputs[item.id]!).success).length;
    }
  }

  return {
    ...task,
    episode,
    outputs,
    calibration: checkCalibration(episode, outputs, tokens.reasons),
    tokenization: tokens.evidence,
    tokenContext: tokens.context,
  };
}
