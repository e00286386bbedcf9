// What can be said of a reply that the token limit cut off.
import { mean } from '../../common/lists';

/** A score, or the least and the most that it could be, where it rests on a verdict that is undecided. */
export type Figure = number | { least: number; most: number };

export const UNDECIDED = 'Undecided at the cut.';

export const between = (least: number, most: number): Figure => (least === most ? least : { least, most });
export const leastOf = (figure: Figure): number => (typeof figure === 'number' ? figure : figure.least);
export const mostOf = (figure: Figure): number => (typeof figure === 'number' ? figure : figure.most);

/** A score that no pass can lower, from verdicts of which some may be undecided. */
export const figureOf = (verdicts: readonly (boolean | null)[], score: (passes: boolean[]) => number): Figure =>
  between(score(verdicts.map((one) => one ?? false)), score(verdicts.map((one) => one ?? true)));

export const shareOf = (passes: readonly boolean[]): number => passes.filter(Boolean).length / passes.length;

export const meanOfFigures = (figures: readonly Figure[]): Figure =>
  between(mean(figures.map(leastOf)), mean(figures.map(mostOf)));

/** The text without its last word, which the limit may have cut in two, or the number of a list's item that it never began. */
export function finishedWords(text: string): string {
  let end = text.length;
  while (end > 0 && /\S/.test(text[end - 1]!)) end--;
  return text.slice(0, end).replace(/(?<=^|\n)[ \t#*]{0,12}\d{1,3}[.)]\**[ \t]+$/, '');
}
