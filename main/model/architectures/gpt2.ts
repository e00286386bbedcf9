import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { add, gelu, slice, splitHeads, type Value } from '../../compute/operations';
import { size } from './llama';
import type { Architecture } from './types';

const gpt2Config = z
  .object({
    n_layer: size.max(1024),
    n_embd: size,
    n_head: size,
    n_inner: size.nullish(),
    n_positions: size.default(1024),
    vocab_size: size,
    layer_norm_epsilon: z.number().positive().default(1e-5),
    activation_function: z.enum(['gelu_new', 'gelu_pytorch_tanh', 'gelu_fast']).optional(),
    scale_attn_weights: z.boolean().default(true),
    scale_attn_by_inverse_layer_idx: z.boolean().default(false),
    tie_word_embeddings: z.boolean().default(true),
  })
  .refine(({ n_embd, n_head }) => n_embd % (2 * n_head) === 0, 'expected n_embd to give each head an even size');

/** Learned positions, LayerNorm, biases, an MLP without a gate, and matrices that are stored [in, out]. */
export function gpt2(json: unknown): Architecture {
  const config = parseWith(gpt2Config, json, 'config.json');
  const {
    n_layer: layers,
    n_embd: hidden,
    n_head: heads,
    n_positions: context,
    vocab_size: vocab,
    layer_norm_epsilon: eps,
  } = config;
  const [intermediate, headDim] = [config.n_inner ?? 4 * hidden, hidden / heads];
  const sizes = { intermediate, heads, kvHeads: heads, headDim };
  const layerPrefix = (layer: number): string => `transformer.h.${layer}.`;
  const scoreScale = (layer: number): number =>
    (config.scale_attn_weights ? headDim ** -0.5 : 1) / (config.scale_attn_by_inverse_layer_idx ? layer + 1 : 1);

  const shapes = new Map([
    ['transformer.wte.weight', [vocab, hidden]],
    ['transformer.wpe.weight', [context, hidden]],
  ]);
  const declare = (module: string, ...shape: number[]): unknown =>
    shapes.set(`${module}.weight`, shape).set(`${module}.bias`, shape.slice(-1));
  for (let layer = 0; layer < layers; layer++) {
    const at = layerPrefix(layer);
    declare(`${at}ln_1`, hidden);
    declare(`${at}attn.c_attn`, hidden, 3 * hidden);
    declare(`${at}attn.c_proj`, hidden, hidden);
    declare(`${at}ln_2`, hidden);
    declare(`${at}mlp.c_fc`, hidden, intermediate);
    declare(`${at}mlp.c_proj`, intermediate, hidden);
  }
  declare('transformer.ln_f', hidden);
  shapes.set('lm_head.weight', [vocab, hidden]);

  return {
    modelType: 'gpt2',
    dimensions: { layers, hidden, vocab, context, byLayer: Array.from({ length: layers }, () => sizes) },
    shapes,
    spellings: (name) => (name.startsWith('transformer.') ? [name.slice('transformer.'.length)] : []),
    embedding: 'transformer.wte.weight',
    positions: 'transformer.wpe.weight',
    output: 'lm_head.weight',
    tied: config.tie_word_embeddings,
    transposed: true,
    normEpsilon: eps,
    scoreScale,
    layerPrefix,
    attention: () => ({ window: Infinity }),

    block(g, x, layer) {
      const conv1d = (value: Value, module: string): Value => g.linear(value, module, true);
      const fused = conv1d(g.site('attention_input', g.layerNorm(x, 'ln_1', eps)), 'attn.c_attn'); // [tokens, 3 × hidden]
      const part = (i: number): Value => splitHeads(slice(fused, i * hidden, hidden), headDim);
      const mixed = g.attention(part(0), part(1), part(2), { scale: scoreScale(layer) });
      const middle = add(x, g.site('attention', conv1d(mixed, 'attn.c_proj')));

      const neurons = gelu(conv1d(g.site('mlp_input', g.layerNorm(middle, 'ln_2', eps)), 'mlp.c_fc'));
      return add(middle, g.site('mlp', conv1d(g.site('mlp_hidden', neurons), 'mlp.c_proj')));
    },

    normAfter: () => undefined,
    parts: () => ({
      'attention.norm': 'ln_1',
      'attention.query': { module: 'attn.c_attn', first: 0, count: hidden },
      'attention.key': { module: 'attn.c_attn', first: hidden, count: hidden },
      'attention.value': { module: 'attn.c_attn', first: 2 * hidden, count: hidden },
      'attention.out': 'attn.c_proj',
      'mlp.norm': 'ln_2',
      'mlp.input': 'mlp.c_fc',
      'mlp.out': 'mlp.c_proj',
    }),
    finalGain: 'transformer.ln_f.weight',
    finalNorm: (g, x) => g.layerNorm(x, 'transformer.ln_f', eps),
  };
}
