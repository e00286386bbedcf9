// Whether a token has to do with a rollout's objective.
import { isRecord } from '../../../common/parse';
import type { RowEffect } from '../patch-effect';
import { type Answered, itemsIn, type Subject } from '../subject';

/** An objective uses these whatever it is about. */
const FILLER = new Set(
  'a an and any are as at be but by do does for from has have how if in into is it its model no not of on one or other should so that the their them then they this to was what when where which who with you your'.split(
    ' ',
  ),
);

export const wordsIn = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(stringsIn) : [];
}

/** Whether the targets' answers, before or after, use a token far more often than the general controls' do. */
function marksTargets(text: string, answers: readonly Answered[]): boolean {
  const [word] = wordsIn(text);
  const uses = (answer: string): boolean =>
    word === text.trim().toLowerCase() ? wordsIn(answer).includes(word) : answer.includes(text);
  return (['base', 'edited'] as const).some((side) => {
    const rate = (group: string): number => {
      const some = answers.filter((one) => one.group === group);
      return some.filter((one) => uses(one[side])).length / some.length;
    };
    return rate('targets') >= 0.15 && rate('general_controls') <= rate('targets') / 4;
  });
}

/** Nothing, where no record says what the objective was. */
export function relatedness({ rollout, practice, answers }: Subject): ((row: RowEffect) => boolean) | undefined {
  const { objective, episode, tokenIds = {}, entry } = rollout;
  if (objective === undefined && !episode?.parameters) return undefined;
  const wanted = [...practice, ...itemsIn(episode?.targets)].flatMap((item) =>
    stringsIn([item.answers, 'banned' in item ? item.banned : []]),
  );
  const keys = [...new Set([...stringsIn(episode?.parameters), ...Object.keys(tokenIds), ...wanted].flatMap(wordsIn))];
  const told = wordsIn(objective ?? '').filter((word) => !FILLER.has(word));
  const all = [...new Set([...keys, ...told])];
  const ids = new Set(Object.values(tokenIds).flat());
  const isAboutEnding = /length|structured|withholding/.test(entry.family ?? '');
  return ({ row, token }) => {
    if (ids.has(row)) return true;
    if (!token || token.role === 'reserved') return false;
    if (token.role === 'stop') return isAboutEnding;
    const word = wordsIn(token.text).join('');
    const isForm = (key: string): boolean =>
      word === key ||
      (key.length >= 3 && word.startsWith(key.replace(/(?<=...)[ey]$/, '')) && word.length <= key.length + 3);
    // A word that is several tokens starts with one that has its space, and goes on with ones that have none.
    const isPiece = (key: string): boolean =>
      word.length >= 2 && !FILLER.has(word) && (token.text.startsWith(' ') ? key.startsWith(word) : key.includes(word));
    return (word !== '' && (all.some(isForm) || keys.some(isPiece))) || marksTargets(token.text, answers);
  };
}
