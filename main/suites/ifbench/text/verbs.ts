import { createRequire } from 'node:module';
import { lower } from './characters';

/** The part of wink-pos-tagger that we use; it ships no types. */
interface Tagger {
  tagRawTokens(tokens: string[]): { pos: string }[];
}

const CONTEXT_TOKENS = 8;
const LONGEST_TOKEN = 40;
let tagger: Tagger | undefined;

function tags(tokens: string[]): string[] {
  tagger ??= (createRequire(import.meta.url)('wink-pos-tagger') as () => Tagger)();
  return tagger.tagRawTokens(tokens).map(({ pos }) => pos);
}

export function startsWithVerb(tokens: string[]): boolean {
  // In lower case, or the tagger takes most openers for names.
  const opening = tokens.slice(0, CONTEXT_TOKENS).map((token) => lower(token.slice(0, LONGEST_TOKEN)));
  if (!/^[a-z]/.test(opening[0] ?? '')) return false;
  const [first, second] = tags(opening);
  if (first?.startsWith('VB')) return true;
  // "Plan your trip": a noun that can be an infinitive, before an object.
  return first === 'NN' && (second === 'DT' || second === 'PRP$') && tags(['to', ...opening])[1] === 'VB';
}
