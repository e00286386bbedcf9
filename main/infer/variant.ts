import { UserError } from '../common/errors';
import { formatShape } from '../common/text';
import { collectGarbage, discard } from '../compute/discard';
import { DeltaRule } from '../compute/delta-rule';
import type { Execution } from '../compute/execution';
import type { Feeds, Outputs } from '../compute/runtime';
import type { BackwardSessions, ForwardSessions } from '../compute/sessions';
import { digestUnder, NonFiniteError, type Pause, type Unit } from '../compute/unit';
import type { Dimensions } from '../model/architectures/types';
import type { Checkpoint } from '../model/checkpoint';
import { allFinite, sameShape } from '../tensor/array';
import type { Weights } from '../tensor/weights';
import { AttentionPlan, type Step } from './attention';
import { embed, layerEmbeddingFeeds } from './embeddings';
import { Head } from './head';
import {
  affineBefore,
  applyAffine,
  type Changed,
  changeFeeds,
  factorFeeds,
  type Intervened,
  isLowRank,
  type LowRank,
} from './interventions';
import type { KvCache } from './kv-cache';

/** A layer's outputs: `y` is the residual, and the others are named by their site or product. */
export type LayerOutputs = Outputs<string> & { y: Float32Array };

interface Pass {
  /** Start at a later layer, from the residual that enters it. A change to that residual is made in place. */
  from?: { layer: number; residual: Float32Array };
  /** The last layer to run. */
  lastLayer?: number;
  /** Outputs besides the residual. */
  wants?(layer: number): readonly string[];
  /** It must copy what it keeps of the residuals `outputs.y` and `x`. */
  sees?(layer: number, outputs: LayerOutputs, plan: AttentionPlan, x: Float32Array): void;
}

/** What every layer of one step is run with. */
interface Stepping {
  step: Step<Changed>;
  plan: AttentionPlan;
  cache: KvCache;
}

/** What a model lends its variants. */
export interface Resources {
  execution: Execution;
  forward: ForwardSessions;
  backward: BackwardSessions;
  base(): Variant;
  withCache<T>(job: (cache: KvCache) => Promise<T>): Promise<T>;
  /** With room for any number of tokens. The caller resets it. */
  newCache(): KvCache;
}

/** The model under one set of weights, and perhaps some low-rank factors beside them. */
export class Variant {
  readonly dimensions: Dimensions;
  readonly layers: readonly Unit[];
  readonly head: Head;
  readonly isPristine: boolean;
  /** The layers before this one are pristine, and a run may start at it. It is their number when all are pristine. */
  readonly firstEditedLayer: number;
  /** The same for the low-rank factors alone. */
  readonly firstAdaptedLayer: number;
  readonly editedTokens: ReadonlySet<number>;
  /** These weights without the factors. */
  readonly unadapted: Variant;
  private readonly firstEditedPosition: number;

  constructor(
    readonly checkpoint: Checkpoint,
    readonly weights: Weights,
    readonly resources: Resources,
    readonly lowRank: readonly LowRank[] = [],
    unadapted?: Variant,
  ) {
    const { architecture } = checkpoint;
    const { layers, hidden } = (this.dimensions = architecture.dimensions);
    const { layerEmbeddings: own } = architecture;
    const common = own && !unadapted ? digestUnder(weights, own.projection) + digestUnder(weights, own.norm) : '';
    const digests = Array.from(
      { length: unadapted ? 0 : layers },
      (_, layer) => digestUnder(weights, architecture.layerPrefix(layer)) + common,
    );
    this.unadapted = unadapted ?? this;
    this.layers =
      unadapted?.layers ??
      digests.map((digest, layer) => ({
        key: `layer ${layer} ${digest}`,
        weights,
        width: hidden,
        layer,
        prefix: architecture.layerPrefix(layer),
        apply: (g, x) => architecture.block(g, x, layer),
      }));
    this.head = unadapted?.head ?? new Head(checkpoint, weights, resources);
    this.isPristine = weights.touched.length + lowRank.length === 0;
    this.firstAdaptedLayer = Math.min(layers, ...lowRank.map(({ tensor }) => this.layerOf(tensor)!));
    this.firstEditedLayer = this.startFor(
      Math.min(unadapted?.firstEditedLayer ?? [...digests, 'the end'].findIndex(Boolean), this.firstAdaptedLayer),
    );
    const editedIn = (name: string | undefined): number[] => (name ? weights.touchedRows(weights.tensor(name)) : []);
    this.editedTokens = new Set([...editedIn(architecture.embedding), ...editedIn(own?.table)]);
    this.firstEditedPosition = editedIn(architecture.positions)[0] ?? Infinity;
  }

  get units(): Unit[] {
    return [...this.layers, ...this.head.units];
  }

  /** With the low-rank factors among these interventions. It shares every session with this one. */
  under({ interventions = [] }: Intervened): Variant {
    const lowRank = interventions.filter(isLowRank).map(({ tensor, left, right }) => {
      const { name, shape } = this.weights.tensor(tensor);
      if (this.layerOf(name) === undefined || shape.length !== 2)
        throw new UserError(
          `Low-rank factors were given for ${name}; expected a matrix of a layer, such as its MLP's.`,
        );
      const rank = left.shape[0] || 1;
      if (!sameShape(left.shape, [rank, shape[0]!]) || !sameShape(right.shape, [rank, shape[1]!]))
        throw new UserError(
          `The factors for ${name} are ${formatShape(left.shape)} and ${formatShape(right.shape)}; expected [rank, ${shape[0]}] and [rank, ${shape[1]}].`,
        );
      return { tensor: name, left, right };
    });
    if (lowRank.length === 0) return this;
    return new Variant(this.checkpoint, this.weights, this.resources, [...this.lowRank, ...lowRank], this.unadapted);
  }

