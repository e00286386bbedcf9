import { jsonDigest } from '../common/hash';
import { oncePer } from '../common/once';
import type { Pause } from '../compute/unit';
import { concatenate } from '../tensor/array';
import type { AttentionPlan, Step } from './attention';
import { Batch, fitInStep } from './batch';
import { affineBefore, applyAffine, type Changed } from './interventions';
import type { KvCache } from './kv-cache';
import type { Resources, Variant } from './variant';

/** Its changes are only to the embedding. */
type Text = Changed & { tokens: readonly number[] };

/** A run of one of a baseline's texts that differs from it, from some position on. */
export interface Branch extends Changed {
  text: number;
  from: number;
  /** All that it reads. Only one that starts at the first layer may go on past its text. */
  tokens: readonly number[];
}

/**
 * Some texts, and the residual, keys and values of every token at every layer. A changed run then
 * starts at the layer and the token where it first differs. Layers are run as they are needed.
 */
export class Baseline {
  private readonly steps: { step: Step<Changed>; plan: AttentionPlan; entering: Float32Array[] }[] = [];
  /** The cache slot of each token of each text. */
  private readonly slots: (readonly number[])[] = [];
  private readonly places = new Map<number, { entering: Float32Array[]; row: number }>();

  constructor(
    readonly variant: Variant,
    texts: readonly Text[],
    readonly cache: KvCache,
  ) {
    const sequences = texts.map(({ tokens, changes }, text) => ({
      tokens: [...tokens],
      ownFrom: tokens.length - 1,
      changes,
      text,
    }));
    const batch = new Batch(sequences, cache, { keeps: true });
    for (let step; (step = batch.next());) {
      const [plan, entering] = [variant.planOf(step), [variant.embed(step)]];
      applyAffine(entering[0]!, affineBefore(0, step, plan));
      this.steps.push({ step, plan, entering });
      plan.slots.forEach((slot, row) => this.places.set(slot, { entering, row }));
      for (const { sequence, slots } of step.parts) this.slots[sequence.text] = slots;
    }
  }

  /** The residual that enters a layer, or after the last one leaves it, at some stretches of the texts: [tokens, hidden]. */
  async entering(
    layer: number,
    parts: readonly { sequence: { text: number }; first: number; count: number }[],
    pause: Pause,
  ): Promise<Float32Array> {
    const { hidden } = this.variant.dimensions;
    await this.reach(layer, pause);
    return concatenate(
      parts.flatMap(({ sequence, first, count }) =>
        this.slots[sequence.text]!.slice(first, first + count).map((slot) => {
          const { entering, row } = this.places.get(slot)!;
          return entering[layer]!.subarray(row * hidden, (row + 1) * hidden);
        }),
      ),
    );
  }

  /** Hands `run` the branches a step at a time, in their order, each whole in its step. */
  async branch<B extends Branch>(
    branches: readonly B[],
    pause: Pause,
    run: (step: Step<B>) => Promise<void>,
  ): Promise<void> {
    const { cache } = this;
    // Earlier tokens lend their keys and values at every layer.
    if (branches.some(({ from }) => from > 0)) await this.reach(this.variant.dimensions.layers, pause);
    const spans = branches.map(({ from, tokens }) => ({ first: from, count: tokens.length - from }));
    for (let start = 0, stop; start < branches.length; start = stop) {
      for (stop = start + 1; stop < branches.length && fitInStep(spans.slice(start, stop + 1));) stop++;
      const step: Step<B> = { tokens: [], parts: [] };
      for (const sequence of branches.slice(start, stop)) {
        const [{ text, from }, own] = [sequence, sequence.tokens.slice(sequence.from)];
        const slots = [...this.slots[text]!.slice(0, from), ...own.map(() => cache.allocate())];
        step.parts.push({
          sequence,
          row: step.tokens.push(...own) - own.length,
          first: from,
          count: own.length,
          slots,
        });
      }
      try {
        await run(step);
      } finally {
        for (const { slots, first } of step.parts) for (const slot of slots.slice(first)) cache.release(slot);
      }
    }
  }

  private async reach(layer: number, pause: Pause): Promise<void> {
    for (const { step, plan, entering } of this.steps) {
      while (entering.length <= layer) {
        await pause();
        const at = entering.length - 1;
        entering.push((await this.variant.runLayer(at, entering[at]!, { step, plan, cache: this.cache })).y);
      }
    }
  }
}

/** A search needs the baseline of its own weights, and that of the pristine ones. */
const SPARE = 2;
/** What the steps of a search share is let go of after so long without one. */
const IDLE_MS = 10_000;

/** The baselines that were used last, so that the next step of a search finds them. */
class Baselines {
  /** Oldest first. One that is in use is not among them. */
  private readonly spare: { key: string; baseline: Baseline }[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly resources: Resources) {}

  async use<T>(variant: Variant, texts: readonly Text[], job: (baseline: Baseline) => Promise<T>): Promise<T> {
    const [{ spare }, key] = [this, jsonDigest(texts)];
    const at = spare.findIndex((one) => one.key === key && one.baseline.variant === variant);
    const baseline =
      at < 0 ? new Baseline(variant, texts, this.resources.newCache()) : spare.splice(at, 1)[0]!.baseline;
    clearTimeout(this.timer);
    try {
      return await job(baseline);
    } finally {
      if (spare.push({ key, baseline }) > SPARE) spare.shift()!.baseline.cache.reset();
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.clear(), IDLE_MS).unref();
    }
  }

  /** The sessions of backward passes go with them. */
  clear(): Promise<void> {
    for (const { baseline } of this.spare.splice(0)) baseline.cache.reset();
    return this.resources.backward.release();
  }
}

export const baselinesOf = oncePer((resources: Resources) => new Baselines(resources));
