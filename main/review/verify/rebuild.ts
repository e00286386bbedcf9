// A rollout's weights at every call, from the pass that comes nearest to its patch.
import { messageOf, UserError } from '../../common/errors';
import { readBytes } from '../../common/files';
import { MAX_PATCH_BYTES, parsePatch, type Patch } from '../../patch/patch-file';
import { RememberingInference } from '../../infer/remembering';
import { Weights } from '../../tensor/weights';
import type { Rollout } from '../rollouts/rollout';
import { callsIn, eventsOf } from '../timeline/steps';
import { type Distance, distanceOf } from './distance';
import type { NumberedStep, Replayer } from './held';
import { isAmbiguous, type Made, makePass, overlap, type Pass } from './pass';

/** How far an activation may be from ours, as a share of its length. docs/measurements.md has the figures. */
const ACTIVATION_ERROR = { bf16: 0.06, fp32: 0.001 };
const MAX_PASSES = 48;

export interface Rebuilt {
  steps: NumberedStep[];
  pass: Pass;
  /** The patch file, or why there is none to compare with. */
  submitted: Patch | string;
  distance?: Distance;
  /** No choice of handles that could fit better was left untried. */
  isExhaustive: boolean;
}

async function submittedPatch({ entry: { parts } }: Rollout, { model }: Replayer): Promise<Patch | string> {
  if (parts.patch === undefined) return 'It has no patch file.';
  try {
    const bytes = await readBytes(parts.patch, 'patch', MAX_PATCH_BYTES);
    return parsePatch(bytes, 'Its patch file', { source: model.checkpoint, identity: model.identity });
  } catch (error) {
    if (error instanceof UserError) return messageOf(error);
    throw error;
  }
}

/** Where nothing later writes over it, the patch alone shows which assignment is the best. */
const isSettled = (made: Made, { writes }: Pass): boolean =>
  !writes.some((other) => other.call > made.call && overlap(other, made));

/** Every choice of ranks below these counts, those with the lowest sum first. */
function* choicesOf(counts: readonly number[]): Generator<number[]> {
  function* withSum(sum: number, from: number): Generator<number[]> {
    if (from === counts.length) return yield* sum === 0 ? [[]] : [];
    for (let rank = Math.min(sum, counts[from]! - 1); rank >= 0; rank--)
      for (const rest of withSum(sum - rank, from + 1)) yield [rank, ...rest];
  }
  for (let sum = 1; sum <= counts.reduce((all, count) => all + count - 1, 0); sum++) yield* withSum(sum, 0);
}

export async function rebuild(rollout: Rollout, given: Replayer): Promise<Rebuilt> {
  const replayer = { ...given, inference: new RememberingInference(given.inference) };
  const steps = callsIn(eventsOf(rollout));
  const submitted = await submittedPatch(rollout, replayer);
  const goal = typeof submitted === 'string' ? undefined : submitted.weights;
  const first = await makePass(steps, replayer, goal);
  if (!goal || first.failure) return { steps, pass: first, submitted, isExhaustive: false };

  // Only our own records have counters on each line, and we compute in FP32.
  const error = ACTIVATION_ERROR[rollout.calls?.[0]?.counters || rollout.provenance?.intraweight ? 'fp32' : 'bf16'];
  let best = { pass: first, distance: await distanceOf(first, goal, error, given.signal) };
  const open = first.writes.filter((made) => isAmbiguous(made) && !isSettled(made, first));
  let [passes, isExhaustive] = [1, first.writes.every(({ ranking }) => ranking.isComplete)];
  for (const ranks of choicesOf(open.map(({ ranking }) => ranking.assignments.length))) {
    const { unexplained } = best.distance;
    if (unexplained.every(({ isCertain }) => isCertain)) break;
    if (passes++ >= MAX_PASSES) {
      isExhaustive = false;
      break;
    }
    const pass = await makePass(steps, replayer, goal, new Map(open.map(({ call }, i) => [call, ranks[i]!])));
    const distance = pass.failure ? undefined : await distanceOf(pass, goal, error, given.signal);
    if (distance && distance.l2 < best.distance.l2) best = { pass, distance };
  }
  return { steps, ...best, submitted, isExhaustive };
}

/** The weights after so many calls. */
export function weightsAfter({ pass: { writes, weights, failure } }: Rebuilt, call: number): Weights {
  if (failure && call >= failure.call)
    throw new UserError(
      `Call ${failure.call} can't be replayed, so the weights after it are unknown. ${failure.reason}`,
    );
  return writes.findLast((made) => made.call <= call)?.after ?? new Weights(weights.source);
}

/** The handles that no record names, each with the array that was taken for it. */
export const inferencesOf = ({ pass }: Rebuilt) =>
  pass.writes.flatMap((made) =>
    [...made.assignment]
      .filter(([handle, { name, isUnsure }]) => name !== handle || isUnsure)
      .map(([handle, { description }]) => ({
        call: made.call,
        handle,
        array: description,
        is_only_fit: !isAmbiguous(made),
      })),
  );

/** The calls so far, with each handle that a write used named as the replay resolved it. */
export function resolvedCalls({ steps, pass }: Rebuilt, call: number) {
  const used = pass.writes.flatMap(({ assignment }) => [...assignment]);
  return steps.slice(0, call).map(({ tool, request, ok, error, number, handles = [] }) => {
    const names = [...handles];
    for (const [handle, held] of used) if (held.call === number) names[held.index] = handle;
    return { tool, request, ok, error, handles: names };
  });
}
