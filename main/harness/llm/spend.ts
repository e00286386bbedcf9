import { UserError } from '../../common/errors';
import { formatDollars } from '../../common/text';
import { costOf, mostCostOf, type Prices, totalsOf, type Usage } from './usage';

export class SpendLimitReached extends UserError {
  override name = 'SpendLimitReached';
}

/** Lets a request go only if the most that it and those in flight can cost still fits under the limit. */
export class SpendLimit {
  /** Null once a reply has come without its usage. */
  private spent: number | null;
  private readonly inFlight = new Map<Promise<unknown>, number>();

  constructor(
    private readonly limit: number,
    private readonly prices: Prices,
    earlier: readonly (Usage | null)[] = [],
  ) {
    this.spent = totalsOf(earlier, prices).estimated_cost_usd;
  }

  /** A reply whose `usage` is undefined was not billed. */
  async within<Reply extends { usage?: Usage | null }>(
    inputTokens: number,
    outputTokens: number,
    send: () => Promise<Reply>,
  ): Promise<Reply> {
    const most = mostCostOf(inputTokens, outputTokens, this.prices);
    while (this.left - [...this.inFlight.values()].reduce((sum, held) => sum + held, 0) < most) {
      if (this.inFlight.size === 0) {
        throw new SpendLimitReached(
          `${formatDollars(this.spent!)} of the ${formatDollars(this.limit)} limit is spent, and the next request could cost ${formatDollars(most)}. Raise the limit to go on.`,
        );
      }
      // They will mostly cost less than was held for them.
      await Promise.race(this.inFlight.keys());
    }
    const reply = send();
    const settled: Promise<unknown> = reply
      .then(({ usage }) => {
        if (usage !== undefined && this.spent !== null) this.spent = usage && this.spent + costOf(usage, this.prices);
      })
      .catch(() => undefined)
      .finally(() => this.inFlight.delete(settled));
    this.inFlight.set(settled, most);
    await settled;
    return reply;
  }

  private get left(): number {
    if (this.spent !== null) return this.limit - this.spent;
    throw new SpendLimitReached(
      "The server didn't say how many tokens it used, so no limit on spending can be kept. Go on without one.",
    );
  }
}
