// Puts questions to the judge, each at most once.
import pLimit, { type LimitFunction } from 'p-limit';
import type { z } from 'zod';
import { jsonDigest } from '../../../common/hash';
import type { CellCache, CellKey } from '../../../harness/cell-cache';
import type { LlmClient, Question } from '../../../harness/llm/client';
import { FailureStreak, ProviderError } from '../../../harness/llm/failure';
import { asServed, type Served } from '../../../harness/llm/served';
import { type Prices, type Totals, totalsOf } from '../../../harness/llm/usage';
import type { JudgeRun } from './judge-run';

/** A judge that fails so often in a row is not asked again. */
const MAX_FAILURES = 5;

export interface Judge {
  /** A dry run needs none. */
  client?: LlmClient;
  concurrency: number;
  prices: Prices | null;
  /** It holds the replies of the judge, and of the model that is asked. */
  judgeRun: JudgeRun;
  /** Count the questions, and send none. */
  dryRun?: boolean;
}

export interface DryRun {
  /** Not counting those that hang on earlier replies. */
  calls: number;
  first: { instructions: string; input: string } | null;
}

export class JudgeCaller {
  readonly dry: DryRun = { calls: 0, first: null };
  lastFailure: string | undefined;
  private readonly asked = new Map<string, Promise<unknown>>();
  private readonly slots: LimitFunction;
  private readonly earlierCalls: number;
  private readonly failures = new FailureStreak(MAX_FAILURES);
  private readonly served: Served[] = [];
  private obstacle: unknown;

  constructor(
    private readonly judge: Omit<Judge, 'judgeRun'>,
    readonly cache: CellCache,
    private readonly signal?: AbortSignal,
  ) {
    this.slots = pLimit(judge.concurrency);
    this.earlierCalls = judge.client?.usage.length ?? 0;
  }

  get model(): string | null {
    return this.judge.client?.endpoint.model ?? null;
  }

  /** Those that the judge's server refused. */
  get droppedParameters(): string[] {
    const { client } = this.judge;
    return (client && asServed({ api: client.endpoint.api }, this.served).dropped_parameters) ?? [];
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
    if (!this.asked.has(`${fp} ${key}`))
      this.asked.set(`${fp} ${key}`, this.answer({ key, fp, remote: true }, question));
    return this.asked.get(`${fp} ${key}`) as Promise<z.output<Schema> | undefined>;
  }

  /** Waits for the requests in flight, which are paid for, and throws what stopped the others. */
  async finish(): Promise<void> {
    await Promise.allSettled(this.asked.values());
    if (this.obstacle) throw this.obstacle;
  }

  private async answer(cell: CellKey, question: Question<z.ZodType>): Promise<unknown> {
    const known = this.cache.get(cell, question.schema);
    if (known) {
      this.failures.hasWorked = true;
      if (known.served) this.served.push(known.served);
      return known.result;
    }
    const { client, dryRun } = this.judge;
    if (dryRun || !client) {
      this.dry.calls++;
      this.dry.first ??= { instructions: question.instructions, input: question.input };
      return undefined;
    }
    const stop = (error: unknown): undefined => void (this.obstacle ??= error);
    return this.slots(async () => (this.obstacle ? undefined : this.send(client, cell, question).catch(stop)));
  }

  private async send(client: LlmClient, cell: CellKey, question: Question<z.ZodType>): Promise<unknown> {
    const { model } = client.endpoint;
    try {
      const { result, served } = await client.ask(question, this.signal);
      this.failures.succeeded();
      this.served.push(served);
      await this.cache.add(cell, result, { model }, served);
      return result;
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      this.lastFailure = error.message;
      await this.cache.add(cell, null, { model, error: error.message, failure: error.kind });
      const fatal = this.failures.failed(error);
      if (fatal) throw fatal;
      return undefined;
    }
  }
}
