import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { type Graph, LAYER_EMBEDDING_INPUTS } from '../../compute/graph';
import { add, gelu, linear, multiply, norm, ones, splitHeads, type Value } from '../../compute/operations';
import { GEMMA_PARTS, gemmaConfig, withNormsAfter } from './gemma2';
import { ropeByLayerType } from './gemma3';
import { gatedMlp } from './halves';
import { llamaLike, size } from './llama';
import { ropeOf } from './rope';
import { mlpTensors, module, norms, type Tensors } from './tensors';
import { withTowers } from './towers';
import type { Architecture, LayerEmbeddings, LayerSizes } from './types';

const ROPES = {
  sliding_attention: { rope_theta: 1e4 },
  full_attention: { rope_type: 'proportional', partial_rotary_factor: 0.25, rope_theta: 1e6 },
};
const headSizes = z.object({ head_dim: size.max(4096).optional(), num_key_value_heads: size.optional() });

const textConfig = gemmaConfig.extend({
  model_type: z.string().default('gemma4_text'),
  vocab_size: size.default(262_144),
  max_position_embeddings: size.default(131_072),
  sliding_window: size.default(512),
  use_bidirectional_attention: z.literal('vision').nullish(),
  rope_parameters: ropeByLayerType.nullish(),
  // Published configs name the sizes of the layers that see everything. transformers now writes them layer by layer.
  global_head_dim: size.max(4096).default(512),
  num_global_key_value_heads: size.nullish(),
  per_layer_config: z.record(z.string(), headSizes).nullish(),
  attention_k_eq_v: z.boolean().default(false),
  num_kv_shared_layers: z.int().nonnegative().default(0),
  use_double_wide_mlp: z.boolean().default(false),
  hidden_size_per_layer_input: z.int().nonnegative().nullable().default(256),
  vocab_size_per_layer_input: size.default(262_144),
  enable_moe_block: z.literal(false, "expected false, since we don't run a mixture of experts").optional(),
});

type Config = z.output<typeof textConfig>;

/** The last layer always sees everything. */
const slides = ({ layer_types: types, num_hidden_layers: layers }: Config, layer: number): boolean =>
  layer < layers - 1 && (types ? types[layer] === 'sliding_attention' : (layer + 1) % 6 !== 0);

/** The last layers read the keys and values of the last earlier layer of their own type. */
function sizesOf(config: Config, layer: number): Partial<LayerSizes> {
  const [isLocal, owners] = [slides(config, layer), config.num_hidden_layers - config.num_kv_shared_layers];
  const global = {
    head_dim: config.global_head_dim,
    num_key_value_heads: (config.attention_k_eq_v && config.num_global_key_value_heads) || undefined,
  };
  const listed = Object.entries(config.per_layer_config ?? {}).find(([key]) => Number(key) === layer)?.[1];
  const own = config.per_layer_config || isLocal ? listed : global;
  const sizes = {
    headDim: own?.head_dim ?? config.head_dim,
    kvHeads: own?.num_key_value_heads ?? config.num_key_value_heads,
  };
  if (layer < owners) return sizes;
  const keysFrom = Array.from({ length: owners }, (_, at) => slides(config, at)).lastIndexOf(isLocal);
  if (keysFrom < 0)
    throw new UserError(`config.json has layer ${layer} share keys and values; expected an earlier layer of its type.`);
  return { ...sizes, keysFrom, intermediate: config.intermediate_size * (config.use_double_wide_mlp ? 2 : 1) };
}

/** In the large models, a layer that sees everything makes its values by the keys' matrix. */
const projectionsOf = (config: Config, { keysFrom }: LayerSizes, layer: number): string[] =>
  keysFrom !== undefined ? [] : config.attention_k_eq_v && !slides(config, layer) ? ['k_proj'] : ['k_proj', 'v_proj'];

function tensorsOf(config: Config, sizes: LayerSizes, layer: number): Tensors {
  const { hidden_size: hidden, hidden_size_per_layer_input: width, attention_bias: bias } = config;
  const [{ heads, kvHeads, headDim }, own] = [sizes, projectionsOf(config, sizes, layer)];
  return Object.assign(
    { layer_scalar: [1] },
    module('self_attn.q_proj', [heads * headDim, hidden], bias),
    norms(headDim, 'self_attn.q_norm', ...(own.length > 0 ? ['self_attn.k_norm'] : [])),
    ...own.map((name) => module(`self_attn.${name}`, [kvHeads * headDim, hidden], bias)),
    module('self_attn.o_proj', [hidden, heads * headDim], bias),
    mlpTensors(hidden, sizes),
    norms(hidden, 'input_layernorm', 'post_attention_layernorm'),
    norms(hidden, 'pre_feedforward_layernorm', 'post_feedforward_layernorm'),
    width && module('per_layer_input_gate', [width, hidden]),
    width && module('per_layer_projection', [hidden, width]),
    width && norms(hidden, 'post_per_layer_input_norm'),
  );
}

