import type { Weights } from '../tensor/weights';
import {
  add,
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

/** What an architecture describes a layer with. It finds modules by their names after `prefix`, and notes what has a name. */
export class Graph {
  readonly sites = new Map<InnerSite, Value>();
  /** The products with the checkpoint's matrices. All else is cheap to compute again from them. */
  readonly products = new Map<string, Value>();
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
    const tensor = this.weights.tensor(this.prefix + name);
    return this.leaf(tensor.name, weight(tensor, some));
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
    let y = linear(x, matrix, transposed, `product of ${name}`);
    this.products.set(`product of ${name}`, y);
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
  attention(q: Value, k: Value, v: Value, { scale = widthOf(q) ** -0.5, rope = true } = {}): Value {
    const heads = q.shape[1] as number;
    const [queries, keys] = rope ? [rotate(q), rotate(k)] : [q, k];
    const pattern = this.site('pattern', softmax(match(queries, history(keys, 'keys'), scale)));
    return this.site('attention_heads', reshape(mix(pattern, history(v, 'values'), heads), heads * widthOf(v)));
  }

  /** A name has one value, so that its gradient gathers every use. */
  private leaf(name: string, value: Value): Value {
    if (!this.leaves.has(name)) this.leaves.set(name, value);
    return this.leaves.get(name)!;
  }
}
