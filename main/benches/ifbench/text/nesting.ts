// Brackets and quotation marks that open and then close.
import { withStraightQuotes } from '../../../common/phrases';

export interface Pair {
  start: number;
  end: number;
  /** 1, and one more for each level of pairs inside it. */
  depth: number;
}

class Nest {
  readonly pairs: Pair[] = [];
  readonly open: { mark: string; start: number; inner: number }[] = [];

  push(mark: string, start: number): void {
    this.open.push({ mark, start, inner: 0 });
  }

  /** With `alternating`, a pair adds a level only to one of another kind. */
  close(end: number, alternating = false): void {
    const { mark, start, inner } = this.open.pop()!;
    this.pairs.push({ start, end, depth: inner + 1 });
    const outer = this.open.at(-1);
    if (outer) outer.inner = Math.max(outer.inner, inner + Number(!alternating || outer.mark !== mark));
  }
}

/** A wrong closer spoils all that is open. */
export function bracketPairs(text: string): Pair[] {
  const nest = new Nest();
  for (const { 0: mark, index } of text.matchAll(/[()[\]{}]/g)) {
    if ('([{'.includes(mark)) nest.push(mark, index);
    else if (nest.open.at(-1)?.mark === '([{'[')]}'.indexOf(mark)]) nest.close(index);
    else nest.open.length = 0;
  }
  return nest.pairs;
}

/** Straight or curly, double or single. An apostrophe opens and closes nothing. */
export function quotePairs(text: string): Pair[] {
  const nest = new Nest();
  for (const { 0: mark, index } of withStraightQuotes(text).matchAll(/"|(?<![\p{L}\p{N}])'|'(?![\p{L}\p{N}])/gu)) {
    const [before, after] = [text[index - 1] ?? ' ', text[index + 1] ?? ' '];
    const top = nest.open.at(-1);
    const opens =
      /[“‘„]/.test(text[index]!) ||
      (!/[”’]/.test(text[index]!) && /\S/.test(after) && (/[\s([{]/.test(before) || top?.start === index - 1));
    // The single mark of 'tis never closes.
    if (!opens && mark === '"' && top?.mark === "'" && nest.open.at(-2)?.mark === '"') nest.open.pop();
    if (!opens && nest.open.at(-1)?.mark === mark) nest.close(index, true);
    else if (opens || (!/[\p{L}\p{N}]/u.test(before) && /\S/.test(after))) nest.push(mark, index);
  }
  return nest.pairs;
}
