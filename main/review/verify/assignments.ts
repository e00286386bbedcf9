// Which held array each handle of a write stood for: by name where a record gives it, and else by shape, order and fit.
import { UserError } from '../../common/errors';
import { pacer } from '../../common/work';
import { applyWrite, type Write } from '../../patch/operation';
import { resolveSelection } from '../../patch/selection';
import { fittingHandles } from '../../episode/handle-fit';
import { type NdArray, sizeOf } from '../../tensor/array';
import type { Undo, Weights } from '../../tensor/weights';
import type { Held } from './held';

export type Assignment = ReadonlyMap<string, Held>;

export interface Ranking {
  /** The nearest to the submitted values first. */
  assignments: Assignment[];
  /** Every one that the shapes allow is among them. */
  isComplete: boolean;
}

/** So many values may be computed in trying one write's assignments. */
const TRIAL_VALUES = 3e7;
const MAX_TRIALS = 3000;

export function applyWith(
  write: Write,
  assignment: Assignment,
  weights: Weights,
  blur?: (array: NdArray) => NdArray,
): Undo {
  const handles = new Map([...assignment].map(([handle, held]) => [handle, held.value(weights, blur)]));
  return applyWrite(write, { weights, handles, maxElements: Infinity }).undo;
}

function candidatesOf(write: Write, held: readonly Held[], weights: Weights): [string, Held[]][] {
  return [...fittingHandles(write, held, weights)].map(([handle, fitting]) => {
    const named = held.filter(({ name }) => name === handle);
    const unnamed = fitting.filter(({ name }) => name === undefined);
    const isGuessed = ({ guess }: Held): number => Number(guess === handle);
    return [handle, named.length > 0 ? named : unnamed.toSorted((a, b) => isGuessed(b) - isGuessed(a))];
  });
}

/** Two handles are never one array. The first assignment keeps the order in which the arrays were given. */
function* assignmentsOf(candidates: readonly [string, Held[]][], taken: [string, Held][] = []): Generator<Assignment> {
  const next = candidates[taken.length];
  if (!next) return yield new Map(taken);
  for (const held of next[1])
    if (!taken.some(([, other]) => other === held)) yield* assignmentsOf(candidates, [...taken, [next[0], held]]);
}

/** Those that give one handle another array, and its own to any handle that had that one. */
function* neighboursOf(assignment: Assignment, candidates: readonly [string, Held[]][]): Generator<Assignment> {
  for (const [handle, options] of candidates) {
    for (const held of options.filter((one) => one !== assignment.get(handle))) {
      const swap = ([other, its]: [string, Held]): [string, Held] =>
        other === handle ? [other, held] : [other, its === held ? assignment.get(handle)! : its];
      const changed = new Map([...assignment].map(swap));
      if (candidates.every(([other, its]) => its.includes(changed.get(other)!))) yield changed;
    }
  }
}

/** With no `submitted` weights to fit, they stay in order. */
export async function rankAssignments(
  write: Write,
  held: readonly Held[],
  weights: Weights,
  submitted: Weights | undefined,
  signal?: AbortSignal,
): Promise<Ranking> {
  const candidates = candidatesOf(write, held, weights);
  const tensor = weights.tensor(write.tensor);
  const { region, shape } = resolveSelection(tensor.shape, write.selection);
  const most = Math.max(8, Math.min(MAX_TRIALS, Math.floor(TRIAL_VALUES / sizeOf(shape))));
  const all: Assignment[] = [];
  // With too few arrays for its handles, the search would take long to find that there is no assignment.
  if (new Set(candidates.flatMap(([, options]) => options)).size >= candidates.length)
    for (const assignment of assignmentsOf(candidates)) if (all.push(assignment) > most) break;
  const isComplete = all.length <= most;
  if (all.length <= 1 || !submitted) return { assignments: all, isComplete };

  const [goal, breathe] = [submitted.read(tensor, region), pacer(signal)];
  const tried: { assignment: Assignment; gap: number }[] = [];
  const attempt = async (assignment: Assignment): Promise<number> => {
    await breathe();
    try {
      const undo = applyWith(write, assignment, weights);
      const gap = weights.read(tensor, region).reduce((sum, value, i) => sum + (value - goal[i]!) ** 2, 0);
      weights.undo(undo);
      tried.push({ assignment, gap });
      return gap;
    } catch (error) {
      if (error instanceof UserError) return Infinity;
      throw error;
    }
  };
  if (isComplete) for (const assignment of all) await attempt(assignment);
  else {
    // Too many to try, so it climbs from the first, one change at a time.
    let best = { assignment: all[0]!, gap: await attempt(all[0]!) };
    for (let last; best !== last && best.gap > 0 && tried.length < most;) {
      last = best;
      for (const assignment of neighboursOf(last.assignment, candidates)) {
        const gap = tried.length < most ? await attempt(assignment) : Infinity;
        if (gap < best.gap) best = { assignment, gap };
      }
    }
  }
  return { assignments: tried.toSorted((a, b) => a.gap - b.gap).map(({ assignment }) => assignment), isComplete };
}