/** A layer's own vector for each token, [tokens, width]. */
function layerEmbedding(g: Graph, names: LayerEmbeddings, layer: number, config: Config): Value {
  const [{ width }, { hidden_size: hidden, rms_norm_eps: eps }] = [names, config];
  const rows = Array.from({ length: width }, (_, i) => layer * width + i);
  const embedded = g.input(LAYER_EMBEDDING_INPUTS.embedded, ['tokens', hidden]);
  const projected = linear(embedded, g.outside(names.projection, { rows, isPristine: false }));
  const looked = multiply(g.input(LAYER_EMBEDDING_INPUTS.looked, ['tokens', width]), Math.sqrt(width));
  return multiply(add(norm(multiply(projected, hidden ** -0.5), eps, g.outside(names.norm)), looked), Math.SQRT1_2);
}

/** Gemma 3's block with plain gains and normed values. It ends with a third part, which reads the token's layer embedding. */
export function gemma4_text(json: unknown, root = 'model.'): Architecture {
  const { rope_parameters, ...config } = parseWith(textConfig, json, 'config.json');
  const { hidden_size: hidden, rms_norm_eps: eps, hidden_size_per_layer_input: width, vocab_size: vocab } = config;
  if (width && config.vocab_size_per_layer_input < vocab)
    throw new UserError(
      `config.json has layer embeddings for ${config.vocab_size_per_layer_input} tokens; expected them for all ${vocab}.`,
    );
  const base = llamaLike(config, {
    root,
    qkNorm: true,
    sizes: (layer) => sizesOf(config, layer),
    tensors: (sizes, layer) => tensorsOf(config, sizes, layer),
  });
  const { byLayer } = base.dimensions;
  const attentions = byLayer.map(({ headDim }, layer) => {
    const isLocal = slides(config, layer);
    const rope = (rope_parameters ?? ROPES)[isLocal ? 'sliding_attention' : 'full_attention'];
    return {
      ...ropeOf({ ...config, rope_parameters: rope }, headDim),
      window: isLocal ? config.sliding_window : Infinity,
    };
  });
  const [table, projection, gain] = [
    'embed_tokens_per_layer',
    'per_layer_model_projection',
    'per_layer_projection_norm',
  ].map((name) => `${root}${name}.weight`) as [string, string, string];
  const layerEmbeddings = width ? { table, projection, norm: gain, width } : undefined;
  const all = byLayer.length * (width ?? 0);
  const outside = { [table]: [config.vocab_size_per_layer_input, all], [projection]: [all, hidden], [gain]: [width!] };
  const inOrder = [...base.shapes];

  return {
    ...base,
    shapes: new Map(width ? inOrder.toSpliced(-1, 0, ...Object.entries(outside)) : inOrder),
    embeddingScale: Math.fround(Math.sqrt(hidden)),
    layerEmbeddings,
    layerFactor: 'layer_scalar',
    logitCap: config.final_logit_softcapping ?? undefined,
    attention: (layer) => attentions[layer]!,

    block(g, x, layer) {
      const [{ headDim, kvHeads }, own] = [byLayer[layer]!, projectionsOf(config, byLayer[layer]!, layer)];
      const normed = (value: Value, name: string): Value => g.rmsNorm(value, name, eps);
      const input = g.site('attention_input', normed(x, 'input_layernorm'));
      const [q, k, v = k] = ['q_proj', ...own].map((name) => splitHeads(g.linear(input, `self_attn.${name}`), headDim));
      const [queries, options] = [normed(q!, 'self_attn.q_norm'), { scale: 1, turned: headDim }];
      const mixed = k
        ? g.attention(queries, normed(k, 'self_attn.k_norm'), norm(v!, eps, ones(headDim)), options)
        : g.sharedAttention(queries, kvHeads, options);
      const attention = g.site('attention', g.linear(mixed, 'self_attn.o_proj'));
      const middle = add(x, normed(attention, 'post_attention_layernorm'));
      const mlp = gatedMlp(g, normed(middle, 'pre_feedforward_layernorm'), gelu);
      let y = add(middle, normed(mlp, 'post_feedforward_layernorm'));
      if (layerEmbeddings) {
        const gates = gelu(g.linear(g.read(y), 'per_layer_input_gate'));
        const gated = multiply(gates, layerEmbedding(g, layerEmbeddings, layer, config));
        y = add(y, normed(g.linear(gated, 'per_layer_projection'), 'post_per_layer_input_norm'));
      }
      return multiply(y, g.weight('layer_scalar'));
    },

    normAfter: withNormsAfter(base),
    parts(layer) {
      const own = projectionsOf(config, byLayer[layer]!, layer);
      const { 'attention.key': key, 'attention.value': value, ...others } = GEMMA_PARTS;
      return { ...others, ...(own[0] && { 'attention.key': key }), ...(own[1] && { 'attention.value': value }) };
    },
  };
}

export const gemma4 = (json: unknown): Architecture =>
  withTowers(json, gemma4_text, /^model\.(vision_tower|audio_tower|embed_vision|embed_audio)\./);
