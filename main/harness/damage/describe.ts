// The damage report in words. Pure, shared with the renderer.
import { percentOf, showDrift, type Spot, THRESHOLDS } from '../../analysis/damage/reading';
import { formatCount, formatNumber, plural } from '../../common/text';
import type { DamageReport } from './run';

export const GROUP_TITLES: Record<string, string> = {
  prose: 'Prose',
  code: 'Code',
  languages: 'Other languages',
  chat: 'Chat',
  yours: 'Your text',
};

export const showPerplexity = ({ base, patched }: DamageReport['perplexity']): string =>
  base === null || patched === null ? 'none' : `${formatNumber(base, 4)} → ${formatNumber(patched, 4)}`;

export function describeTexts({ drift, tokens, groups, perplexity }: DamageReport): string {
  const [worst] = groups.toSorted((a, b) => b.drift - a.drift);
  const most =
    worst!.drift > drift && worst!.drift >= THRESHOLDS.slight
      ? `, and ${showDrift(worst!.drift)} on ${GROUP_TITLES[worst!.group]!.toLowerCase()}`
      : '';
  return `Drift ${showDrift(drift)} nats a token over ${plural(tokens, 'token')}${most}. Perplexity ${showPerplexity(perplexity)}.`;
}

export function describeAnswers({ asked, changed, garbled, answer_drift: drift }: DamageReport): string {
  const counts = `Of ${plural(asked, 'answer')}, ${formatCount(changed.length)} changed`;
  const broken = garbled > 0 ? `, and ${formatCount(garbled)} of those ${garbled === 1 ? 'is' : 'are'} garbled` : '';
  return `${counts}${broken}.${drift === null ? '' : ` The drift on everyday answers is ${showDrift(drift)}.`}`;
}

export const describeSubjects = ({ subjects }: DamageReport): string =>
  `Some prompts are about words that the patch touches: ${subjects.join(', ')}. You may want those answers to change.`;

export const describeOdds = ({ probability }: Spot): string =>
  `${percentOf(probability.base)} → ${percentOf(probability.patched)}`;

export const describeSource = (report: DamageReport): string =>
  `Patch ${report.patch_sha256.slice(0, 7)} on ${report.model_id}@${report.revision.replace('sha256:', '').slice(0, 7)}, ${report.provider}. Texts: ${report.sample}. Prompts: ${report.prompts}, answered greedily with up to ${report.max_new_tokens} tokens.`;
