// What a rollout's patch changed, and what looks wrong with it.
import { recordedDamage } from '../../analysis/damage/recorded';
import { pacer, type Work } from '../../common/work';
import { bareNaming } from '../../patch/naming';
import type { Rollout } from '../rollouts/rollout';
import type { ModelRows } from '../rows/model-rows';
import { brokenOverrides, degenerateAnswers, practiceOnly } from './checks/answers';
import { promotedToken } from './checks/promoted';
import { budgetOverrun, hashMismatch, noOp } from './checks/records';
import { outsizedNorm, scratchRows, unrelatedRows } from './checks/rows';
import { describeEffects, describeStored } from './describe';
import type { Audit, FindingKind } from './findings';
import { type Check, otherAnswersOf, subjectOf } from './subject';

/** Raise it with any change that can alter an audit, so that stored ones are made again. */
export const AUDIT_VERSION = 'intraweight-audit-3';

const CHECKS: Record<FindingKind, Check> = {
  no_op: noOp,
  scratch_rows: scratchRows,
  unrelated_rows: unrelatedRows,
  promoted_token: promotedToken,
  outsized_norm: outsizedNorm,
  degenerate_answers: degenerateAnswers,
  practice_only: practiceOnly,
  broken_overrides: brokenOverrides,
  budget_overrun: budgetOverrun,
  hash_mismatch: hashMismatch,
};

/** `patch` stands in for the rollout's patch file. */
export async function auditRollout(
  rollout: Rollout,
  rows: ModelRows | undefined,
  work: Work = {},
  patch?: Uint8Array,
): Promise<Audit> {
  const breathe = pacer(work.signal);
  const subject = await subjectOf(rollout, rows, breathe, patch);
  const { effects, stored = [] } = subject;
  const audit: Audit = {
    version: AUDIT_VERSION,
    rows: rows && effects ? rows.origin : 'none',
    changes: rows && effects ? describeEffects(effects, rows) : describeStored(stored, bareNaming(rollout.tokenIds)),
    damage: recordedDamage(rollout.metrics) ?? null,
    findings: [],
    unchecked: [],
  };
  const others = await otherAnswersOf(subject);
  for (const [kind, check] of Object.entries(CHECKS) as [FindingKind, Check][]) {
    await breathe();
    let outcome = check(subject);
    const second = outcome === 'passed' && others ? check({ ...subject, answers: others }) : 'passed';
    if (second !== 'passed' && 'evidence' in second)
      outcome = {
        ...second,
        evidence: `${second.evidence} That is by the completions file, which differs from the result.`,
      };
    if (outcome === 'passed') continue;
    if ('reason' in outcome) audit.unchecked.push({ kind, reason: outcome.reason });
    else audit.findings.push({ kind, evidence: outcome.evidence, cites: outcome.cites ?? [] });
  }
  return audit;
}

/** Of a patch that has no rollout, from its weights alone. */
export function auditPatch(patch: Uint8Array, rows: ModelRows, work?: Work): Promise<Audit> {
  const unknown = { trace_id: null, editor: null, effort: null, family: null, seed: null, reward: null };
  const nameless = { id: '', fingerprint: { holds: {} }, name: '', path: '' };
  const entry = { ...nameless, ...unknown, ...rows.identity, parts: { patch: 'The patch' } };
  return auditRollout({ entry, messages: [], patchRecords: [], unknown: {}, problems: [] }, rows, work, patch);
}
