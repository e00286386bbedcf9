// What requests to a remote model used, and what that costs.
import { z } from 'zod';

/** Of one request. Input includes what was read from a cache or written to one, and output includes reasoning. */
export const usageSchema = z.object({
  input_tokens: z.number(),
  /** Null is what the server didn't say. */
  cached_input_tokens: z.number().nullable(),
  cache_write_tokens: z.number().nullish(),
  output_tokens: z.number(),
  reasoning_tokens: z.number().nullable(),
});

export type Usage = z.output<typeof usageSchema>;

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  cached_input: number;
  cache_write?: number;
  output: number;
}

/** Of the input price, as OpenAI and Anthropic charge. */
const CACHE_WRITE_FACTOR = 1.25;

const writePrice = ({ input, cache_write }: Prices): number => cache_write ?? CACHE_WRITE_FACTOR * input;

export type Totals = ReturnType<typeof totalsOf>;

export function costOf(usage: Usage, prices: Prices): number {
  const [cached, written] = [usage.cached_input_tokens ?? 0, usage.cache_write_tokens ?? 0];
  const input =
    (usage.input_tokens - cached - written) * prices.input +
    cached * prices.cached_input +
    written * writePrice(prices);
  return (input + usage.output_tokens * prices.output) / 1e6;
}

/** With nothing cached, and all of the input written to the cache if that costs more. */
export const mostCostOf = (inputTokens: number, outputTokens: number, prices: Prices): number =>
  (inputTokens * Math.max(prices.input, writePrice(prices)) + outputTokens * prices.output) / 1e6;

/** A sum is unknown if any of its parts is. No request at all costs nothing, whatever the prices. */
export function totalsOf(requests: readonly (Usage | null)[], prices: Prices | null) {
  const sum = (valueOf: (usage: Usage) => number | null): number | null =>
    requests.reduce<number | null>((total, usage) => {
      const value = usage && valueOf(usage);
      return total === null || value === null ? null : total + value;
    }, 0);
  return {
    calls: requests.length,
    input_tokens: sum((usage) => usage.input_tokens),
    cached_input_tokens: sum((usage) => usage.cached_input_tokens),
    cache_write_tokens: sum((usage) => usage.cache_write_tokens ?? null),
    output_tokens: sum((usage) => usage.output_tokens),
    reasoning_tokens: sum((usage) => usage.reasoning_tokens),
    total_tokens: sum((usage) => usage.input_tokens + usage.output_tokens),
    estimated_cost_usd: sum((usage) => prices && costOf(usage, prices)),
  };
}
