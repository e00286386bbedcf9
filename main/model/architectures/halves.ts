// The two halves of a layer, as Llama and its relatives have them.
import type { AttentionOptions, Graph } from '../../compute/graph';
import { multiply, splitHeads, type Value } from '../../compute/operations';

interface Attending extends AttentionOptions {
  headDim: number;
  /** For each query and key head. */
  norm?: (x: Value, module: string) => Value;
}

/** Each token gathers from those before it. */
export function selfAttention(g: Graph, x: Value, { headDim, norm, ...options }: Attending): Value {
  const input = g.site('attention_input', x);
  const heads = (module: string): Value => splitHeads(g.linear(input, `self_attn.${module}_proj`), headDim);
  const normed = (module: string): Value => norm?.(heads(module), `self_attn.${module}_norm`) ?? heads(module);
  const mixed = g.attention(normed('q'), normed('k'), heads('v'), { turned: headDim, ...options }); // [tokens, heads × headDim]
  return g.site('attention', g.linear(mixed, 'self_attn.o_proj'));
}

/** Each token by itself, through gated neurons. */
export function gatedMlp(g: Graph, x: Value, activation: (x: Value) => Value): Value {
  const input = g.site('mlp_input', x);
  const neurons = multiply(activation(g.linear(input, 'mlp.gate_proj')), g.linear(input, 'mlp.up_proj'));
  return g.site('mlp', g.linear(g.site('mlp_hidden', neurons), 'mlp.down_proj'));
}
