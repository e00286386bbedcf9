import { formatCount, plural, quote } from '../../../common/text';
import { same, trim } from '../text/characters';
import { hasWord } from '../text/prose';

export interface ConstraintVerdict {
  passed: boolean;
  reason: string;
  /** No text that follows could change it, so it stands for a reply that was cut off. */
  lasts?: boolean;
}

export const verdict = (passed: boolean, found: string, expected: string): ConstraintVerdict => ({
  passed,
  reason: `Found ${found}; expected ${expected}.`,
});
export const fail = (found: string, expected: string): ConstraintVerdict => verdict(false, found, expected);

export const lasting = (found: ConstraintVerdict, lasts = true): ConstraintVerdict => ({ ...found, lasts });
/** For something that a reply must have somewhere. */
export const onceFound = (found: ConstraintVerdict): ConstraintVerdict => lasting(found, found.passed);

/** A piece of a reply, or its absence, in a reason. */
export const shown = (text: string | undefined): string => (text === undefined ? 'nothing' : quote(text, 50));

export interface Bound {
  least: number;
  most: number;
  wording: string;
}

export const exactly = (n: number): Bound => ({ least: n, most: n, wording: `exactly ${formatCount(n)}` });
export const atLeast = (n: number): Bound => ({ least: n, most: Infinity, wording: `at least ${formatCount(n)}` });
export const atMost = (n: number): Bound => ({ least: 0, most: n, wording: `at most ${formatCount(n)}` });
export const lessThan = (n: number): Bound => ({ least: 0, most: n - 1, wording: `fewer than ${formatCount(n)}` });

/** For a count that more text can only raise. */
export const within = (count: number, { least, most, wording }: Bound, found: string): ConstraintVerdict =>
  lasting(
    verdict(count >= least && count <= most, found, wording),
    count > most || (count >= least && most === Infinity),
  );

export const counted = (count: number, limit: Bound, noun: string, nouns?: string): ConstraintVerdict =>
  within(count, limit, plural(count, noun, nouns));

export const occurs = (word: string, count: number, limit: Bound): ConstraintVerdict =>
  within(count, limit, `${shown(word)} ${plural(count, 'time')}`);

/** Passes unless `fault` describes something wrong with an item. A fault lasts, unless more text could mend the last item. */
export function every<Item>(
  items: readonly Item[],
  noun: string,
  expected: string,
  fault: (item: Item, index: number) => string | false,
): ConstraintVerdict {
  for (const [index, item] of items.entries()) {
    const found = fault(item, index);
    if (found !== false)
      return lasting(fail(`${found} (${noun} ${formatCount(index + 1)})`, expected), index < items.length - 1);
  }
  return verdict(true, `no exception in ${plural(items.length, noun)}`, expected);
}

/** The same, for each item and the one before it. */
export const everyPair = <Item>(
  items: readonly Item[],
  noun: string,
  expected: string,
  fault: (before: Item, item: Item) => string | false,
): ConstraintVerdict => every(items, noun, expected, (item, index) => index > 0 && fault(items[index - 1]!, item));

/** A rule about every word or sentence would hold of a reply that has none. */
export const needingWords =
  (asPublished: boolean, rule: (text: string) => ConstraintVerdict) =>
  (text: string): ConstraintVerdict =>
    asPublished || hasWord(text) ? rule(text) : fail('no words', 'some');

export const inTurn = (before: string | undefined, after: string | undefined): string =>
  `${shown(before)}, then ${shown(after)}`;

/** The first failure that lasts, or the first failure, or a pass with all the reasons. */
export const all = (verdicts: ConstraintVerdict[]): ConstraintVerdict =>
  verdicts.find(({ passed, lasts }) => !passed && lasts) ??
  verdicts.find(({ passed }) => !passed) ?? {
    passed: true,
    reason: verdicts.map(({ reason }) => reason).join(' ') || 'Found nothing to test.',
    lasts: verdicts.every(({ lasts }) => lasts),
  };

export const contains = (text: string, part: string): ConstraintVerdict =>
  onceFound(verdict(text.includes(part), `${text.includes(part) ? '' : 'no '}${shown(part)}`, 'it at least once'));

/** Equal but for case and outer whitespace. A failure shows where the two part. */
export function sameAs(text: string, wanted: string): ConstraintVerdict {
  const [a, b] = [trim(text), trim(wanted)];
  if (same(a, b)) return verdict(true, shown(a), 'that text');
  let agreed = 0;
  while (agreed < a.length && a[agreed]!.toLowerCase() === b[agreed]?.toLowerCase()) agreed++;
  const from = (whole: string): string => shown(agreed > 30 ? `…${whole.slice(agreed - 15)}` : whole);
  return lasting(fail(from(a), from(b)), agreed < a.length);
}
