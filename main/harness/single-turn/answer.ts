// The job of getting replies to many prompts. Our engine takes them in batches, and an endpoint one in each request.
import { groupBy } from '../../common/lists';
import type { Work } from '../../common/work';
import type { FailureKind } from '../llm/failure';
import type { Served } from '../llm/served';
import { ResumableJob } from '../resumable/job';
import type { Decoding } from './decoding';
import { isRemote, type Responder } from './responders';
import type { Prompt, Reply } from './suite';

export interface Posed {
  responder: Responder;
  prompt: Prompt;
  decoding: Decoding;
  /** Our engine answers those with the same batch together, so they must share their responder and decoding. */
  batch: string;
  label: string;
}

export interface Answering<One> {
  isDone(one: One): boolean;
  onReply(one: One, reply: Reply, served?: Served): Promise<void> | void;
  onFailure(one: One, reason: string, kind?: FailureKind): Promise<void> | void;
  /** Hears of a batch once its replies are stored. */
  onBatch?(batch: One[]): Promise<void>;
}

export async function answerAll<One extends Posed>(items: readonly One[], answering: Answering<One>, work: Work) {
  const [job, shares] = [new ResumableJob(items[0]?.responder.limits ?? {}, work), new Map<One, number>()];
  await job.run({
    items,
    isDone: answering.isDone,
    batchesOf: (waiting) =>
      waiting.some(({ responder }) => isRemote(responder))
        ? waiting.map((one) => [one])
        : groupBy(waiting, ({ batch }) => batch).values(),
    label: ([first]) => first!.label,
    shareOf: (one) => shares.get(one) ?? 0,
    onFailure: ([one], { message, kind }) => answering.onFailure(one!, message, kind),
    async perform(batch) {
      const [{ responder, decoding }, writes] = [batch[0]!, [] as Promise<void>[]];
      // The engine doesn't wait for the disk, so a write that fails is heard of when the batch ends.
      function keep(i: number, write: Promise<void> | void): void {
        shares.set(batch[i]!, 1);
        writes.push(Promise.resolve(write));
        writes.at(-1)!.catch(() => undefined);
      }
      const prompts = batch.map(({ prompt }) => prompt);
      await responder
        .answer(prompts, decoding, {
          signal: work.signal,
          spend: job.spend,
          onShare: (i, share) => shares.set(batch[i]!, share),
          onReply: (i, reply, served) => keep(i, answering.onReply(batch[i]!, reply, served)),
          onFailure: (i, reason) => keep(i, answering.onFailure(batch[i]!, reason)),
        })
        .finally(() => Promise.all(writes));
      await answering.onBatch?.(batch);
    },
  });
  job.throwIfBroken();
}
