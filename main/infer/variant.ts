import { UserError } from '../common/errors';
import { allFinite } from '../tensor/array';
import { decode } from '../tensor/dtype';
import type { Weights } from '../tensor/weights';
import { CAPTURE_KINDS, type CaptureKind, type Dimensions } from '../model/architectures/types';
import { attentionIn, AttentionPlan } from './attention';
import type { Step } from './batch';
import type { Checkpoint } from '../model/checkpoint';
import { collectGarbage, discard } from '../compute/discard';
import type { Execution } from '../compute/execution';
import { Head } from './head';
import type { KvCache } from './kv-cache';
import { digestUnder, NonFiniteError, type Pause, type SessionOf, type Unit } from '../compute/unit';

export type LayerOutput = CaptureKind | 'pattern';

interface Pass {
  /** Start at a later layer, from the residual that enters it. */
  from?: { layer: number; residual: Float32Array };
  /** The last layer to run. */
  lastLayer?: number;
  /** May overwrite the residual that is about to enter a layer. */
  enters?(layer: number, residual: Float32Array): void;
  /** Outputs besides the residual. */
  wants?(layer: number): readonly LayerOutput[];
  /** It must copy what it keeps. */
  sees?(layer: number, outputs: Record<LayerOutput, Float32Array>, plan: AttentionPlan): void;
}

/** What a model lends its variants. */
export interface Resources {
  execution: Execution;
  sessionOf: SessionOf;
  withCache<T>(job: (cache: KvCache) => Promise<T>): Promise<T>;
}

/** The model under one set of weights. */
export class Variant {
  readonly dimensions: Dimensions;
  readonly head: Head;
  readonly isPristine: boolean;
  /** The layers before this one are pristine. It is their number when all are. */
  readonly firstEditedLayer: number;
  readonly editedTokens: ReadonlySet<number>;
  private readonly firstEditedPosition: number;
  private readonly layers: Unit[];

  constructor(
    readonly checkpoint: Checkpoint,
    private readonly weights: Weights,
    readonly resources: Resources,
  ) {
    const { architecture } = checkpoint;
    const dimensions = (this.dimensions = architecture.dimensions);
    const digests = Array.from({ length: dimensions.layers }, (_, layer) =>
      digestUnder(weights, architecture.layerPrefix(layer)),
    );
    this.layers = digests.map((digest, layer) => ({
      key: `layer ${layer} ${digest}`,
      layer,
      build(g) {
        const x = g.input('x', 'F32', ['tokens', dimensions.hidden]);
        const outputs = architecture.block(g, layer, x, attentionIn(g, dimensions));
        for (const kind of CAPTURE_KINDS) g.output(kind, outputs[kind]);
      },
    }));
    this.head = new Head(checkpoint, weights, resources.sessionOf);
    this.isPristine = weights.touched.length === 0;
    this.firstEditedLayer = [...digests, 'the end'].findIndex(Boolean);
    const editedIn = (name: string | undefined): number[] => (name ? weights.touchedRows(weights.tensor(name)) : []);
    this.editedTokens = new Set(editedIn(architecture.embedding));
    this.firstEditedPosition = editedIn(architecture.positions)[0] ?? Infinity;
  }

  get units(): Unit[] {
    return [...this.layers, ...this.head.units];
  }

  /** How many of these tokens, from the first, enter the layers just as they do in the pristine model. */
  pristineInputs(tokens: readonly number[]): number {
    const edited = tokens.findIndex((id) => this.editedTokens.has(id));
    return Math.min(edited < 0 ? tokens.length : edited, this.firstEditedPosition);
  }

  /** Runs a step's tokens through the layers, filling the cache. Returns the last residual, [tokens, hidden]. */
  async forward(
    step: Step<unknown>,
    cache: KvCache,
    pause: Pause,
    { from, lastLayer = this.layers.length - 1, enters, wants, sees }: Pass = {},
  ): Promise<Float32Array> {
    const { architecture } = this.checkpoint;
    collectGarbage();
    const plan = new AttentionPlan(step.parts, this.dimensions, this.resources.execution);
    let x = from?.residual ?? this.embed(step);
    for (let layer = from?.layer ?? 0; layer <= lastLayer; layer++) {
      await pause();
      const session = await this.resources.sessionOf(this.layers[layer]!);
      enters?.(layer, x);
      const outputs = await session.run(
        {
          x: { shape: [step.tokens.length, this.dimensions.hidden], data: x },
          ...plan.feeds(architecture.attention(layer)),
          ...cache.feeds(layer),
        },
        [...new Set(['residual', ...cache.outputs, ...(wants?.(layer) ?? [])] as const)],
      );
      cache.store(layer, plan.slots, outputs);
      discard(outputs.new_keys, outputs.new_values, layer > (from?.layer ?? 0) ? x : undefined);
      x = outputs.residual;
      if (!allFinite(x)) throw new NonFiniteError(`layer ${layer}`);
      sees?.(layer, outputs, plan);
    }
    return x;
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

  private embed({ tokens, parts }: Step<unknown>): Float32Array {
    const { embedding, embeddingScale, positions } = this.checkpoint.architecture;
    const lookUp = (name: string, rows: readonly number[]): Float32Array => {
      const table = this.weights.tensor(name);
      const found = new Map([...new Set(rows)].map((row) => [row, this.weights.readRows(table, row, 1)]));
      return decode(Buffer.concat(rows.map((row) => found.get(row)!)), table.dtype);
    };
    const x = lookUp(embedding, tokens);
    for (let i = 0; embeddingScale && i < x.length; i++) x[i]! *= embeddingScale;
    if (!positions) return x;
    const placed = lookUp(
      positions,
      parts.flatMap(({ first, count }) => Array.from({ length: count }, (_, i) => first + i)),
    );
    return x.map((value, i) => value + placed[i]!);
  }
}