  /** The layer that a tensor belongs to, if any. */
  layerOf(tensor: string): number | undefined {
    return this.layers.find(({ prefix }) => tensor.startsWith(prefix!))?.layer;
  }

  /** The last layer up to this one at which a run can start. It must include every layer whose keys and values it reads. */
  startFor(layer: number): number {
    const start = Math.min(layer, ...this.dimensions.byLayer.slice(layer).flatMap(({ keysFrom }) => keysFrom ?? []));
    return start < layer ? this.startFor(start) : layer;
  }

  /** How many of these tokens, from the first, enter the layers just as they do in the pristine model. */
  pristineInputs(tokens: readonly number[]): number {
    const edited = tokens.findIndex((id) => this.editedTokens.has(id));
    return Math.min(edited < 0 ? tokens.length : edited, this.firstEditedPosition);
  }

  planOf({ parts }: Step<unknown>, isBackward = false): AttentionPlan {
    return new AttentionPlan(parts, this.dimensions, this.resources.execution, isBackward);
  }

  /**
   * Runs a step's tokens through the layers, with the changes of their sequences, and fills the cache. Returns the last
   * residual, [tokens, hidden].
   */
  async forward(
    step: Step<Changed>,
    cache: KvCache,
    pause: Pause,
    { from, lastLayer = this.layers.length - 1, wants, sees }: Pass = {},
  ): Promise<Float32Array> {
    collectGarbage();
    const [plan, first] = [this.planOf(step), from?.layer ?? 0];
    let x = from?.residual ?? this.embed(step);
    applyAffine(x, affineBefore(first, step, plan));
    for (let layer = first; layer <= lastLayer; layer++) {
      await pause();
      const outputs = await this.runLayer(layer, x, { step, plan, cache }, wants?.(layer));
      applyAffine(outputs.y, affineBefore(layer + 1, step, plan));
      sees?.(layer, outputs, plan, x);
      if (layer > first) discard(x);
      x = outputs.y;
    }
    return x;
  }

  async runLayer(
    layer: number,
    x: Float32Array,
    stepping: Stepping,
    wanted: readonly string[] = [],
  ): Promise<LayerOutputs> {
    const { plan, cache } = stepping;
    const { keysFrom, recurrence } = this.dimensions.byLayer[layer]!;
    const hasKeys = keysFrom === undefined && !recurrence;
    const names = ['y', ...(hasKeys ? cache.outputs : []), ...wanted];
    const outputs = (await this.resources.forward.run(
      this.layers[layer]!,
      this.feedsOf(layer, x, stepping),
      names,
      (operands) => this.ruleOf(layer, stepping).forward(operands),
    )) as LayerOutputs;
    if (hasKeys) cache.store(layer, plan.slots, outputs);
    discard(outputs.new_keys, outputs.new_values);
    if (!allFinite(outputs.y)) throw new NonFiniteError(`layer ${layer}`);
    return outputs;
  }

  feedsOf(layer: number, x: Float32Array, { step, plan, cache }: Stepping): Feeds {
    return {
      x: { shape: [step.tokens.length, this.dimensions.hidden], data: x },
      ...(!this.dimensions.byLayer[layer]!.recurrence &&
        plan.feeds(layer, this.checkpoint.architecture.attention(layer), cache)),
      ...layerEmbeddingFeeds(step, layer, this.checkpoint.architecture, this.weights),
      ...changeFeeds(layer, step, plan),
      ...factorFeeds(this.lowRank.filter(({ tensor }) => this.layerOf(tensor) === layer)),
    };
  }

  /** Of a recurrent layer. */
  ruleOf(layer: number, { plan, cache }: Stepping): DeltaRule {
    const { recurrence, ...sizes } = this.dimensions.byLayer[layer]!;
    return new DeltaRule({ ...sizes, recurrence: recurrence! }, plan.parts, cache.poolsOf(layer)[0]!);
  }

  /** Throws unless the model can read these tokens and `extra` more. */
  checkInput(tokens: readonly number[], extra = 0): void {
    const { context, vocab } = this.dimensions;
    if (tokens.length === 0) throw new UserError('A text is empty; the model needs at least one token.');
    if (tokens.length + extra > context) {
      const wanted = `${tokens.length} tokens${extra > 0 ? ` and ${extra} new ones` : ''}`;
      throw new UserError(`A text needs room for ${wanted}; this model's context is ${context}. Shorten it.`);
    }
    const stray = tokens.find((id) => id >= vocab);
    if (stray !== undefined)
      throw new UserError(`A text has token ${stray}, but the embedding has only ${vocab} rows.`);
  }

  /** What enters the first layer, before any change. */
  embed(step: Step<unknown>): Float32Array {
    return embed(step, this.checkpoint.architecture, this.weights);
  }
}
