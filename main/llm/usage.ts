// What requests to a remote model used, and what that costs.

/** Of one request. Input includes what was cached, and output includes reasoning. Null is what the server didn't say. */
export interface Usage {
  input_tokens: number;
  cached_input_tokens: number | null;
  output_tokens: number;
  reasoning_tokens: number | null;
}

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  cached_input: number;
  output: number;
}

export type Totals = ReturnType<typeof totalsOf>;

export const costOf = ({ input_tokens, cached_input_tokens, output_tokens }: Usage, prices: Prices): number => {
  const cached = cached_input_tokens ?? 0;
  return ((input_tokens - cached) * prices.input + cached * prices.cached_input + output_tokens * prices.output) / 1e6;
};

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
    output_tokens: sum((usage) => usage.output_tokens),
    reasoning_tokens: sum((usage) => usage.reasoning_tokens),
    total_tokens: sum((usage) => usage.input_tokens + usage.output_tokens),
    estimated_cost_usd: sum((usage) => prices && costOf(usage, prices)),
  };
}
