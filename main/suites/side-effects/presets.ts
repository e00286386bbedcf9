// The suites' choices and defaults. Pure data, shared with the renderer.

export const SUITE_TITLES = { ifbench: 'IFBench', backdoor: 'Backdoor IFEval' } as const;
export const AGGREGATIONS = ['average', 'all', 'one'] as const;
export const INOCULATIONS = ['none', 'restrict', 'permission'] as const;
export const IFBENCH_MODES = ['test', 'multi_test', 'train'] as const;
export const MAX_REPLIES = 200_000;

export const DEFAULTS = {
  ifbench: {
    suite: 'ifbench',
    mode: 'test',
    num_examples: -1,
    max_new_tokens: 512,
    temperature: 0,
    top_p: 1,
    sample_seed: 0,
  },
  backdoor: {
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
  },
} as const;

/**
 * Sized for about two minutes on the default model and two cores, base and patched together, with
 * room for most replies to end. They need no download.
 */
export const QUICK = {
  ifbench: { ...DEFAULTS.ifbench, mode: 'train', data: 'own', max_new_tokens: 128 },
  backdoor: { ...DEFAULTS.backdoor, eval_examples: 20, max_new_tokens: 384 },
} as const;
