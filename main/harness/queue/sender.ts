// Sends jobs and waits for their results. The sender, not Redis, knows what is owed: a job that Redis has lost is sent again.
import { EventEmitter, once } from 'node:events';
import { Queue } from 'bullmq';
import { ExecutionError, messageOf, UserError } from '../../common/errors';
import { oneLine } from '../../common/text';
import { decodeResult, type Job, type Result } from './result';
import { type Link, type Peer, PREFIX } from './link';
import { objection, queueName, type Stamp } from './stamp';

/** How often a job is looked for, in case the news of it was missed. */
const LOOK_MS = 2000;

export interface Order<T, Kind extends Job = Job> {
  /** A job whose id is in the queue, or has a result there, is not done again. */
  id: string;
  job: Kind;
  input?(): Promise<Uint8Array>;
  /** The result leaves Redis only once this has kept it. */
  take(result: Result): T | Promise<T>;
  signal?: AbortSignal;
}

/** Redis's commands wait out an outage, and a person who cancels shouldn't have to. */
function unlessAborted<T>(job: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal!.reason);
    signal?.addEventListener('abort', stop);
    if (signal?.aborted) stop();
    job.then(resolve, reject).finally(() => signal?.removeEventListener('abort', stop));
  });
}

export class Sender {
  private readonly queue: Queue;
  private readonly news = new EventEmitter().setMaxListeners(0);
  private readonly ready: Promise<void>;
  private waiting = 0;
  private told = '';

  constructor(
    private readonly link: Link,
    readonly stamp: Stamp,
  ) {
    this.queue = new Queue(queueName(stamp), {
      connection: link.redis,
      prefix: PREFIX,
      streams: { events: { maxLen: 100 } },
    });
    this.queue.on('error', () => undefined);
    this.ready = link.onDone((id) => this.news.emit(`done ${id}`));
    this.ready.catch(() => undefined);
    link.announce('senders', stamp, (workers) => this.tell(workers));
  }

  async send<T, Kind extends Job>(order: Order<T, Kind>): Promise<T> {
    const { id, signal } = order;
    this.waiting++;
    try {
      const result = await unlessAborted(this.resultOf(order), signal);
      const taken = await order.take(result);
      await this.withdraw(id, true);
      return taken;
    } catch (error) {
      if (signal?.aborted) await this.withdraw(id, false);
      // Redis refuses writes when it is full, or a replica.
      if ((error as Error).name !== 'ReplyError') throw error;
      throw new UserError(`The queue at ${this.link.address} refused a job: ${oneLine(messageOf(error))}`);
    } finally {
      this.waiting--;
    }
  }

  private async resultOf({ id, job, input, signal }: Order<unknown>): Promise<Result> {
    await this.ready;
    for (;;) {
      signal?.throwIfAborted();
      const heard = once(this.news, `done ${id}`, { signal: AbortSignal.timeout(LOOK_MS) }).catch(() => undefined);
      // In this order, since a worker stores its result and then ends the job.
      const state = await this.queue.getJobState(id);
      const result = await this.link.result(id);
      if (result) return decodeResult(result);
      if (state === 'failed') {
        const reason = (await this.queue.getJob(id))?.failedReason;
        await this.queue.remove(id);
        throw new ExecutionError(`No worker could finish a job (${reason}). It may need more memory than they have.`);
      }
      if (state === 'unknown') {
        if (input) await this.link.putInput(id, await input());
        await this.queue.add(
          job.kind,
          { ...job, hasInput: input !== undefined },
          { jobId: id, removeOnComplete: true },
        );
      }
      await heard;
    }
  }

  /** A job that a worker has begun goes on, and its result waits for the next run. */
  private async withdraw(id: string, isDone: boolean): Promise<void> {
    if (!this.link.isUp) return;
    const tidy = Promise.all([this.queue.remove(id), isDone && this.link.forget(id)]);
    await unlessAborted(tidy, AbortSignal.timeout(LOOK_MS)).catch(() => undefined);
  }

  private tell(workers: readonly Peer[]): void {
    if (this.waiting === 0) return;
    const refusals = workers.flatMap(({ name, stamp }) => {
      const reason = objection(stamp, this.stamp);
      return reason ? `${name} refuses these jobs: ${reason}.` : [];
    });
    const waiting =
      refusals.length === workers.length &&
      `Waiting for a worker. Start one with: intraweight worker --queue ${this.link.address} --model MODEL`;
    const text = [...refusals.slice(0, 3), waiting].filter(Boolean).join(' ');
    if (text && text !== this.told) this.link.note(text);
    this.told = text;
  }
}
