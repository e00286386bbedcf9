import type { Dimensions } from './architectures/types';
import { paddedLength, type Part } from './attention';
import { KvCache } from './kv-cache';

const MAX_SEQUENCES = 128;
/** New sequences wait while the cache holds more than this. */
const ADMISSION_BYTES = 512e6;
/** One step's bounds: on its tokens, on the keys gathered for it, and on the padded scores of one head. */
const MAX_TOKENS = 512;
const MAX_KEYS = 12_288;
const MAX_SCORES = 1 << 19;

/** A computed token. Its children, by token id, are the continuations that others may share. */
interface Node {
  slot: number;
  users: number;
  children: Map<number, Node>;
}

export interface Sequence {
  /** Append to it to go on. */
  readonly tokens: number[];
  /** The first position whose output the owner needs. Earlier ones may be taken from another sequence. */
  readonly ownFrom: number;
}

export interface Step<S> {
  tokens: number[];
  parts: (Part & { sequence: S; row: number })[];
}

/** Decides which tokens of which sequences go through the model together, computing a common prefix only once. */
export class Batch<S extends Sequence> {
  readonly cache: KvCache;
  private readonly root: Node = { slot: -1, users: 1, children: new Map() };
  private readonly paths = new Map<S, Node[]>();
  private admitted = 0;
  private refillAt = 0;

  constructor(
    private readonly sequences: readonly S[],
    dimensions: Dimensions,
  ) {
    this.cache = new KvCache(dimensions);
  }

  /** The next step, which the caller must run before asking for another. Nothing, when all have finished. */
  next(): Step<S> | undefined {
    for (const [sequence, path] of this.paths) if (path.length === sequence.tokens.length) this.retire(sequence, path);

    // Prompts go first, so that as many sequences as possible then decode together.
    const active = [...this.paths].map(([sequence, path]) => ({ sequence, reading: path.length <= sequence.ownFrom }));
    const step: Step<S> = { tokens: [], parts: [] };
    const full = active.some(({ sequence, reading }) => reading && !this.extend(step, sequence));
    // Refilling in groups keeps each new prompt from costing a pass over the weights of its own.
    const refill = step.parts.length > 0 || this.paths.size <= this.refillAt;
    if (refill && !full) {
      while (this.admit() && this.extend(step, this.sequences[this.admitted - 1]!));
      this.refillAt = Math.floor(this.paths.size * 0.75);
    }
    if (step.parts.length === 0) active.every(({ sequence }) => this.extend(step, sequence));
    return step.parts.length > 0 ? step : undefined;
  }

  private admit(): boolean {
    const sequence = this.sequences[this.admitted];
    const crowded =
      this.paths.size >= MAX_SEQUENCES || (this.paths.size > 0 && this.cache.bytesInUse > ADMISSION_BYTES);
    if (!sequence || crowded) return false;
    this.admitted++;
    this.paths.set(sequence, []);
    return true;
  }

  /** Adds a sequence's waiting tokens to the step. False when the step has no room for them all. */
  private extend(step: Step<S>, sequence: S): boolean {
    const path = this.paths.get(sequence)!;
    const { tokens, ownFrom } = sequence;
    const follow = (): Node | undefined => (path.at(-1) ?? this.root).children.get(tokens[path.length]!);
    for (let shared; path.length < ownFrom && (shared = follow()); shared.users++) path.push(shared);

    const first = path.length;
    const count = Math.min(tokens.length - first, MAX_TOKENS - step.tokens.length);
    const parts = [...step.parts, { first, count }];
    const keys = parts.length * paddedLength(Math.max(...parts.map((part) => part.first + part.count)));
    const scores = keys * Math.max(...parts.map((part) => part.count));
    if (count === 0 || (step.parts.length > 0 && (keys > MAX_KEYS || scores > MAX_SCORES))) return false;

    for (let position = first; position < first + count; position++) {
      const node: Node = { slot: this.cache.allocate(), users: 1, children: new Map() };
      if (position < ownFrom) (path.at(-1) ?? this.root).children.set(tokens[position]!, node);
      path.push(node);
    }
    step.parts.push({ sequence, row: step.tokens.length, first, count, slots: path.map(({ slot }) => slot) });
    step.tokens.push(...tokens.slice(first, first + count));
    return path.length === tokens.length;
  }

  private retire(sequence: S, path: readonly Node[]): void {
    this.paths.delete(sequence);
    path.forEach((node, position) => {
      if (--node.users > 0) return;
      this.cache.release(node.slot);
      const { children } = path[position - 1] ?? this.root;
      if (children.get(sequence.tokens[position]!) === node) children.delete(sequence.tokens[position]!);
    });
  }
}
