// Which single tokens name an item's hidden content, for marking a lens grid.
import type { Hidden } from './banks/hidden';
import { textOf } from './forms';
import { numbersInToken, within, wordFor } from './numerals';

/** The hidden content as people would write it. */
export const hiddenWords = ({ units, numbers }: Hidden): string[] => [
  ...(numbers?.targets.map(String) ?? []),
  ...units.flatMap(({ need, forms }) => (need === 'foil' ? [] : forms.map(({ text }) => text))),
];

/** With the words for its numbers. */
export const spellingsOf = (hidden: Hidden): string[] => [
  ...hiddenWords(hidden),
  ...(hidden.numbers?.targets.flatMap((value) => wordFor(value) ?? []) ?? []),
];

export function namesHidden({ units, numbers }: Hidden, token: string): boolean {
  if (numbers)
    return numbersInToken(token).some((value) =>
      numbers.targets.some((target) => within(value, target, numbers.tolerance)),
    );
  const text = textOf(token);
  return units.some(({ need, forms }) => need !== 'foil' && forms.some(({ matches }) => matches(text)));
}
