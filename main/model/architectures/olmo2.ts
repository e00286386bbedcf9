import { z } from 'zod';
import { parseWith } from '../../common/parse';
import { add, silu, splitHeads, type Value } from '../../compute/operations';
import { withNormsAfter } from './gemma2';
import { gatedMlp } from './halves';
import { LLAMA_PARTS, llamaConfig, llamaLike } from './llama';
import { attentionTensors, mlpTensors, norms } from './tensors';
import type { Architecture } from './types';

const olmoConfig = llamaConfig.extend({ rms_norm_eps: z.number().positive().default(1e-5) });

const { 'attention.norm': _, 'mlp.norm': __, ...MATRICES } = LLAMA_PARTS;

/** Each half reads the residual as it is, and has its norm after it. Queries and keys are normed across all heads. */
export function olmo2(json: unknown): Architecture {
  const config = parseWith(olmoConfig, json, 'config.json');
  const { hidden_size: hidden, rms_norm_eps: eps } = config;
  const base = llamaLike(config, {
    tensors: (sizes) => ({
      ...attentionTensors(hidden, sizes, config.attention_bias),
      ...norms(sizes.heads * sizes.headDim, 'self_attn.q_norm'),
      ...norms(sizes.kvHeads * sizes.headDim, 'self_attn.k_norm'),
      ...mlpTensors(hidden, sizes),
      ...norms(hidden, 'post_attention_layernorm', 'post_feedforward_layernorm'),
    }),
  });
  const { headDim } = base.dimensions.byLayer[0]!;

  return {
    ...base,
    block(g, x) {
      const norm = (value: Value, module: string): Value => g.rmsNorm(value, module, eps);
      const input = g.site('attention_input', g.read(x));
      const project = (name: string): Value => g.linear(input, `self_attn.${name}_proj`);
      const heads = (name: string): Value =>
        splitHeads(name === 'v' ? project(name) : norm(project(name), `self_attn.${name}_norm`), headDim);
      const mixed = g.attention(heads('q'), heads('k'), heads('v'), { turned: headDim });
      const attention = g.site('attention', g.linear(mixed, 'self_attn.o_proj'));
      const middle = add(x, norm(attention, 'post_attention_layernorm'));
      return add(middle, norm(gatedMlp(g, g.read(middle), silu), 'post_feedforward_layernorm'));
    },

    normAfter: withNormsAfter({
      ...base,
      normAfter: (name) =>
        /\.[qk]_proj\.weight$/.test(name)
          ? { rows: base.shapes.get(name)![0]!, consequence: 'Its norm cancels it. Scale q_norm or k_norm instead.' }
          : undefined,
    }),
    parts: () => ({
      ...MATRICES,
      'attention.out_norm': 'post_attention_layernorm',
      'mlp.out_norm': 'post_feedforward_layernorm',
    }),
  };
}
