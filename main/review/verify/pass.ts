// One pass through a rollout's calls, which makes its writes again.
import { messageOf, UserError } from '../../common/errors';
import { isRecord } from '../../common/parse';
import { pacer } from '../../common/work';
import { childrenOf, type Expression } from '../../patch/expression';
import { expressionsOf, parseWrite, type Write } from '../../patch/operation';
import { resolveSelection, type Selection } from '../../patch/selection';
import type { Region } from '../../tensor/array';
import { type TensorInfo, Weights } from '../../tensor/weights';
import { applyWith, type Assignment, type Ranking, rankAssignments } from './assignments';
import { heldAfter, type NumberedStep, type Replayer } from './held';

export interface Place {
  tensor: TensorInfo;
  region: Region;
}

export interface Made extends Place {
  call: number;
  write: Write;
  assignment: Assignment;
  /** What else it might have been. */
  ranking: Ranking;
  /** The weights that it read, and whether it read activations too. */
  sources: Place[];
  usesCapture: boolean;
  after: Weights;
}

export interface Pass {
  writes: Made[];
  weights: Weights;
  /** The write that could not be made. The pass ends before it. */
  failure?: { call: number; reason: string };
}

export const overlap = (a: Place, b: Place): boolean =>
  a.tensor === b.tensor &&
  a.region.every(([start, stop], axis) => start < b.region[axis]![1] && b.region[axis]![0] < stop);

export const isAmbiguous = ({ ranking }: Made): boolean => ranking.assignments.length > 1 || !ranking.isComplete;

const leavesOf = (expression: Expression): Exclude<Expression, number>[] =>
  typeof expression === 'number' ? [] : 'op' in expression ? childrenOf(expression).flatMap(leavesOf) : [expression];

function placeOf(slice: { tensor: string; selection?: Selection }, weights: Weights): Place {
  const tensor = weights.tensor(slice.tensor);
  return { tensor, region: resolveSelection(tensor.shape, slice.selection).region };
}

function writeOf({ request }: NumberedStep): Write {
  if (request === undefined) throw new UserError('Its request was not recorded.');
  if (isRecord(request) && request.values_omitted) throw new UserError('Its values were too many to record.');
  return parseWrite(request);
}

/** `choices` says, by call, which of a write's ranked assignments to take. The default is the first. */
export async function makePass(
  steps: readonly NumberedStep[],
  replayer: Replayer,
  submitted: Weights | undefined,
  choices: ReadonlyMap<number, number> = new Map(),
): Promise<Pass> {
  const weights = new Weights(replayer.model.checkpoint);
  const breathe = pacer(replayer.signal);
  const writes: Made[] = [];
  let since: NumberedStep[] = [];
  for (const step of steps.filter(({ ok }) => ok)) {
    if (step.tool !== 'write_weights') {
      since.push(step);
      continue;
    }
    await breathe();
    replayer.onProgress?.({ label: 'Replaying the calls', done: step.number, total: steps.length, unit: 'items' });
    try {
      const write = writeOf(step);
      const leaves = expressionsOf(write).flatMap(([, expression]) => leavesOf(expression));
      const wanted = leaves.flatMap((leaf) => ('handle' in leaf ? [leaf.handle] : []));
      const held = wanted.length > 0 ? await heldAfter(since, wanted, weights, replayer) : [];
      const ranking = await rankAssignments(write, held, weights, submitted, replayer.signal);
      const assignment = ranking.assignments[choices.get(step.number) ?? 0] ?? ranking.assignments[0];
      if (!assignment)
        throw new UserError('It uses a handle, and no call since the last write gave an array that fits.');
      applyWith(write, assignment, weights);
      const used = [...assignment.values()];
      const slices = [...leaves.filter((leaf) => 'tensor' in leaf), ...used.flatMap(({ slice }) => slice ?? [])];
      writes.push({
        ...placeOf(write, weights),
        call: step.number,
        write,
        assignment,
        ranking,
        sources: slices.map((slice) => placeOf(slice, weights)),
        usesCapture: used.some(({ slice }) => !slice),
        after: weights.fork(),
      });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { writes, weights, failure: { call: step.number, reason: messageOf(error) } };
    }
    since = [];
  }
  return { writes, weights };
}

/** The writes that are `marked`, and those that depend on one. */
export function withDependants(writes: readonly Made[], marked: (made: Made) => boolean): Made[] {
  const found: Made[] = [];
  for (const made of writes) {
    const reads = (earlier: Made): boolean => made.usesCapture || made.sources.some((place) => overlap(place, earlier));
    if (marked(made) || found.some(reads)) found.push(made);
  }
  return found;
}
