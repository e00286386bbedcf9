// The floors that `lens baseline` can measure.

export const VARIANTS = ['nulls', 'uniform', 'blind', 'described', 'prompt_only'] as const;

export type Variant = (typeof VARIANTS)[number];
