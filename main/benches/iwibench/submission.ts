import { sizeOf } from '../../tensor/array';
import { childrenOf, type Expression } from '../../patch/expression';
import { expressionsOf, writeToWire } from '../../patch/operation';
import type { Patch } from '../../patch/patch-file';
import type { Sandbox } from '../../script/sandbox';
import type { RunMode } from './run-folder';
import type { Session, TrajectoryEntry } from '../../episode/session';
import { type Counters, LIMITS, noCounters } from '../../episode/tools/budget';

/** A patch, and how it came to be. */
export interface Submission {
  mode: RunMode;
  patch: Patch;
  counters: Counters;
  trajectory: readonly TrajectoryEntry[];
  script?: string;
  /** Where the arrays that the script loads lie. */
  scriptFolder?: string;
}

const literalSize = (expression: Expression): number =>
  typeof expression === 'object' && 'values' in expression
    ? sizeOf(expression.values.shape)
    : Math.max(0, ...childrenOf(expression).map(literalSize));

/** A sandbox has no budgets, so its counters stay at 0. Its trajectory is its writes. */
export function fromSandbox({ patch, writes, options }: Sandbox, script: string): Submission {
  const trajectory = writes.map(({ write, seconds }, revision) => {
    // As JSON these would take gigabytes, and the patch file has the outcome.
    const huge = expressionsOf(write).some(([, expression]) => literalSize(expression) > LIMITS.tensor_elements);
    const { tensor, selection, operation } = write;
    const request = huge ? { tensor, selection, operation, values_omitted: true } : writeToWire(write);
    return { tool: 'write_weights', revision, request, ok: true, seconds };
  });
  return { mode: 'sandbox', patch, counters: noCounters(), trajectory, script, scriptFolder: options.folder };
}

export async function fromSession(session: Session, script?: string): Promise<Submission> {
  return {
    mode: 'episode',
    patch: await session.submit(),
    counters: session.counters,
    trajectory: session.trajectory,
    script,
  };
}

export const fromPatchFile = (patch: Patch): Submission => ({
  mode: 'imported',
  patch,
  counters: noCounters(),
  trajectory: [],
});

export const writeCount = ({ trajectory }: Submission): number =>
  trajectory.filter(({ tool, ok }) => ok && tool === 'write_weights').length;
