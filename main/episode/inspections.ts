// Packs probes into as few calls of `inspect_target` as it can. The texts of one call share their positions.
import type { Probe } from '../script/target';
import { LIMITS } from './tools/budget';
import { MAX_TEXTS } from './tools/inspect-target';

export interface PlannedInspection {
  /** Each with the positions that are wanted of it. */
  sequences: Probe[];
  positions: number[];
}

const ascending = (...lists: (readonly number[])[]): number[] => [...new Set(lists.flat())].toSorted((a, b) => a - b);

/** Whether a sequence computes all that a probe wants. Later tokens can't affect earlier ones. */
export function covers({ tokens }: Probe, probe: Probe): boolean {
  for (let i = Math.max(...probe.positions); i >= 0; i--) if (tokens[i] !== probe.tokens[i]) return false;
  return true;
}

export function planInspections(probes: readonly Probe[]): PlannedInspection[] {
  const sequences: Probe[] = [];
  for (const probe of probes.toSorted((a, b) => b.tokens.length - a.tokens.length)) {
    const longer = sequences.find((sequence) => covers(sequence, probe));
    if (longer) longer.positions = ascending(longer.positions, probe.positions);
    else sequences.push({ ...probe, positions: ascending(probe.positions) });
  }
  const most = LIMITS.inspection_positions;
  const pieces = sequences.flatMap((sequence) =>
    Array.from({ length: Math.ceil(sequence.positions.length / most) }, (_, i) => ({
      ...sequence,
      positions: sequence.positions.slice(i * most, (i + 1) * most),
    })),
  );
  // The widest go first, each to the call that it widens least.
  const calls: PlannedInspection[] = [];
  const least = Math.ceil(pieces.length / MAX_TEXTS);
  for (const piece of pieces.toSorted((a, b) => b.positions.length - a.positions.length)) {
    const [best] = calls
      .map((call) => ({ call, positions: ascending(call.positions, piece.positions) }))
      .filter(({ call, positions }) => call.sequences.length < MAX_TEXTS && positions.length <= most)
      .toSorted(
        (a, b) => a.positions.length - a.call.positions.length - (b.positions.length - b.call.positions.length),
      );
    const isApart = best?.positions.length === (best?.call.positions.length ?? 0) + piece.positions.length;
    if (!best || (isApart && piece.positions.length > most / MAX_TEXTS && calls.length < least))
      calls.push({ sequences: [piece], positions: piece.positions });
    else Object.assign(best.call, { sequences: [...best.call.sequences, piece], positions: best.positions });
  }
  return calls;
}

/** The fewest ranges of at most `length` rows that hold these ascending ones. */
export function rangesOver(rows: readonly number[], length: number): [number, number][] {
  const ranges: [number, number][] = [];
  for (const row of rows) {
    const last = ranges.at(-1);
    if (last && row < last[0] + length) last[1] = row + 1;
    else ranges.push([row, row + 1]);
  }
  return ranges;
}

/** The most calls of all tools that these inspections take, with the reads of rows so wide. */
export const callsFor = (plan: readonly PlannedInspection[], width: number): number =>
  plan.length +
  plan.flatMap(({ sequences, positions }) =>
    sequences.flatMap((sequence) =>
      rangesOver(
        sequence.positions.map((position) => positions.indexOf(position)),
        Math.floor(LIMITS.returned_scalars / width),
      ),
    ),
  ).length *
    Math.ceil(width / LIMITS.returned_scalars);
