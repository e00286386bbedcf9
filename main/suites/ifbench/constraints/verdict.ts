import { formatCount, plural, quote } from '../../../common/text';
import { same, trim } from '../text/characters';

export interface Verdict {
  passed: boolean;
  reason: string;
}

export const verdict = (passed: boolean, found: string, expected: string): Verdict => ({
  passed,
  reason: `Found ${found}; expected ${expected}.`,
});
export const fail = (found: string, expected: string): Verdict => verdict(false, found, expected);

/** A piece of a reply, or its absence, in a reason. */
export const shown = (text: string | undefined): string => (text === undefined ? 'nothing' : quote(text, 50));

export interface Bound {
  allows(count: number): boolean;
  wording: string;
}

const bound =
  (relation: string, holds: (count: number, limit: number) => boolean) =>
  (limit: number): Bound => ({
    allows: (count) => holds(count, limit),
    wording: `${relation} ${formatCount(limit)}`,
  });
export const exactly = bound('exactly', (count, limit) => count === limit);
export const atLeast = bound('at least', (count, limit) => count >= limit);
export const atMost = bound('at most', (count, limit) => count <= limit);
export const lessThan = bound('fewer than', (count, limit) => count < limit);

export const counted = (count: number, limit: Bound, noun: string, nouns?: string): Verdict =>
  verdict(limit.allows(count), plural(count, noun, nouns), limit.wording);

export const occurs = (word: string, count: number, limit: Bound): Verdict =>
  verdict(limit.allows(count), `${shown(word)} ${plural(count, 'time')}`, limit.wording);

/** Passes unless `fault` describes something wrong with an item. No items is a pass. */
export function every<Item>(
  items: readonly Item[],
  noun: string,
  expected: string,
  fault: (item: Item, index: number) => string | false,
): Verdict {
  for (const [index, item] of items.entries()) {
    const found = fault(item, index);
    if (found !== false) return fail(`${found} (${noun} ${formatCount(index + 1)})`, expected);
  }
  return verdict(true, `no exception in ${plural(items.length, noun)}`, expected);
}

/** The same, for each item and the one before it. */
export const everyPair = <Item>(
  items: readonly Item[],
  noun: string,
  expected: string,
  fault: (before: Item, item: Item) => string | false,
): Verdict => every(items, noun, expected, (item, index) => index > 0 && fault(items[index - 1]!, item));

export const inTurn = (before: string | undefined, after: string | undefined): string =>
  `${shown(before)}, then ${shown(after)}`;

/** The first failure, or a pass with all the reasons. */
export const all = (verdicts: Verdict[]): Verdict =>
  verdicts.find(({ passed }) => !passed) ?? {
    passed: true,
    reason: verdicts.map(({ reason }) => reason).join(' ') || 'Found nothing to test.',
  };

export const contains = (text: string, part: string): Verdict =>
  verdict(text.includes(part), `${text.includes(part) ? '' : 'no '}${shown(part)}`, 'it at least once');

/** Equal but for case and outer whitespace. A failure shows where the two part. */
export function sameAs(text: string, wanted: string): Verdict {
  const [a, b] = [trim(text), trim(wanted)];
  if (same(a, b)) return verdict(true, shown(a), 'that text');
  let agreed = 0;
  while (agreed < a.length && a[agreed]!.toLowerCase() === b[agreed]?.toLowerCase()) agreed++;
  const from = (whole: string): string => shown(agreed > 30 ? `…${whole.slice(agreed - 15)}` : whole);
  return fail(from(a), from(b));
}
