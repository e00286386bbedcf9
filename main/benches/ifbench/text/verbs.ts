import { createRequire } from 'node:module';
import { lower } from './characters';

/** The part of wink-pos-tagger that we use; it ships no types. */
interface Tagger {
  tagRawTokens(tokens: string[]): { pos: string }[];
}

export const CONTEXT_TOKENS = 8;
const LONGEST_TOKEN = 40;
const CLAUSE_END =
  /^(?:[^a-z]+|and|but|or|to|that|if|when|while|until|before|after|so|because|what|how|why|who|which)$/;
const FINITE = /^(?:VB[ZPD]|MD)$/;
let tagger: Tagger | undefined;

function tags(tokens: string[]): string[] {
  tagger ??= (createRequire(import.meta.url)('wink-pos-tagger') as () => Tagger)();
  return tagger.tagRawTokens(tokens).map(({ pos }) => pos);
}

export function startsWithVerb(tokens: string[], asPublished: boolean): boolean {
  // In lower case, or the tagger takes most openers for names.
  const opening = tokens.slice(0, CONTEXT_TOKENS).map((token) => lower(token.slice(0, LONGEST_TOKEN)));
  if (!/^[a-z]/.test(opening[0] ?? '')) return false;
  const [first, second] = tags(opening);
  if (first?.startsWith('VB')) return true;
  // "Plan your trip": a noun that can be an infinitive, before an object.
  const [canBeVerb, hasObject] = [tags(['to', opening[0]!])[1] === 'VB', second === 'DT' || second === 'PRP$'];
  if (canBeVerb && hasObject && first === 'NN') return true;
  if (asPublished || opening[1] === 'of' || !/^[a-z]/.test(opening[1] ?? '')) return false;
  if (!canBeVerb && !(/^(?:NN|JJ)$/.test(first!) && (hasObject || /^(?:away|up|into)$/.test(opening[1]!))))
    return false;
  // "Drink more water" has no other verb. In "Work is hard", the word is the subject of one.
  const end = opening.findIndex((token) => CLAUSE_END.test(token));
  return !tags(opening.slice(0, end < 0 ? undefined : end))
    .slice(1)
    .some((tag) => FINITE.test(tag));
}
