// The choices of `--quant`. The renderer and the list of commands read them too, so this file imports nothing.
export const QUANTS = ['f16', 'bf16', 'q8_0'] as const;

export type Quant = (typeof QUANTS)[number];

export const DEFAULT_QUANT: Quant = 'f16';
