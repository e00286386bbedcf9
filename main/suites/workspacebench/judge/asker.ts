// Puts questions to the judge, each at most once.
import type { z } from 'zod';
import { messageOf, UserError } from '../../../common/errors';
import { jsonDigest } from '../../../common/hash';
import { Slots } from '../../../common/work';
import type { LlmClient, Question } from '../../../llm/client';
import { ProviderError } from '../../../llm/transport';
import { type Prices, type Totals, totalsOf } from '../../../llm/usage';
import type { CellCache } from './cache';

/** A judge that fails so often in a row is not asked again. */
const MAX_FAILURES = 5;
/** No other question would fare better. */
const MISCONFIGURED = [401, 403, 404];

export interface Judge {
  /** A dry run needs none. */
  client?: LlmClient;
  concurrency: number;
  prices: Prices | null;
  /** Count the questions, and send none. */
  dryRun?: boolean;
}

export interface DryRun {
  /** Not counting those that hang on earlier replies. */
  calls: number;
  first: { instructions: string; input: string } | null;
}

export class Asker {
  readonly dry: DryRun = { calls: 0, first: null };
  lastFailure: string | undefined;
  private readonly asked = new Map<string, Promise<unknown>>();
  private readonly slots: Slots;
  private readonly earlierCalls: number;
  private failuresInARow = 0;
  private obstacle: unknown;

  constructor(
    private readonly judge: Judge,
    readonly cache: CellCache,
    private readonly signal?: AbortSignal,
  ) {
    this.slots = new Slots(judge.concurrency);
    this.earlierCalls = judge.client?.usage.length ?? 0;
  }

  get model(): string | null {
    return this.judge.client?.endpoint.model ?? null;
  }

  get usage(): Totals {
    return totalsOf(this.judge.client?.usage.slice(this.earlierCalls) ?? [], this.judge.prices);
  }

  /** Nothing, where the judge failed or the run is dry. */
  ask<Schema extends z.ZodType>(
    key: string,
    version: string,
    question: Question<Schema>,
  ): Promise<z.output<Schema> | undefined> {
    const { model, url, api } = this.judge.client?.endpoint ?? {};
    const fp = jsonDigest([version, model, url, api, question.instructions, question.input]).slice(0, 32);
    if (!this.asked.has(`${fp} ${key}`)) this.asked.set(`${fp} ${key}`, this.answer(key, fp, question));
    return this.asked.get(`${fp} ${key}`) as Promise<z.output<Schema> | undefined>;
  }

  /** Waits for the requests in flight, which are paid for, and throws what stopped the others. */
  async finish(): Promise<void> {
    await Promise.allSettled(this.asked.values());
    if (this.obstacle) throw this.obstacle;
  }

  private async answer(key: string, fp: string, question: Question<z.ZodType>): Promise<unknown> {
    const known = this.cache.get(key, fp, question.schema);
    if (known !== undefined) return known;
    const { client, dryRun } = this.judge;
    if (dryRun || !client) {
      this.dry.calls++;
      this.dry.first ??= { instructions: question.instructions, input: question.input };
      return undefined;
    }
    const stop = (error: unknown): undefined => void (this.obstacle ??= error);
    return this.slots.run(async () => (this.obstacle ? undefined : this.send(client, key, fp, question).catch(stop)));
  }

  private async send(client: LlmClient, key: string, fp: string, question: Question<z.ZodType>): Promise<unknown> {
    const { model } = client.endpoint;
    try {
      const result = await client.ask(question, this.signal);
      this.failuresInARow = 0;
      await this.cache.add(key, fp, result, { model });
      return result;
    } catch (error) {
      if (!(error instanceof ProviderError) || MISCONFIGURED.includes(error.status ?? 0)) throw error;
      this.lastFailure = messageOf(error);
      await this.cache.add(key, fp, null, { model, error: this.lastFailure });
      if (++this.failuresInARow < MAX_FAILURES) return undefined;
      throw new UserError(`The judge failed ${MAX_FAILURES} times in a row. The last: ${this.lastFailure}`);
    }
  }
}
