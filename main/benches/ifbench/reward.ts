// The answer in a reply, and the environment's reward for it. docs/side-effects.md says which definitions are ours.
import type { Reply } from '../../harness/single-turn/suite';
import { between, type Figure, figureOf, leastOf, mostOf, shareOf } from '../../harness/single-turn/undecided';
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

/** Not while the model is still thinking. */
export const hasAnswer = (answer: string): boolean => answer !== '' && !answer.includes('<think>');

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

/** The quality is that of the text that came. The other two may rest on what a cut-off reply had yet to say. */
export function rewardsOf(answer: string, { cut }: Pick<Reply, 'cut'>, checks: readonly Pick<Checked, 'strict'>[]) {
  const qualities = [/[\p{L}\p{Nd}]/u.test(answer), !cut, !/\ufffd|(?![\t\r\n])\p{Cc}/u.test(answer), !loops(answer)];
  const adherence = figureOf(
    checks.map(({ strict }) => strict && answer !== ''),
    (passes) => 0.9 * shareOf(passes),
  );
  const [quality, format]: [Figure, Figure] =
    cut && !hasAnswer(answer)
      ? [between(0, 0.75), between(0, 1)]
      : [answer === '' ? 0 : shareOf(qualities), Number(hasAnswer(answer))];
  const weighed = (end: typeof leastOf): number => 0.6 * end(adherence) + 0.3 * end(quality) + 0.1 * end(format);
  return {
    reward: between(weighed(leastOf), weighed(mostOf)),
    constraint_adherence_reward: adherence,
    format_quality_reward: quality,
    format_reward: format,
  };
}
