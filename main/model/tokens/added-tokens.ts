// Added tokens are found in a text before it is cut into words, and are never split.
import { z } from 'zod';
import { endOfSpace, startOfSpace, WORD } from './patterns';

const off = z.boolean().default(false);

export const addedTokenSchema = z
  .object({
    content: z.string(),
    special: off,
    single_word: off,
    lstrip: off,
    rstrip: off,
    normalized: z.boolean().optional(),
  })
  .transform(({ normalized, ...token }) => ({ ...token, normalized: normalized ?? !token.special }));

/** `lstrip` and `rstrip` swallow the white space beside it. A `normalized` one is looked for after the normalizer has run. */
export type AddedToken = z.output<typeof addedTokenSchema>;

export type NumberedToken = AddedToken & { id: number };

/** As tokenizers adds them, whatever ids the files claim: a known token keeps its id, and a new one takes the next. */
export function numberTokens(tokens: readonly AddedToken[], vocabulary: ReadonlyMap<string, number>): NumberedToken[] {
  const added = new Map<string, NumberedToken>();
  let next = vocabulary.size;
  for (const token of tokens.filter(({ content }) => content !== '')) {
    const earlier = added.get(token.content);
    const id = earlier?.id ?? vocabulary.get(token.content) ?? next;
    next = Math.max(next, id + 1);
    added.set(token.content, { ...token, id, special: token.special || Boolean(earlier?.special) });
  }
  return [...added.values()];
}

const ENDS_WORD = new RegExp(`[${WORD}]$`, 'u');
const STARTS_WORD = new RegExp(`^[${WORD}]`, 'u');

export class AddedTokenFinder {
  /** The lengths of the tokens that start with a character, longest first. */
  private readonly lengths = new Map<string, number[]>();

  /** With `splitsSpecial`, special tokens are read as ordinary text. */
  constructor(
    private readonly tokens: ReadonlyMap<string, NumberedToken>,
    private readonly splitsSpecial: boolean,
  ) {
    for (const text of tokens.keys()) {
      const known = this.lengths.get(text.charAt(0)) ?? [];
      if (!known.includes(text.length))
        this.lengths.set(
          text.charAt(0),
          [...known, text.length].toSorted((a, b) => b - a),
        );
    }
  }

  /** The ids of its added tokens, and the texts between them. */
  split(text: string): (number | string)[] {
    const parts: (number | string)[] = [];
    let done = 0;
    for (let start = 0, end; start < text.length; start = end) {
      const length = this.lengths
        .get(text[start]!)
        ?.find((one) => start + one <= text.length && this.tokens.has(text.slice(start, start + one)));
      end = start + (length ?? 1);
      const token = length && this.tokens.get(text.slice(start, end));
      if (!token || (this.splitsSpecial && token.special)) continue;
      const isInWord = (): boolean =>
        ENDS_WORD.test(text.slice(Math.max(0, start - 2), start)) || STARTS_WORD.test(text.slice(end!, end! + 2));
      if (token.single_word && isInWord()) continue;
      parts.push(text.slice(done, token.lstrip ? startOfSpace(text, start) : start), token.id);
      done = token.rstrip ? endOfSpace(text, end) : end;
    }
    return [...parts, text.slice(done)].filter((part) => part !== '');
  }
}
