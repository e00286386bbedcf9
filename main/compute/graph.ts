import type { Weights } from '../tensor/weights';
import {
  add,
  cap,
  history,
  input,
  linear,
  match,
  mix,
  multiply,
  norm,
  reshape,
  rotate,
  type Shape,
  softmax,
  type Value,
  weight,
  widthOf,
} from './operations';

/** The places inside a layer whose values can be read, changed and differentiated. */
export const INNER_SITES = [
  'attention_input',
  'pattern',
  'attention_heads',
  'attention',
  'mlp_input',
  'mlp_hidden',
  'mlp',
] as const;

export type InnerSite = (typeof INNER_SITES)[number];

/** The inputs that turn a site's value x into x × scale + shift. */
export const siteInputs = (site: InnerSite) => ({ scale: `scale of ${site}`, shift: `shift of ${site}` });

/** The inputs that add the transpose of left [rank, rows] times right [rank, columns] to a matrix, as it is stored. */
export const factorInputs = (tensor: string) => ({ left: `left of ${tensor}`, right: `right of ${tensor}` });

/** The names under which a layer that shares keys and values gives their gradients, and the layer that owns them is fed those. */
export const SHARED_INPUTS = { keys: 'shared keys', values: 'shared values' };

/** What a layer with embeddings of its own is fed: the tokens' ordinary embeddings, and their rows for this layer. */
export const LAYER_EMBEDDING_INPUTS = { embedded: 'embedded', looked: 'looked up' };

export interface AttentionOptions {
  /** What the scores are multiplied by, and the size that they are then squeezed under. */
  scale?: number;
  cap?: number;
  /** How many rows of a head RoPE turns. */
  turned?: number;
  /** What each head's result is multiplied by. */
  gate?: Value;
}

/** What an architecture describes a layer with. It finds modules by their names after `prefix`, and notes what has a name. */
export class Graph {
  readonly sites = new Map<InnerSite, Value>();
  /** The products with the checkpoint's matrices. All else is cheap to compute again from them. */
  readonly products = new Map<string, Value>();
  /** The keys and values that it puts into the cache, by `SHARED_INPUTS`. */
  readonly cached = new Map<string, Value>();
  /** Where the residual is read with no site between. */
  readonly reads: Value[] = [];
  /** The inputs and the weights. */
  readonly leaves = new Map<string, Value>();

  /** `takes` says which of the optional inputs it gets. They cost time even when they change nothing. */
  constructor(
    private readonly weights: Weights,
    private readonly prefix = '',
    private readonly takes: (input: string) => boolean = () => false,
  ) {}

  input(name: string, shape: Shape, idle?: number): Value {
    return this.leaf(name, input(name, shape, idle));
  }

  weight(name: string, some?: Parameters<typeof weight>[1]): Value {
    return this.outside(this.prefix + name, some);
  }

  /** A weight by its whole name. */
  outside(name: string, some?: Parameters<typeof weight>[1]): Value {
    const tensor = this.weights.tensor(name);
    return this.leaf(tensor.name, weight(tensor, some));
  }

  /** The residual as a branch reads it. This has a gradient of its own, apart from the residual's. */
  read(x: Value): Value {
    this.reads.push(reshape(x, widthOf(x)));
    return this.reads.at(-1)!;
  }

  /** A value that is costly to make, and that a forward pass so hands out. */
  saved(name: string, make: (name: string) => Value): Value {
    return this.products.set(name, make(name)).get(name)!;
  }

  site(name: InnerSite, x: Value): Value {
    const { scale, shift } = siteInputs(name);
    const scaled = this.takes(scale) ? multiply(x, this.input(scale, x.shape, 1)) : x;
    // Adding 0 would turn −0 into 0.
    const value = this.takes(shift) ? add(scaled, this.input(shift, x.shape, -0)) : scaled;
    this.sites.set(name, value);
    return value;
  }

  /** [tokens, in] → [tokens, out], as torch's `Linear`. A `transposed` weight is [in, out], as in GPT-2's `Conv1D`. */
  linear(x: Value, module: string, transposed = false): Value {
    const matrix = this.weight(`${module}.weight`);
    const { name } = this.weights.tensor(`${this.prefix}${module}.weight`);
    let y = this.saved(`product of ${name}`, (saved) => linear(x, matrix, transposed, saved));
    const factors = factorInputs(name);
    if (this.takes(factors.left)) {
      const left = this.input(factors.left, ['rank', matrix.shape[0]!], 0);
      const right = this.input(factors.right, ['rank', matrix.shape[1]!], 0);
      y = add(y, linear(linear(x, transposed ? left : right), transposed ? right : left, true));
    }
    return this.weights.find(`${this.prefix}${module}.bias`) ? add(y, this.weight(`${module}.bias`)) : y;
  }

  /** Over the last dimension. The gain is `offset` + the weight. */
  rmsNorm(x: Value, module: string, epsilon: number, offset = 0): Value {
    const gain = this.weight(`${module}.weight`);
    return norm(x, epsilon, offset ? add(gain, offset) : gain);
  }

  layerNorm(x: Value, module: string, epsilon: number): Value {
    return norm(x, epsilon, this.weight(`${module}.weight`), this.weight(`${module}.bias`));
  }

  /**
   * Causal attention: q [tokens, heads, headDim], k and v [tokens, kvHeads, headDim] → [tokens, heads × headDim].
   * It holds the sites `pattern` and `attention_heads`.
   */
  attention(q: Value, k: Value, v: Value, options: AttentionOptions = {}): Value {
    const keys = rotate(k, options.turned ?? 0);
    this.cached.set(SHARED_INPUTS.keys, keys).set(SHARED_INPUTS.values, v);
    return this.attend(q, history(keys, 'keys'), history(v, 'values'), options);
  }

  /** The same over the keys and values of an earlier layer. */
  sharedAttention(q: Value, kvHeads: number, options: AttentionOptions): Value {
    const shared = (name: 'keys' | 'values'): Value =>
      history(this.input(SHARED_INPUTS[name], ['tokens', kvHeads, widthOf(q)]), name, true);
    return this.attend(q, shared('keys'), shared('values'), options);
  }

  private attend(q: Value, keys: Value, values: Value, options: AttentionOptions): Value {
    const [heads, { scale = widthOf(q) ** -0.5, turned = 0, gate }] = [q.shape[1] as number, options];
    const pattern = this.site('pattern', softmax(cap(match(rotate(q, turned), keys, scale), options.cap)));
    const mixed = mix(pattern, values, heads);
    return this.site('attention_heads', reshape(gate ? multiply(mixed, gate) : mixed, heads * widthOf(values)));
  }

  /** A name has one value, so that its gradient gathers every use. */
  private leaf(name: string, value: Value): Value {
    if (!this.leaves.has(name)) this.leaves.set(name, value);
    return this.leaves.get(name)!;
  }
}
