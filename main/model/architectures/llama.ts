import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { add, multiply, silu, type Value } from '../../compute/operations';
import { gatedMlp, selfAttention } from './halves';
import { ropeConfig, ropeOf } from './rope';
import { attentionTensors, mlpTensors, norms, type Tensors } from './tensors';
import type { Architecture, LayerSizes, Parts } from './types';

export const size = z.int().positive();

export const llamaConfig = ropeConfig.extend({
  model_type: z.string(),
  num_hidden_layers: size.max(1024),
  hidden_size: size,
  intermediate_size: size,
  num_attention_heads: size,
  num_key_value_heads: size.nullish(),
  head_dim: size.max(4096).nullish(),
  vocab_size: size,
  rms_norm_eps: z.number().positive().default(1e-6),
  hidden_act: z.enum(['silu', 'swish']).default('silu'),
  attention_bias: z.boolean().default(false),
  mlp_bias: z.boolean().default(false),
  tie_word_embeddings: z.boolean().default(false),
});

type Config = z.output<typeof llamaConfig>;

export const layerTypes = z.array(z.enum(['full_attention', 'sliding_attention'])).nullish();

export const LLAMA_PARTS: Parts = {
  'attention.norm': 'input_layernorm',
  'attention.query': 'self_attn.q_proj',
  'attention.key': 'self_attn.k_proj',
  'attention.value': 'self_attn.v_proj',
  'attention.out': 'self_attn.o_proj',
  'mlp.norm': 'post_attention_layernorm',
  'mlp.gate': 'mlp.gate_proj',
  'mlp.input': 'mlp.up_proj',
  'mlp.out': 'mlp.down_proj',
};

export const llamaTensors = (
  { hidden_size: hidden, attention_bias, mlp_bias }: Config,
  sizes: LayerSizes,
  { qkvBias = attention_bias, outBias = attention_bias, qkNorm = false } = {},
): Tensors => ({
  ...attentionTensors(hidden, sizes, qkvBias, outBias),
  ...(qkNorm && norms(sizes.headDim, 'self_attn.q_norm', 'self_attn.k_norm')),
  ...mlpTensors(hidden, sizes, mlp_bias),
  ...norms(hidden, 'input_layernorm', 'post_attention_layernorm'),
});

/** Where Llama's relatives differ from it. */
export interface Quirks {
  /** What the names of all tensors but the output matrix start with. */
  root?: string;
  sizes?(layer: number): Partial<LayerSizes>;
  tensors?(sizes: LayerSizes, layer: number): Tensors;
  window?(layer: number): number;
  /** The share of a head's rows that RoPE turns in a layer. */
  turning?(layer: number): number;
  /** An RMS norm on each query and key head, before RoPE. */
  qkNorm?: boolean;
  /** What attention's scores are multiplied by. */
  scale?: number;
  branchScale?: number;
}

function sizesOf(config: Config, own?: Partial<LayerSizes>): LayerSizes {
  const { num_attention_heads: count, intermediate_size: intermediate } = config;
  const usual = { heads: count, kvHeads: config.num_key_value_heads ?? count };
  const sizes = { intermediate, ...usual, headDim: config.head_dim ?? config.hidden_size / count, ...own };
  const { heads, kvHeads, headDim } = sizes;
  if (heads % kvHeads === 0 && headDim % 2 === 0) return sizes;
  throw new UserError(
    `config.json has ${heads} heads of size ${headDim} over ${kvHeads} key-value heads; expected an even size and equal groups.`,
  );
}

export function llamaLike(config: Config, quirks: Quirks = {}): Architecture {
  const { hidden_size: hidden, rms_norm_eps: eps, vocab_size: vocab, num_hidden_layers: layers } = config;
  const { root = 'model.', qkNorm, scale, branchScale } = quirks;
  const byLayer = Array.from({ length: layers }, (_, layer) => sizesOf(config, quirks.sizes?.(layer)));
  const [embedding, finalGain] = [`${root}embed_tokens.weight`, `${root}norm.weight`];
  const layerPrefix = (layer: number): string => `${root}layers.${layer}.`;
  const turned = byLayer.map(({ headDim }, layer) => Math.floor(headDim * (quirks.turning?.(layer) ?? 1)));
  const ropes = new Map([...new Set(turned)].filter(Boolean).map((rows) => [rows, ropeOf(config, rows)]));

  const shapes = new Map([[embedding, [vocab, hidden]]]);
  for (const [layer, sizes] of byLayer.entries())
    for (const [name, shape] of Object.entries(
      quirks.tensors?.(sizes, layer) ?? llamaTensors(config, sizes, { qkNorm }),
    ))
      shapes.set(layerPrefix(layer) + name, shape);
  shapes.set(finalGain, [hidden]).set('lm_head.weight', [vocab, hidden]);

  return {
    modelType: config.model_type,
    dimensions: { layers, hidden, vocab, context: config.max_position_embeddings, byLayer },
    shapes,
    embedding,
    output: 'lm_head.weight',
    tied: config.tie_word_embeddings,
    branchScale,
    normEpsilon: eps,
    scoreScale: () => scale,
    layerPrefix,
    attention: (layer) => ({ ...ropes.get(turned[layer]!), window: quirks.window?.(layer) ?? Infinity }),

    block(g, x, layer) {
      const norm = (value: Value, module: string): Value => g.rmsNorm(value, module, eps);
      const join = (residual: Value, y: Value): Value => add(residual, branchScale ? multiply(y, branchScale) : y);
      const heads = { headDim: byLayer[layer]!.headDim, turned: turned[layer], scale, norm: qkNorm ? norm : undefined };
      const middle = join(x, selfAttention(g, norm(x, 'input_layernorm'), heads));
      return join(middle, gatedMlp(g, norm(middle, 'post_attention_layernorm'), silu));
    },

    normAfter(name) {
      const layer = byLayer.findIndex((_, i) => name.startsWith(layerPrefix(i)));
      if (qkNorm && /\.[qk]_proj\.weight$/.test(name)) {
        const consequence = 'The norm on each head cancels it. Scale q_norm or k_norm instead.';
        return { rows: byLayer[layer]!.headDim, consequence };
      }
      if (name !== embedding) return undefined;
      const consequence = "The first layer's norm cancels that, so its attention reads the token as before.";
      return { rows: 1, consequence };
    },
    parts: () => LLAMA_PARTS,
    finalGain,
    finalNorm: (g, x) => g.rmsNorm(x, `${root}norm`, eps),
  };
}

export const llama = (json: unknown): Architecture => llamaLike(parseWith(llamaConfig, json, 'config.json'));
