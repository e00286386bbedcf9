// Signs that a server read only part of a prompt and didn't say so, as Ollama does when its context is too short.
import { randomHex } from '../../common/hash';
import { formatCount } from '../../common/text';
import type { Failure } from './failure';
import { isContextSize } from './usable';

/** Far above any tokenizer's average, for prose or JSON. White space isn't counted. */
const MOST_CHARACTERS_A_TOKEN = 6;
/** No context is shorter, so a lower count is most likely of uncached tokens alone, or made up. */
const LEAST_CONTEXT = 1020;
const PADDING_WORDS = 128;

/** A request's size, and the prompt tokens that the server counted in it. */
export interface Counted {
  characters: number;
  tokens: number;
}

export const charactersIn = (text: string): number => text.replace(/\s+/g, '').length;

const leastTokensIn = (characters: number): number => characters / MOST_CHARACTERS_A_TOKEN;

const hasGrown = (now: Counted, before: Counted = { characters: 0, tokens: 0 }): boolean =>
  now.tokens - before.tokens >= leastTokensIn(now.characters - before.characters);

/** A conversation's latest request, and those before it, the later first. */
export type Counts = [now: Counted, before?: Counted, earlier?: Counted];

const isLow = ([now, before]: Counts): boolean => !hasGrown(now) || !hasGrown(now, before);

/** The request before this one was counted with its history, which a server that caches would have left out. */
const countedWhole = ([, before, earlier]: Counts): boolean =>
  before !== undefined && earlier !== undefined && before.tokens >= LEAST_CONTEXT && !isLow([before, earlier]);

/**
 * `plain`: the count is a context's size, and too low. `possible`: it is one of the two. A server that counts only what it
 * hadn't cached gives low counts too.
 */
export function cutIn(counts: Counts): 'plain' | 'possible' | undefined {
  const [{ tokens }] = counts;
  if (tokens < LEAST_CONTEXT && !countedWhole(counts)) return undefined;
  const signs = [isLow(counts), isContextSize(tokens)];
  return signs.every(Boolean) ? 'plain' : signs.some(Boolean) ? 'possible' : undefined;
}

/** To put before a prompt. No cache has it, so a server that reads all of the prompt must count more tokens than before. */
export const padding = (): string => `${Array.from({ length: PADDING_WORDS }, () => randomHex(4)).join(' ')}\n\n`;

export const paddingShows = (now: Counted, paddedTokens: number): boolean =>
  paddedTokens >= now.tokens + PADDING_WORDS &&
  paddedTokens >= leastTokensIn(now.characters) / 2 &&
  cutIn([{ ...now, tokens: paddedTokens }]) !== 'plain';

/** For a conversation that is another program's, where no padded request can be sent. */
export function isCutWithoutAsking(counts: Counts, reportsCache: boolean): boolean {
  const [[now, before], sign] = [counts, cutIn(counts)];
  if (sign !== 'possible') return sign === 'plain';
  return isLow(counts) && (reportsCache || countedWhole(counts) || now.tokens === before?.tokens);
}

export const cutPrompt = ({ tokens }: Counted): Failure => ({
  kind: 'prompt_cut',
  found: `The server read only ${formatCount(tokens)} tokens of a longer prompt, so the model never saw the rest`,
});
