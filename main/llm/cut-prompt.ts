// Signs that a server read only part of a prompt and didn't say so, as Ollama does when its context is too short.
import { randomHex } from '../common/hash';
import { formatCount } from '../common/text';
import type { Failure } from './failure';
import { isContextSize } from './usable';

/** Far above any tokenizer's average, for prose or JSON. White space isn't counted. */
const MOST_CHARACTERS_A_TOKEN = 6;
/** No context is shorter. A lower count is of uncached tokens alone, or is made up. */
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

/**
 * `plain`: the count is a context's size, and too low. `possible`: it is one of the two. A server that counts only what it
 * hadn't cached gives low counts too. `before` is the conversation's previous request.
 */
export function cutIn(now: Counted, before?: Counted): 'plain' | 'possible' | undefined {
  if (now.tokens < LEAST_CONTEXT) return undefined;
  const [isLow, isContext] = [!hasGrown(now) || !hasGrown(now, before), isContextSize(now.tokens)];
  return isLow && isContext ? 'plain' : isLow || isContext ? 'possible' : undefined;
}

/** To put before a prompt. No cache has it, so a server that reads all of the prompt must count more tokens than before. */
export const padding = (): string => `${Array.from({ length: PADDING_WORDS }, () => randomHex(4)).join(' ')}\n\n`;

export const paddingShows = (now: Counted, paddedTokens: number): boolean =>
  paddedTokens >= now.tokens + PADDING_WORDS &&
  paddedTokens >= leastTokensIn(now.characters) / 2 &&
  cutIn({ ...now, tokens: paddedTokens }) !== 'plain';

/** For a conversation that is another program's, where no padded request can be sent. `requests` ends with the latest. */
export function isCutWithoutAsking(requests: readonly Counted[], reportsCache: boolean): boolean {
  const [now, before, earlier] = requests.toReversed();
  const sign = now && cutIn(now, before);
  if (!now || sign !== 'possible' || (hasGrown(now) && hasGrown(now, before))) return sign === 'plain';
  const countsWhole = reportsCache || (before && earlier && hasGrown(before) && hasGrown(before, earlier));
  return Boolean(countsWhole) || now.tokens === before?.tokens;
}

export const cutPrompt = ({ characters, tokens }: Counted): Failure => ({
  kind: 'prompt_cut',
  found: `The server read only ${formatCount(tokens)} tokens of a prompt with over ${formatCount(characters)} characters, so the model never saw the rest`,
});
