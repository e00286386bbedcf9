import { concatenate } from '../../tensor/array';
import type { Part } from '../attention';
import { fitInStep } from '../batch';
import type { KvCache } from '../kv-cache';
import type { Pause } from '../../compute/unit';
import type { Variant } from '../variant';
import type { Activations } from './activations';

/** Tokens that entered a cache with the pristine model's keys and values. It computes those again from the first edited layer on. */
export class Renewal {
  private readonly stale: (Part & { tokens: number[]; entering: Float32Array })[] = [];

  constructor(
    private readonly variant: Variant,
    private readonly activations: Activations,
  ) {}

  add(sequence: readonly number[], part: Part): void {
    const { firstEditedLayer: layer, dimensions } = this.variant;
    if (layer === dimensions.layers) return;
    const tokens = sequence.slice(0, part.first + part.count);
    // Keys are held only beside their residuals.
    const entering = concatenate(this.activations.entering(layer, tokens)!.slice(part.first));
    this.stale.push({ ...part, tokens: tokens.slice(part.first), entering });
  }

  /** Call it before any step that may attend to them. */
  async run(cache: KvCache, pause: Pause): Promise<void> {
    while (this.stale.length > 0) {
      let count = 1;
      while (count < this.stale.length && fitInStep(this.stale.slice(0, count + 1))) count++;
      const some = this.stale.splice(0, count);
      const from = {
        layer: this.variant.firstEditedLayer,
        residual: concatenate(some.map(({ entering }) => entering)),
      };
      const tokens: number[] = [];
      const parts = some.map((part) => ({
        ...part,
        sequence: {},
        row: tokens.push(...part.tokens) - part.count,
      }));
      await this.variant.forward({ tokens, parts }, cache, pause, { from });
    }
  }
}
