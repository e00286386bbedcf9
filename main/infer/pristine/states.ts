import { concatenate } from '../../tensor/array';
import { Batch } from '../batch';
import type { Changed } from '../interventions';
import type { Pause } from '../../compute/unit';
import type { Variant } from '../variant';
import type { Activations } from './activations';

export interface Reading extends Changed {
  tokens: number[];
  /** The first position whose last residual is wanted. */
  ownFrom: number;
  /** The residual that enters the first layer to be run, at each token. */
  entering?: readonly Float32Array[];
}

/**
 * The last residuals of known texts, [positions, hidden] for each. Layers before `layer` are not run. A run from the first
 * layer may add to `activations`.
 */
export async function lastResiduals(
  variant: Variant,
  readings: readonly Reading[],
  pause: Pause,
  layer = 0,
  activations?: Activations,
): Promise<Float32Array[]> {
  const { hidden } = variant.dimensions;
  const states = new Map(
    readings.map((reading) => [reading, new Float32Array((reading.tokens.length - reading.ownFrom) * hidden)]),
  );
  await variant.resources.withCache(async (cache) => {
    const batch = new Batch(readings, cache);
    for (let step; (step = batch.next());) {
      const { parts } = step;
      const residual =
        layer > 0 &&
        concatenate(parts.flatMap(({ sequence, first, count }) => sequence.entering!.slice(first, first + count)));
      const last = await (activations?.record(variant, step, cache, pause, ({ tokens }) => ({ tokens, prompt: 0 })) ??
        variant.forward(step, cache, pause, residual ? { from: { layer, residual } } : {}));
      for (const { sequence, row, first, count } of parts) {
        const skipped = Math.max(0, sequence.ownFrom - first);
        if (skipped < count)
          states
            .get(sequence)!
            .set(
              last.subarray((row + skipped) * hidden, (row + count) * hidden),
              (first + skipped - sequence.ownFrom) * hidden,
            );
      }
    }
  });
  return [...states.values()];
}
