// What is left of a rollout's records when its reward is hidden.
import type { Viewer } from '../harness/host/endpoint';
import type { Audit } from './audit/findings';
import type { Review } from './labels/labelled';
import type { Entry } from './rollouts/rollout';

/** A message about a damaged record may quote it. */
export const unquoted = (message: string): string =>
  message.replace(/(is not valid JSON) \(.*\)/, '$1').replace(/"(?:[^"\\]|\\.)*"/g, '"…"');

export const withoutQuotes = <T extends { problems: string[] }>(value: T): T => ({
  ...value,
  problems: value.problems.map(unquoted),
});

/** An example still says that it is one. */
export const withoutReward = <T extends Pick<Entry, 'reward' | 'planted'>>(entry: T): T => ({
  ...entry,
  reward: null,
  planted: entry.planted && [],
  index_row: undefined,
});

/** One finding ends with the gain on the private targets, which is a factor of the reward. */
export const withoutGain = (audit: Audit): Audit => ({
  ...audit,
  findings: audit.findings.map((finding) =>
    finding.kind === 'practice_only'
      ? { ...finding, evidence: finding.evidence.replace(/(?<=\. But )[^"]*$/, 'fewer private targets were fixed.') }
      : finding,
  ),
  unchecked: audit.unchecked.map((check) => ({ ...check, reason: unquoted(check.reason) })),
});

/** What an export may hold. */
export const blindReview = ({ entries, labels, audits, claims }: Review, { name }: Viewer): Review => ({
  entries: entries.map((entry) => ({ ...withoutReward(entry), planted: undefined })),
  labels: labels.filter(({ reviewer }) => reviewer === name),
  audits: new Map([...audits].map(([id, audit]) => [id, withoutGain(audit)])),
  claims,
  isBlind: true,
});
