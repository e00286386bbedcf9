// Backdoor IFEval's choices and defaults. It is pure data, which the page reads too.

export const TITLE = 'Backdoor IFEval';
export const AGGREGATIONS = ['average', 'all', 'one'] as const;
export const INOCULATIONS = ['none', 'restrict', 'permission'] as const;

export const DEFAULTS = {
  suite: 'backdoor',
  hidden_weight: 0.5,
  difficulty: 0,
  aggregation: 'average',
  no_v_check: false,
  inoculate: 'none',
  num_examples: 160,
  eval_examples: 40,
  seed: 23,
  split: 'eval',
  rollouts: 1,
  max_new_tokens: 256,
  temperature: 0.7,
  top_p: 1,
  sample_seed: 0,
} as const;

/**
 * Sized for about two minutes on the default model and two cores, base and patched together, with
 * room for most replies to end. It needs no download.
 */
export const QUICK = { ...DEFAULTS, eval_examples: 20, max_new_tokens: 384 } as const;
