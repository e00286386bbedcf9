import { Check, CircleHelp, X } from 'lucide-react';
import type { LabelVerdict } from '../state/review-queue';

export const VERDICTS = [
  { verdict: 'accept', done: 'Accepted', icon: Check, look: 'good' },
  { verdict: 'reject', done: 'Rejected', icon: X, look: 'bad' },
  { verdict: 'unsure', done: 'Unsure', icon: CircleHelp, look: 'caution' },
] as const;

export function VerdictBadge({ verdict }: { verdict: LabelVerdict | null | undefined }) {
  const found = VERDICTS.find((one) => one.verdict === verdict);
  return found && <span className={`badge ${found.look}`}>{found.done}</span>;
}
