import { UserError } from '../../common/errors';
import type { TensorInfo } from '../../tensor/weights';
import type { Architecture } from './types';

const NO_SIZES = { intermediate: 0, heads: 0, kvHeads: 0, headDim: 0 };

/** For a checkpoint that can be browsed and not run. Its embedding and layers are guessed from the tensors' names. */
export function unknownArchitecture(tensors: readonly TensorInfo[], obstacle: string): Architecture {
  const matrices = tensors.filter(({ shape }) => shape.length === 2);
  const embedding = matrices.find(({ name }) =>
    /(?:embed_tokens|wte|word_embeddings|embed_in|tok_embeddings|shared)\.weight$/.test(name),
  );
  const output =
    matrices.find(
      ({ name, shape }) => /(?:lm_head|embed_out)\.weight$/.test(name) && shape[0] === embedding?.shape[0],
    ) ?? embedding;
  const stem = tensors.map(({ name }) => /^(.*?\.|)0\./.exec(name)?.[1]).find((found) => found !== undefined);
  const layerPrefix = (layer: number): string => `${stem}${layer}.`;
  let layers = 0;
  while (stem !== undefined && tensors.some(({ name }) => name.startsWith(layerPrefix(layers)))) layers++;
  const [vocab = 0, hidden = 0] = embedding?.shape ?? [];
  const refuse = (): never => {
    throw new UserError(obstacle);
  };
  return {
    modelType: 'unknown',
    dimensions: { layers, hidden, vocab, context: 0, byLayer: Array.from({ length: layers }, () => NO_SIZES) },
    shapes: new Map(),
    embedding: embedding?.name ?? '',
    output: output?.name ?? '',
    finalGain: '',
    tied: false,
    layerPrefix,
    normAfter: () => undefined,
    parts: () => ({}),
    attention: refuse,
    block: refuse,
    finalNorm: refuse,
  };
}
