// What a trace can be asked for. It imports nothing, so that the page and the command line can load it.

/** `components` is each layer's heads, and then its MLP. */
export const OVER = ['residual', 'attention', 'mlp', 'heads', 'components', 'neurons'] as const;
export const METHODS = ['patch', 'zero', 'mean', 'direct'] as const;

export interface TraceSettings {
  over: (typeof OVER)[number];
  method: (typeof METHODS)[number];
  /** The clean run is the patched model's, and the corrupt run is the base's. */
  between?: boolean;
  /** A cell restores attention or the MLP in so many layers around its own. */
  window?: number;
  /** So many draws of noise for each prompt. */
  samples?: number;
}
