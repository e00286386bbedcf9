// Takes jobs from the queue of its stamp until it is stopped.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Job as QueuedJob, WaitingError, Worker } from 'bullmq';
import { encodeResult, type Job, type Result } from './result';
import { type Link, PREFIX } from './link';
import { objection, queueName, type Stamp } from './stamp';

/** A job that has lost so many workers is taken to be what ends them. */
const MAX_LOST = 5;
const STOP_MS = 3000;

export interface Shift {
  stamp: Stamp;
  concurrency: number;
  /** A job goes to another worker once this one has been silent for about so long. */
  leaseMs: number;
  perform(job: Job, input: Buffer | null, signal: AbortSignal): Promise<Result>;
  onJob?(event: {
    id: string;
    kind: string;
    event: 'started' | 'finished' | 'failed' | 'dropped';
    seconds: number;
    error?: string;
  }): void;
}

export async function startWorker(
  link: Link,
  { stamp, concurrency, leaseMs, perform, onJob }: Shift,
): Promise<{ stop(): Promise<void> }> {
  const running = new Map<AbortController, string>();
  const stopping = new AbortController();

  async function handle(queued: QueuedJob<Job>, token?: string): Promise<void> {
    const [id, job, started] = [queued.id!, queued.data, performance.now()];
    const tell = (event: 'started' | 'finished' | 'failed' | 'dropped', error?: string): void =>
      onJob?.({ id, kind: job.kind, event, seconds: (performance.now() - started) / 1000, error });
    const input = job.hasInput ? await link.input(id) : null;
    // Its sender sends it again if it is still wanted.
    if ((job.hasInput && !input) || (await link.result(id))) return;
    const controller = new AbortController();
    running.set(controller, id);
    if (stopping.signal.aborted) controller.abort();
    tell('started');
    try {
      const result = await perform(job, input, controller.signal);
      running.delete(controller);
      const isFirst = await link.putResult(id, encodeResult(result));
      tell(isFirst ? (result.failure ? 'failed' : 'finished') : 'dropped', result.failure?.message);
    } catch (error) {
      if (!controller.signal.aborted) throw error;
      tell('dropped');
      if (!stopping.signal.aborted) return;
      await queued.moveToWait(token);
      throw new WaitingError();
    } finally {
      running.delete(controller);
    }
  }

  // After an outage, two workers may have the same job.
  await link.onDone((done) => running.forEach((id, controller) => id === done && controller.abort()));
  const refused = new Set<string>();
  link.announce('workers', stamp, (senders) => {
    for (const { name, stamp: theirs } of senders) {
      const reason = objection(stamp, theirs);
      if (reason && refused.size < refused.add(reason).size) link.note(`Refusing the jobs of ${name}: ${reason}.`);
    }
  });
  const worker = new Worker<Job>(queueName(stamp), handle, {
    connection: link.redis,
    prefix: PREFIX,
    concurrency,
    lockDuration: leaseMs,
    stalledInterval: leaseMs / 2,
    maxStalledCount: MAX_LOST,
    runRetryDelay: 1000,
  });
  // The link reports an outage, and a lost lease only means that the job is another's too.
  worker.on('error', () => undefined);
  await worker.waitUntilReady();
  return {
    /** Hands its jobs back. */
    async stop() {
      const closed = worker.close();
      stopping.abort();
      running.forEach((_, controller) => controller.abort());
      await Promise.race([closed, sleep(STOP_MS, undefined, { ref: false })]);
    },
  };
}
