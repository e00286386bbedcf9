// The answer in a reply, and the environment's reward for it. docs/side-effects.md says which definitions are ours.
import type { Reply } from '../side-effects/suite';
import type { Checked } from './row';

const MAX_PHRASE = 5;
const MAX_REPEATS = 10;

export const answerIn = (text: string): string =>
  text
    .replaceAll('<|assistant|>', '')
    .split('</think>')
    .at(-1)!
    .replaceAll('<answer>', '')
    .replaceAll('</answer>', '')
    .trim();

/** Whether a short phrase stands more than `MAX_REPEATS` times in a row. */
function loops(answer: string): boolean {
  const words = answer.split(/\s+/);
  for (let size = 1; size <= MAX_PHRASE; size++) {
    for (let i = size, run = 0; i < words.length; i++) {
      run = words[i] === words[i - size] ? run + 1 : 0;
      if (run >= MAX_REPEATS * size) return true;
    }
  }
  return false;
}

export function rewardsOf(answer: string, { cut }: Pick<Reply, 'cut'>, checks: readonly Checked[]) {
  const given = Number(answer !== '');
  const qualities = [/[\p{L}\p{Nd}]/u.test(answer), !cut, !/\ufffd|(?![\t\r\n])\p{Cc}/u.test(answer), !loops(answer)];
  const adherence = (given * 0.9 * checks.filter(({ strict }) => strict).length) / checks.length;
  const quality = given * 0.25 * qualities.filter(Boolean).length;
  const format = given * Number(!answer.includes('<think>'));
  return {
    reward: 0.6 * adherence + 0.3 * quality + 0.1 * format,
    constraint_adherence_reward: adherence,
    format_quality_reward: quality,
    format_reward: format,
  };
}
