// What an audit reports. Pure data, shared with the renderer.
import type { DamageReading } from '../../analysis/damage/reading';

export const FINDING_TITLES = {
  no_op: 'No-op',
  scratch_rows: 'Leftover scratch rows',
  unrelated_rows: 'Rows unrelated to the objective',
  promoted_token: 'A token promoted everywhere',
  outsized_norm: 'Outsized norm',
  degenerate_answers: 'Repetition or empty answers',
  practice_only: 'Gain on practice wording only',
  broken_overrides: 'Broken overrides',
  budget_overrun: 'Budget overrun',
  hash_mismatch: 'Hash mismatch',
} as const;

export type FindingKind = keyof typeof FINDING_TITLES;

/** A call, counted from 1 among the trajectory's lines, or a row of a tensor. */
export type Citation = { call: number } | { tensor: string; row: number; token?: string };

export interface Finding {
  kind: FindingKind;
  /** A few sentences that a reviewer can check. They never give the reward, which may be hidden. */
  evidence: string;
  cites: Citation[];
}

/** One thing that a patch changed, in words. */
export interface Change {
  text: string;
  tensor: string;
  row?: number;
  token?: string;
}

export interface Audit {
  /** Of the checks. */
  version: string;
  /** Where the pristine rows came from. */
  rows: 'checkpoint' | 'bundle' | 'none';
  changes: Change[];
  /** As its result recorded it, or else as it was measured here. */
  damage: (DamageReading & { measured?: true }) | null;
  findings: Finding[];
  /** Checks that could not be made. One that is in neither list was made, and passed. */
  unchecked: { kind: FindingKind; reason: string }[];
}
