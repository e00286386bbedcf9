// Views into one forward pass that are too large to send whole, so they are reduced where the model runs.
import { concatenate, type NdArray, rowOf } from '../tensor/array';
import { softmax, topIndices } from '../tensor/summary';
import { Batch } from './batch';
import { capture } from './capture';
import { checkPlace, type Intervened, placeChanges } from './interventions';
import type { Pause } from '../compute/unit';
import type { Variant } from './variant';
import { UserError } from '../common/errors';

export interface LensRequest {
  tokens: readonly number[];
  positions: readonly number[];
  /** Without them, all. */
  layers?: readonly number[];
  /** For each cell. */
  guesses?: number;
}

export interface Guess {
  id: number;
  probability: number;
}

/** Bounds the logits held at once. */
const LENS_ROWS = 64;
const LENS_GUESSES = 3;

/** What the model would say if it stopped after each layer: the likeliest tokens by layer, then by position. */
export async function logitLens(variant: Variant, request: LensRequest, pause: Pause): Promise<Guess[][][]> {
  const { hidden } = variant.dimensions;
  const { tokens, positions, guesses = LENS_GUESSES } = request;
  const layers = request.layers ?? Array.from({ length: variant.dimensions.layers }, (_, layer) => layer);
  const [captured] = await capture(variant, { sequences: [{ tokens, positions }], layers, kinds: ['residual'] }, pause);
  const residuals = concatenate(layers.map((layer) => captured!.activations[layer]!.residual!.data));
  const cells: Guess[][] = [];
  for (let from = 0; from < residuals.length; from += LENS_ROWS * hidden) {
    const logits = await variant.head.logits(residuals.slice(from, from + LENS_ROWS * hidden), pause);
    for (let row = 0; row < logits.shape[0]!; row++) {
      const probabilities = softmax(rowOf(logits, row));
      cells.push(topIndices(probabilities, guesses).map((id) => ({ id, probability: probabilities[id]! })));
    }
  }
  const count = positions.length;
  return layers.map((_, i) => cells.slice(i * count, (i + 1) * count));
}

export interface AttentionRequest extends Intervened {
  tokens: readonly number[];
  layer: number;
}

export const MAX_ATTENTION_TOKENS = 256;

/** One layer's attention weights: [heads, queries, keys]. */
export async function attentionPattern(
  variant: Variant,
  { tokens, layer, interventions }: AttentionRequest,
  pause: Pause,
): Promise<NdArray> {
  variant.checkInput(tokens);
  const length = tokens.length;
  if (length > MAX_ATTENTION_TOKENS) {
    throw new UserError(
      `Found ${length} tokens up to this position; attention is drawn for at most ${MAX_ATTENTION_TOKENS}. Choose an earlier token.`,
    );
  }
  checkPlace({ site: 'pattern', layer }, variant.dimensions);
  const { heads } = variant.dimensions.byLayer[layer]!;
  const changes = placeChanges(interventions, variant.dimensions, length);
  const data = new Float32Array(heads * length * length);
  await variant.resources.withCache(async (cache) => {
    const batch = new Batch([{ tokens: [...tokens], ownFrom: 0, changes }], cache);
    for (let step; (step = batch.next());) {
      const { first, count } = step.parts[0]!;
      await variant.forward(step, cache, pause, {
        lastLayer: layer,
        wants: (at) => (at === layer ? ['pattern'] : []),
        sees(at, { pattern }, plan) {
          for (let head = 0; at === layer && head < heads; head++) {
            for (let i = 0; i < count; i++) {
              const from = plan.patternAt(layer, i, head);
              data.set(pattern!.subarray(from, from + first + count), (head * length + first + i) * length);
            }
          }
        },
      });
    }
  });
  return { shape: [heads, length, length], data };
}
