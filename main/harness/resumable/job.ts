// Long work that is made of many items, and that goes on from where it stopped. Every such job treats failures alike:
//
// - It stops at once when no other item could fare better: it was cancelled, the key is wrong, the account is empty, the
//   limit on spending is reached, the disk is full, or another process has taken over its files.
// - Any other failure leaves only its own item undone, until five items have failed in a row.
// - Once an item has succeeded, a reply that can't be used no longer counts towards the five, since the model does work.
//
// A job that has stopped starts no more items. Those in progress may be paid for already, so they go on.
import pLimit, { type LimitFunction } from 'p-limit';
import { DiskFull, fullDiskBehind, isAbort } from '../../common/errors';
import { sum } from '../../common/lists';
import { TakenOver } from '../../common/sole-writer';
import type { Work } from '../../common/work';
import { kindOf, LASTING, OF_ONE_REPLY, ProviderError } from '../llm/failure';
import { SpendLimit, SpendLimitReached } from '../llm/spend';
import type { Prices, Usage } from '../llm/usage';

/** It is more than the four requests that are usually in flight, so one outage that catches them all stops nothing. */
const MAX_FAILURES_IN_A_ROW = 5;

const PROGRESS_MS = 250;

export interface JobLimits {
  /** How many batches may be in progress at once. The default is one. */
  concurrency?: number;
  /** In US dollars. It needs `prices`, and it includes the requests that were `paidBefore`. */
  maxSpend?: number;
  prices?: Prices | null;
  paidBefore?: readonly (Usage | null)[];
}

export interface JobItems<Item> {
  items: readonly Item[];
  /** Whether the item's result is stored already. */
  isDone(item: Item): boolean;
  /** Groups the items that are left into batches. By default, each item is a batch of its own. */
  batchesOf?(waiting: Item[]): Iterable<Item[]>;
  /** Does the work of a batch, and stores its results. */
  perform(batch: Item[]): Promise<void>;
  /** Records that a provider failed on a batch. */
  onFailure?(batch: Item[], error: ProviderError): void | Promise<void>;
  /** Says what the items in progress are doing. */
  label(active: Item[]): string;
  /** How much an item counts for in the progress. The default is 1. */
  sizeOf?(item: Item): number;
  /** How far an item in progress has come, from 0 to 1. With it, progress is given in percent. */
  shareOf?(item: Item): number;
}

const stopsAtOnce = (error: unknown): boolean =>
  isAbort(error) ||
  [DiskFull, TakenOver, SpendLimitReached].some((Kind) => error instanceof Kind) ||
  LASTING.some((kind) => kind === kindOf(error));

/** A failure of ours matters most, then a provider's, and last the stops that the user asked for. */
const gravityOf = (error: unknown): number =>
  isAbort(error) ? 0 : error instanceof SpendLimitReached ? 1 : error instanceof ProviderError ? 2 : 3;

const gravest = (errors: readonly unknown[]): unknown => errors.toSorted((a, b) => gravityOf(b) - gravityOf(a))[0];

export class ResumableJob {
  /** Each request of the job must be sent within it. */
  readonly spend: SpendLimit | undefined;
  /** The failures of a provider, each of which left an item undone. */
  readonly failures: ProviderError[] = [];
  /** Whether any item has succeeded, now or before the job was resumed. */
  hasWorked = false;
  private readonly slots: LimitFunction;
  private readonly errors: unknown[] = [];
  private streak = 0;
  private hasStopped = false;

  constructor(
    { concurrency = 1, maxSpend, prices, paidBefore }: JobLimits,
    private readonly work: Work,
  ) {
    this.slots = pLimit(concurrency);
    this.spend = maxSpend === undefined || !prices ? undefined : new SpendLimit(maxSpend, prices, paidBefore);
  }

  /** The gravest reason why an item is undone, if there is one. */
  get obstacle(): unknown {
    return gravest([...this.errors, ...this.failures]);
  }

  /** Throws if the job stopped early, or if a failure was ours. A provider's other failures are left to the caller. */
  throwIfBroken(): void {
    if (this.errors.length > 0) throw gravest(this.errors);
  }

  /** Does every item that is not done. It throws nothing itself, so that the caller can first report what it has. */
  async run<Item>(plan: JobItems<Item>): Promise<void> {
    const { items, sizeOf = () => 1, shareOf, batchesOf = (left) => left.map((item) => [item]) } = plan;
    const waiting = items.filter((item) => !plan.isDone(item));
    this.hasWorked ||= waiting.length < items.length;
    const [total, inProgress] = [sum(items.map(sizeOf)), new Set<Item[]>()];
    let left = sum(waiting.map(sizeOf));
    let label = '';
    const report = (): void => {
      const active = [...inProgress].flat();
      if (active.length > 0) label = plan.label(active);
      const done = total - left + sum(active.map((item) => (shareOf?.(item) ?? 0) * sizeOf(item)));
      this.work.onProgress?.(
        shareOf
          ? { label, done: Math.floor((100 * done) / total + 1e-6), total: 100, unit: 'percent' }
          : { label, done, total, unit: 'items' },
      );
    };
    async function perform(batch: Item[]): Promise<void> {
      inProgress.add(batch);
      report();
      await plan.perform(batch).finally(() => {
        inProgress.delete(batch);
        left -= sum(batch.map(sizeOf));
        report();
      });
    }
    const batches = [...batchesOf(waiting)];
    const ticker = setInterval(report, PROGRESS_MS);
    await Promise.all(
      batches.map((batch) =>
        this.attempt(
          () => perform(batch),
          (error) => plan.onFailure?.(batch, error),
        ),
      ),
    );
    clearInterval(ticker);
  }

  /** Does one item, for a job that finds its items as it goes. It gives nothing if the item failed or was not started. */
  attempt<T>(step: () => Promise<T>, onFailure?: (error: ProviderError) => unknown): Promise<T | undefined> {
    return this.slots(async () => {
      if (this.hasStopped) return undefined;
      try {
        this.work.signal?.throwIfAborted();
        const result = await step().catch(async (error: unknown) => {
          if (error instanceof ProviderError) await onFailure?.(error);
          throw error;
        });
        [this.streak, this.hasWorked] = [0, true];
        return result;
      } catch (error) {
        this.count(fullDiskBehind(error) ?? error);
        return undefined;
      }
    });
  }

  private count(error: unknown): void {
    const isExcused = this.hasWorked && OF_ONE_REPLY.some((kind) => kind === kindOf(error));
    const endsStreak = !isExcused && ++this.streak >= MAX_FAILURES_IN_A_ROW;
    this.hasStopped ||= endsStreak || stopsAtOnce(error);
    if (!(error instanceof ProviderError) || stopsAtOnce(error)) return void this.errors.push(error);
    this.failures.push(error);
    if (!endsStreak) return;
    const message = `${MAX_FAILURES_IN_A_ROW} requests in a row failed. The last: ${error.message}`;
    this.errors.push(new ProviderError(message, error.kind));
  }
}
