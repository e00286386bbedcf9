import type { Dimensions } from '../../model/architectures/types';
import type { Step } from '../attention';
import { type Changed, firstChanged } from '../interventions';
import { HostKvCache, keptWidthOf, type KvCache } from '../kv-cache';
import type { Pause } from '../../compute/unit';
import type { Variant } from '../variant';

/** When there is no room for more residuals, so much of what is held goes, least recently used first. */
const EVICTED = 0.1;

/** One token after its prefix. */
interface Node {
  children: Map<number, Node>;
  used: number;
  /** The outputs of the first `layers` layers, [layers, hidden]. */
  residuals?: Float32Array;
  layers: number;
  /** As `HostKvCache.read` gives them. Only for the tokens of prompts. */
  keys?: Float32Array;
}

/** Rows of one size from one allocation, so that the memory held is bounded without waiting for the garbage collector. */
class Pool {
  private memory: ArrayBuffer | undefined;
  private readonly free: Float32Array[] = [];
  private taken = 0;
  readonly capacity: number;

  constructor(
    private readonly length: number,
    bytes: number,
  ) {
    this.capacity = Math.floor(bytes / (4 * Math.max(1, length)));
  }

  get room(): number {
    return this.capacity - this.taken + this.free.length;
  }

  take(): Float32Array | undefined {
    if (this.free.length > 0 || this.taken === this.capacity) return this.free.pop();
    return new Float32Array(
      (this.memory ??= new ArrayBuffer(4 * this.length * this.capacity)),
      4 * this.length * this.taken++,
      this.length,
    );
  }

  give(row: Float32Array | undefined): void {
    if (row) this.free.push(row);
  }
}

const newNode = (): Node => ({ children: new Map(), used: 0, layers: 0 });

/**
 * The pristine model's activations for recent sequences, by prefix. An edited variant adds to them too, since below its
 * first edited layer and before its first edited token it computes the same numbers. What is returned is good until the next `await`.
 */
export class Activations {
  private readonly root = newNode();
  private readonly residuals: Pool;
  private readonly keys: Pool;
  private clock = 0;

  constructor(
    private readonly dimensions: Dimensions,
    bytes: number,
  ) {
    const { layers, hidden } = dimensions;
    // The last layer's output is in the answers' traces.
    this.residuals = new Pool((layers - 1) * hidden, 0.78 * bytes);
    this.keys = new Pool(keptWidthOf(dimensions), 0.22 * bytes);
  }

  /** The pristine keys and values of as many first tokens as a variant reads unchanged. Those of its edited layers and after are stale. */
  keysOf(variant: Variant, tokens: readonly number[]): Float32Array[] {
    // Renewing most layers would cost a pass of its own, and save little.
    if (variant.firstEditedLayer < this.dimensions.layers / 2) return [];
    const path = this.pathOf(tokens.slice(0, variant.pristineInputs(tokens)));
    const missing = path.findIndex(({ keys }) => !keys);
    return path.slice(0, missing < 0 ? undefined : missing).map(({ keys }) => keys!);
  }

  /** The residual that enters a layer after the first, at every token. Nothing, unless all are held. */
  entering(layer: number, tokens: readonly number[]): Float32Array[] | undefined {
    const { hidden } = this.dimensions;
    const path = this.pathOf(tokens);
    if (layer === 0 || path.length < tokens.length || path.some(({ layers }) => layers < layer)) return undefined;
    return path.map(({ residuals }) => residuals!.subarray((layer - 1) * hidden, layer * hidden));
  }

  /** Runs one pass, and keeps what it computes of the pristine model. `wanted` gives a sequence's tokens that are worth it, and how many are its prompt. */
  async record<S extends Changed>(
    variant: Variant,
    step: Step<S>,
    cache: KvCache,
    pause: Pause,
    wanted: (sequence: S) => { tokens: readonly number[]; prompt: number },
  ): Promise<Float32Array> {
    const { hidden } = this.dimensions;
    const layers = Math.min(variant.firstEditedLayer, this.dimensions.layers - 1);
    const withKeys = variant.firstEditedLayer === this.dimensions.layers && cache instanceof HostKvCache;
    const parts = step.parts.map((part) => {
      const { tokens, prompt } = wanted(part.sequence);
      return {
        ...part,
        prompt,
        tokens: tokens.slice(
          0,
          layers && Math.min(part.first + part.count, variant.pristineInputs(tokens), firstChanged(part.sequence)),
        ),
      };
    });
    // By row of the step. They join the tree only once they are whole, since other work runs between layers.
    const filling = new Map<number, Float32Array>();
    for (const { tokens, row, first } of parts) {
      const path = this.pathOf(tokens);
      for (let position = first; position < tokens.length; position++) {
        if ((path[position]?.layers ?? 0) >= layers) continue;
        if (this.residuals.room === 0) this.evict();
        const rows = this.residuals.take();
        if (rows) filling.set(row + position - first, rows);
      }
    }
    try {
      const last = await variant.forward(step, cache, pause, {
        sees(layer, { y }) {
          for (const [row, rows] of layer < layers ? filling : [])
            rows.set(y.subarray(row * hidden, (row + 1) * hidden), layer * hidden);
        },
      });
      for (const { tokens, prompt, row, first, slots } of parts) {
        this.pathOf(tokens, true)
          .slice(first)
          .forEach((node, i) => {
            if (filling.has(row + i) && node.layers < layers) {
              this.residuals.give(node.residuals);
              [node.residuals, node.layers] = [filling.get(row + i), layers];
              filling.delete(row + i);
            }
            // Keys spare later runs this token, so they are kept only beside its residuals.
            if (withKeys && node.layers === layers && first + i < prompt && (node.keys ??= this.keys.take()))
              cache.read(slots[first + i]!, node.keys);
          });
      }
      return last;
    } finally {
      for (const rows of filling.values()) this.residuals.give(rows);
    }
  }

  /** As far as it is held, unless `growing`. */
  private pathOf(tokens: readonly number[], growing = false): Node[] {
    const path: Node[] = [];
    this.clock++;
    for (const token of tokens) {
      const { children } = path.at(-1) ?? this.root;
      if (growing && !children.has(token)) children.set(token, newNode());
      const node = children.get(token);
      if (!node) break;
      node.used = this.clock;
      path.push(node);
    }
    return path;
  }

  /** A node is used no later than its parent, so whole branches go. */
  private evict(): void {
    const all = [{ node: this.root, parent: this.root, token: -1 }];
    for (const { node: parent } of all) for (const [token, node] of parent.children) all.push({ node, parent, token });
    const held = all.slice(1);
    const times = held.map(({ node }) => node.used).toSorted((a, b) => a - b);
    // Never the path that is being filled.
    const cutoff = Math.min(times[Math.floor(EVICTED * times.length)] ?? 0, this.clock - 1);
    for (const { node, parent, token } of held.filter((entry) => entry.node.used <= cutoff)) {
      this.residuals.give(node.residuals);
      this.keys.give(node.keys);
      parent.children.delete(token);
    }
  }
}
