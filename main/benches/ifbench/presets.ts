// IFBench's choices and defaults. It is pure data, which the page reads too.

export const TITLE = 'IFBench';
export const IFBENCH_MODES = ['test', 'multi_test', 'train'] as const;

export const DEFAULTS = {
  suite: 'ifbench',
  mode: 'test',
  num_examples: -1,
  max_new_tokens: 512,
  temperature: 0,
  top_p: 1,
  sample_seed: 0,
} as const;

/**
 * Sized for about two minutes on the default model and two cores, base and patched together, with
 * room for most replies to end. It needs no download.
 */
export const QUICK = { ...DEFAULTS, mode: 'train', data: 'own', max_new_tokens: 128 } as const;
