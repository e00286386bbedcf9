// All of a GGUF export but the tensors' values. Whatever can't be written faithfully is refused here.
import { basename } from 'node:path';
import type { Architecture } from '../../../model/architectures/types';
import type { Checkpoint } from '../../../model/checkpoint';
import type { Tokenizer } from '../../../model/tokenizer';
import type { Patch } from '../../patch-file';
import { float, headerOf, type Listed, type Metadata, under } from './header';
import { type Layout, layoutOf } from './layouts';
import { modelfileOf } from './modelfile';
import { positionsOf } from './positions';
import type { Quant } from './quants';
import { unwritable } from './refusal';
import { type Converted, tensorsOf } from './tensors';
import { tokensOf } from './tokens';

export const GGUF_FILE = 'model.gguf';

const FILE_TYPES: Record<Quant, number> = { f16: 1, q8_0: 7, bf16: 32 };

export interface Plan {
  header: Uint8Array;
  /** Of the whole file. */
  bytes: number;
  /** They follow the header, and come before `tensors`. */
  constants: Float32Array[];
  tensors: Converted[];
  modelfile: string;
  /** Each is a way in which llama.cpp or Ollama would differ from us. */
  warnings: string[];
}

function sizesOf({ dimensions, normEpsilon }: Architecture, layout: Layout): Metadata {
  const { layers, hidden, vocab, byLayer } = dimensions;
  const { intermediate, heads, kvHeads, headDim } = byLayer[0]!;
  if (layout.isSquare && heads * headDim !== hidden)
    throw unwritable(`a head_dim of ${headDim}`, `llama.cpp's ${layout.name} needs hidden_size / num_attention_heads`);
  return {
    block_count: layers,
    vocab_size: vocab,
    embedding_length: hidden,
    feed_forward_length: intermediate,
    'attention.head_count': heads,
    'attention.head_count_kv': kvHeads,
    'attention.key_length': headDim,
    'attention.value_length': headDim,
    [`attention.layer_norm_${layout.hasLayerNorm ? '' : 'rms_'}epsilon`]: float(normEpsilon),
  };
}

/** llama.cpp changes how it tokenizes if it finds "phi3" or "phi-3" here. */
function nameOf({ folder }: Checkpoint, { model_id }: Patch['metadata'], isPhi3: boolean): string {
  const name = basename(model_id === 'local' ? folder : model_id).replace(/(phi)-?3/gi, '$1 3');
  return `${name}, patched${isPhi3 ? ' (phi3)' : ''}`;
}

function decodingWarnings({ generation: { rules = {}, repetitionPenalty } }: Checkpoint): string[] {
  const lost = Object.keys(rules).filter((name) => !['top_k', 'min_p'].includes(name));
  return [
    ...(lost.length > 0
      ? [`A GGUF file has no place for this model's ${lost.join(' and ')}, so answers may differ.`]
      : []),
    ...(repetitionPenalty === 1
      ? []
      : [
          `This model has a repetition penalty. For the same answers, give llama.cpp --repeat-penalty ${repetitionPenalty}, and the context's length as --repeat-last-n.`,
        ]),
  ];
}

export function planOf(checkpoint: Checkpoint, tokenizer: Tokenizer, patch: Patch, quant: Quant): Plan {
  const { architecture, generation } = checkpoint;
  const layout = layoutOf(architecture);
  const own = { ...sizesOf(architecture, layout), ...layout.metadata?.(architecture) };
  const { factors, ...positions } = positionsOf(architecture, layout);
  const tensors = tensorsOf(checkpoint, layout, quant);
  const tokens = tokensOf(tokenizer, checkpoint);
  const modelfile = modelfileOf(GGUF_FILE, tokenizer, { ...generation, stops: tokens.stops });
  const ofRope = factors
    ? layout.ropeFactors!.map((name): Listed => ({ name: `${name}.weight`, shape: [factors.length], storage: 'F32' }))
    : [];
  const { model_id, revision } = patch.metadata;
  const metadata = {
    ...under('general', {
      architecture: layout.name,
      type: 'model',
      name: nameOf(checkpoint, patch.metadata, tokens.isPhi3),
      file_type: FILE_TYPES[quant],
      quantization_version: 2,
    }),
    ...under('intraweight', { model_id, revision, patch_sha256: patch.sha256 }),
    ...under(layout.name, { ...own, ...positions.metadata }),
    ...tokens.metadata,
  };
  return {
    ...headerOf(metadata, [...ofRope, ...tensors]),
    constants: ofRope.map(() => factors!),
    tensors,
    modelfile: modelfile.text,
    warnings: [...positions.warnings, ...tokens.warnings, ...decodingWarnings(checkpoint), ...modelfile.warnings],
  };
}
