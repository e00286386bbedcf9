import { UserError } from '../../common/errors';
import { formatCount } from '../../common/text';
import { EXPRESSION_LIMITS } from '../../patch/expression';

const COUNTED = {
  tool_calls: 128,
  run_calls: 8,
  run_sequences: 64,
  inspect_calls: 4,
  inspect_sequences: 16,
  forward_tokens: 262_144,
  inspection_scalars: 262_144,
  weight_scalars: 1_048_576,
};

export const LIMITS = {
  ...COUNTED,
  input_tokens: 2048,
  output_tokens: 256,
  inspection_positions: 16,
  returned_scalars: 4096,
  tensor_elements: 1_048_576,
  expression_nodes: EXPRESSION_LIMITS.nodes,
  expression_depth: EXPRESSION_LIMITS.depth,
};

export const MAX_REQUEST_BYTES = 1 << 20;

export type Counter = keyof typeof COUNTED;
export type Counters = Record<Counter, number>;
export type Cost = Partial<Counters>;

export const noCounters = (): Counters => Object.fromEntries(Object.keys(COUNTED).map((key) => [key, 0])) as Counters;

export class BudgetError extends UserError {
  override name = 'BudgetError';
}

export class Budget {
  private readonly used = noCounters();

  /** A rehearsal gets several times the budget, so that it can say by how much a script overruns. */
  constructor(private readonly scale = 1) {}

  left(counter: Counter): number {
    return this.scale * LIMITS[counter] - this.used[counter];
  }

  get counters(): Counters {
    return { ...this.used };
  }

  /** All or nothing. */
  charge(cost: Cost): void {
    const entries = Object.entries(cost) as [Counter, number][];
    for (const [key, amount] of entries) {
      const left = this.left(key);
      if (amount > left) {
        throw new BudgetError(
          `The ${key} budget is exhausted: this needs ${formatCount(amount)}, and ${formatCount(left)} of ${formatCount(LIMITS[key])} are left.`,
        );
      }
    }
    for (const [key, amount] of entries) this.used[key] += amount;
  }

  /** Gives back the tokens that a run reserved and did not use. */
  refundTokens(amount: number): void {
    this.used.forward_tokens -= amount;
  }
}
