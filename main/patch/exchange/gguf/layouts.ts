// What llama.cpp expects of each architecture. Much of it is fixed in llama.cpp's code, where a file has no say.
import { quote } from '../../../common/text';
import type { Architecture } from '../../../model/architectures/types';
import { float, type Metadata } from './header';
import { unwritable } from './refusal';

export interface Layout {
  /** llama.cpp's name for the architecture. */
  name: string;
  /** llama.cpp's name for each module of a layer. */
  modules: Record<string, string>;
  /** The modules whose bias it reads, by those names. */
  biases?: RegExp;
  needsBiases?: boolean;
  /** It takes a head's size to be the hidden size over the number of heads. */
  isSquare?: boolean;
  hasLayerNorm?: boolean;
  /** `pairs`: its RoPE turns neighbouring rows of a head, where ours turns the two halves. `thirds`: all queries come first, then keys, then values. */
  rows?: 'pairs' | 'thirds';
  /** Without this, it reads the output matrix if there is one, and otherwise the embedding. */
  output?: 'required' | 'tied';
  /** The tensors that may hold a divisor for each RoPE frequency. */
  ropeFactors?: string[];
  /** Every so many layers, one has no RoPE. */
  withoutRope?: number;
  /** `shared`: layers with a window have the others' RoPE. `own`: they have their own base, and no scaling. */
  windows?: 'shared' | 'own';
  /** It fixes the scale of attention's scores. The ratio of ours to it goes into this module. */
  fixedScale?: { into: string; of(architecture: Architecture): number };
  metadata?(architecture: Architecture): Metadata;
}

const MATRICES = {
  'self_attn.q_proj': 'attn_q',
  'self_attn.k_proj': 'attn_k',
  'self_attn.v_proj': 'attn_v',
  'self_attn.o_proj': 'attn_output',
  'self_attn.q_norm': 'attn_q_norm',
  'self_attn.k_norm': 'attn_k_norm',
  'mlp.gate_proj': 'ffn_gate',
  'mlp.up_proj': 'ffn_up',
  'mlp.down_proj': 'ffn_down',
};
const LLAMA = { ...MATRICES, input_layernorm: 'attn_norm', post_attention_layernorm: 'ffn_norm' };
const NORMS_AFTER = {
  ...LLAMA,
  post_attention_layernorm: 'post_attention_norm',
  pre_feedforward_layernorm: 'ffn_norm',
  post_feedforward_layernorm: 'post_ffw_norm',
};

const llama: Layout = { name: 'llama', modules: LLAMA, biases: /./, rows: 'pairs', ropeFactors: ['rope_freqs'] };
const CLASSIC = { biases: /./, needsBiases: true, hasLayerNorm: true };

/** llama.cpp knows the 27B model by its number of layers, and gives it a scale of its own. */
const gemmaScale = (into: string, layersOf27B: number): Layout['fixedScale'] => ({
  into,
  of: ({ dimensions: { layers, hidden, byLayer } }) =>
    (layers === layersOf27B ? Math.floor(hidden / byLayer[0]!.heads) : byLayer[0]!.headDim) ** -0.5,
});

const gemma3: Layout = {
  name: 'gemma3',
  modules: NORMS_AFTER,
  windows: 'own',
  fixedScale: gemmaScale('attn_q_norm', 62),
};

/** By the `model_type` of config.json. */
const LAYOUTS: Record<string, Layout> = {
  gemma2: {
    name: 'gemma2',
    modules: NORMS_AFTER,
    output: 'tied',
    windows: 'shared',
    fixedScale: gemmaScale('attn_q', 46),
    metadata({ scoreCap, logitCap }) {
      if (!scoreCap || !logitCap)
        throw unwritable('no soft cap on its scores or logits', "llama.cpp's gemma2 caps both");
      return { attn_logit_softcapping: float(scoreCap), final_logit_softcapping: float(logitCap) };
    },
  },
  gemma3,
  gemma3_text: gemma3,
  gpt_neox: {
    ...CLASSIC,
    name: 'gptneox',
    modules: {
      ...LLAMA,
      'attention.query_key_value': 'attn_qkv',
      'attention.dense': 'attn_output',
      'mlp.dense_h_to_4h': 'ffn_up',
      'mlp.dense_4h_to_h': 'ffn_down',
    },
    rows: 'thirds',
    output: 'required',
    metadata: ({ isParallel }) => ({ use_parallel_residual: Boolean(isParallel) }),
  },
  gpt2: {
    ...CLASSIC,
    name: 'gpt2',
    modules: {
      ln_1: 'attn_norm',
      'attn.c_attn': 'attn_qkv',
      'attn.c_proj': 'attn_output',
      ln_2: 'ffn_norm',
      'mlp.c_fc': 'ffn_up',
      'mlp.c_proj': 'ffn_down',
    },
    metadata({ scoreScale, dimensions: { byLayer } }) {
      if (byLayer.every(({ headDim }, layer) => scoreScale!(layer) === headDim ** -0.5)) return {};
      throw unwritable(
        'an unusual scale_attn_weights or scale_attn_by_inverse_layer_idx',
        "llama.cpp's gpt2 scales every layer's attention in the usual way",
      );
    },
  },
  granite: {
    ...llama,
    name: 'granite',
    metadata: ({ scoreScale, embeddingScale, branchScale, logitScale }) => ({
      'attention.scale': float(scoreScale!(0)),
      embedding_scale: float(embeddingScale),
      residual_scale: float(branchScale),
      logit_scale: float(1 / logitScale!),
    }),
  },
  llama,
  mistral: llama,
  olmo2: { name: 'olmo2', modules: NORMS_AFTER, isSquare: true, output: 'required' },
  phi3: {
    name: 'phi3',
    modules: { ...LLAMA, 'self_attn.qkv_proj': 'attn_qkv', 'mlp.gate_up_proj': 'ffn_up' },
    isSquare: true,
    // llama.cpp picks one by the context that it is started with, however short the text is, so both hold the same.
    ropeFactors: ['rope_factors_long', 'rope_factors_short'],
  },
  qwen2: { name: 'qwen2', modules: LLAMA, biases: /^attn_[qkv]$/, isSquare: true },
  qwen3: { name: 'qwen3', modules: LLAMA },
  smollm3: { name: 'smollm3', modules: LLAMA, rows: 'pairs', withoutRope: 4 },
};

export const GGUF_TYPES = Object.keys(LAYOUTS);

export function layoutOf({ modelType }: Architecture): Layout {
  if (Object.hasOwn(LAYOUTS, modelType)) return LAYOUTS[modelType]!;
  throw unwritable(`the architecture ${quote(modelType)}`, `we write ${GGUF_TYPES.join(', ')}`);
}
