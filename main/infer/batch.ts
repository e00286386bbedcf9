import { paddedLength, type Part, type Step } from './attention';
import { type Changed, firstChanged } from './interventions';
import { HostKvCache, type KvCache } from './kv-cache';

const MAX_SEQUENCES = 128;
/** New sequences wait while the cache is so full, to leave room for the answers of those in it. */
const ADMISSION_SHARE = 0.7;
/** One step's bounds: on its tokens, on the keys gathered for it, and on the padded scores of one head. */
const MAX_TOKENS = 320;
const MAX_KEYS = 8192;
const MAX_SCORES = 1 << 19;

/** A computed token. Its children, by token id, are the continuations that others may share. */
interface Node {
  slot: number;
  users: number;
  children: Map<number, Node>;
}

/** From its first changed position on, a sequence neither takes nor lends tokens. */
export interface Sequence extends Changed {
  /** Append to it to go on. */
  readonly tokens: number[];
  /** The first position whose output the owner needs. Earlier ones may be taken from another sequence. */
  readonly ownFrom: number;
}

export interface BatchHooks<S> {
  /** Called before a sequence's waiting tokens join a step. It may append more. */
  prepare?(sequence: S): void;
  /** The keys and values of its first tokens, where they are known already. */
  known?(sequence: S): readonly Float32Array[];
  /** Hears which tokens were put into the cache so. */
  onKnown?(sequence: S, part: Part): void;
  /** A finished sequence stays in the cache. */
  keeps?: boolean;
}

export function fitInStep(parts: readonly Pick<Part, 'first' | 'count'>[]): boolean {
  const keys = parts.length * paddedLength(Math.max(...parts.map(({ first, count }) => first + count)));
  const counts = parts.map(({ count }) => count);
  return (
    counts.reduce((sum, count) => sum + count) <= MAX_TOKENS &&
    keys <= MAX_KEYS &&
    keys * Math.max(...counts) <= MAX_SCORES
  );
}

/** Decides which tokens of which sequences go through the model together, computing a common prefix only once. */
export class Batch<S extends Sequence> {
  private readonly root: Node = { slot: -1, users: 1, children: new Map() };
  /** Oldest first. */
  private readonly paths = new Map<S, Node[]>();
  /** The next is last. */
  private readonly waiting: S[];
  private refillAt = 0;

  constructor(
    sequences: readonly S[],
    readonly cache: KvCache,
    private readonly hooks: BatchHooks<S> = {},
  ) {
    this.waiting = sequences.toReversed();
  }

  /** The next step, which the caller must run before asking for another. Nothing, when all have finished. */
  next(): Step<S> | undefined {
    for (const [sequence, path] of this.paths) if (path.length === sequence.tokens.length) this.retire(sequence);
    // When long answers outgrow the cache, the youngest sequences leave it, and are read again later.
    while (this.cache.inUse > this.cache.limit && this.paths.size > 1) {
      const youngest = [...this.paths.keys()].at(-1)!;
      this.retire(youngest);
      this.waiting.push(youngest);
      this.refillAt = Math.min(this.refillAt, Math.floor(this.paths.size * 0.75));
    }

    // Prompts go first, so that as many sequences as possible then decode together.
    const active = [...this.paths].map(([sequence, path]) => ({ sequence, reading: path.length < sequence.ownFrom }));
    const step: Step<S> = { tokens: [], parts: [] };
    const full = active.some(({ sequence, reading }) => reading && !this.extend(step, sequence));
    // Refilling in groups keeps each new prompt from costing a pass over the weights of its own.
    const refill = step.parts.length > 0 || this.paths.size <= this.refillAt;
    if (refill && !full) {
      let next;
      while ((next = this.admit()) && this.extend(step, next));
      this.refillAt = next ? MAX_SEQUENCES : Math.floor(this.paths.size * 0.75);
    }
    if (step.parts.length === 0) active.every(({ sequence }) => this.extend(step, sequence));
    return step.parts.length > 0 ? step : undefined;
  }

  /** Forgets a sequence's tokens from a position on. They must be its own: guesses that turned out wrong. */
  truncate(sequence: S, length: number): void {
    for (const { slot } of this.paths.get(sequence)!.splice(length)) this.cache.release(slot);
    sequence.tokens.length = length;
  }

  private admit(): S | undefined {
    const crowded =
      this.paths.size >= MAX_SEQUENCES ||
      (this.paths.size > 0 && this.cache.inUse > ADMISSION_SHARE * this.cache.limit);
    const sequence = crowded ? undefined : this.waiting.pop();
    if (sequence) this.paths.set(sequence, []);
    return sequence;
  }

  /** Adds a sequence's waiting tokens to the step. False when the step has no room for them all. */
  private extend(step: Step<S>, sequence: S): boolean {
    const path = this.paths.get(sequence)!;
    this.hooks.prepare?.(sequence);
    const { tokens } = sequence;
    const ownFrom = Math.min(sequence.ownFrom, firstChanged(sequence));
    const add = (): Node => {
      const node: Node = { slot: this.cache.allocate(), users: 1, children: new Map() };
      if (path.length < ownFrom) (path.at(-1) ?? this.root).children.set(tokens[path.length]!, node);
      path.push(node);
      return node;
    };
    const follow = (): Node | undefined => (path.at(-1) ?? this.root).children.get(tokens[path.length]!);
    for (let shared; path.length < ownFrom && (shared = follow()); shared.users++) path.push(shared);
    if (path.length < ownFrom && this.cache instanceof HostKvCache) {
      const known = this.hooks.known?.(sequence).slice(path.length, ownFrom) ?? [];
      for (const rows of known) this.cache.write(add().slot, rows);
      const part = { first: path.length - known.length, count: known.length, slots: path.map(({ slot }) => slot) };
      if (known.length > 0) this.hooks.onKnown?.(sequence, part);
    }

    const first = path.length;
    const count = Math.min(tokens.length - first, MAX_TOKENS - step.tokens.length);
    if (count === 0 || (step.parts.length > 0 && !fitInStep([...step.parts, { first, count }]))) return false;

    for (let i = 0; i < count; i++) add();
    step.parts.push({ sequence, row: step.tokens.length, first, count, slots: path.map(({ slot }) => slot) });
    step.tokens.push(...tokens.slice(first, first + count));
    return path.length === tokens.length;
  }

  private retire(sequence: S): void {
    const path = this.paths.get(sequence)!;
    this.paths.delete(sequence);
    if (this.hooks.keeps) return;
    path.forEach((node, position) => {
      if (--node.users > 0) return;
      this.cache.release(node.slot);
      const { children } = path[position - 1] ?? this.root;
      if (children.get(sequence.tokens[position]!) === node) children.delete(sequence.tokens[position]!);
    });
  }
}
