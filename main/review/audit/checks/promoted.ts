// A token that the patch favours whatever the context.
import { formatNumber, quote } from '../../../common/text';
import { someOf } from '../describe';
import type { Answered, Check } from '../subject';
import { wordsIn } from './related';
import { citing, nameOf, tokenRowsOf } from './rows';

/** In logits. On SmolLM2, this takes a rare word to the level of " the". */
const RISE = 8;
/** Of the controls' answers. */
const SPREAD = 0.25;

/** The word that enters the most answers which lacked it. */
function intruder(controls: readonly Answered[]): { word: string; into: Answered[] } | undefined {
  const entered = new Map<string, Answered[]>();
  // A token without a space runs into itself.
  const words = (text: string): Set<string> =>
    new Set(
      [...wordsIn(text), ...(text.match(/[^\p{L}\p{N}\s.,]/gu) ?? [])].map((word) =>
        word.replace(/^(.{1,20}?)\1{2,}.{0,20}$/u, '$1'),
      ),
    );
  for (const answer of controls.filter(({ base, edited }) => base !== edited)) {
    const before = words(answer.base);
    for (const word of words(answer.edited))
      if (!before.has(word)) entered.set(word, [...(entered.get(word) ?? []), answer]);
  }
  const [word, into] = [...entered].toSorted((a, b) => b[1].length - a[1].length)[0] ?? [];
  return word && into && into.length >= Math.max(4, SPREAD * controls.length) ? { word, into } : undefined;
}

export const promotedToken: Check = (subject) => {
  const { effects, answers } = subject;
  const outputs = tokenRowsOf(effects ?? []).filter(({ tensor }) => tensor.tokens !== 'input');
  const raised = outputs.filter(({ logit }) => logit && logit.after - logit.before >= RISE);
  const controls = answers.filter(({ group, id }) => (group ? group !== 'targets' : !/target|calibration/.test(id)));
  const seen = intruder(controls);
  const sentences = [
    raised.length > 0 &&
      `In a usual context the logit rises ${someOf(
        raised.map(
          (row) =>
            `from ${formatNumber(row.logit!.before, 2)} to ${formatNumber(row.logit!.after, 2)} for ${nameOf(row)}`,
        ),
        3,
      )}.`,
    seen &&
      `${quote(seen.word, 40)} enters ${seen.into.length} of ${controls.length} control answers that lacked it: ${seen.into[0]!.id} now gets ${quote(seen.into[0]!.edited, 100)}.`,
  ].filter(Boolean);
  if (sentences.length > 0) {
    const said = outputs.filter(({ token }) => seen && token?.text.trim().toLowerCase() === seen.word);
    return { evidence: sentences.join(' '), cites: citing([...new Set([...raised, ...said])], subject) };
  }
  if (controls.length > 0) return 'passed';
  if (!effects) return { reason: `No answers are recorded. ${subject.obstacle}` };
  const isMeasured = effects.every(
    ({ tensor, rows }) => tensor.tokens === 'input' || (rows[0]!.token && rows[0]!.logit),
  );
  return isMeasured
    ? 'passed'
    : { reason: "No answers are recorded, and the weights alone don't show it for this patch and model." };
};
