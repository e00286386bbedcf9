import { availableParallelism } from 'node:os';
import { UserError } from '../../common/errors';
import { machineMemory } from '../../compute/execution';

/** A grader uses every core that it finds, so more than one for each few cores only slows them all. */
const CORES_A_GRADER = 4;

interface Waiting {
  bytes: number;
  background: boolean;
  start(): void;
}

/** Lets jobs run while their memory fits a budget. One always may, and a person's goes before any in the background. */
export class Admission {
  private readonly waiting: Waiting[] = [];
  private readonly running = new Set<Waiting>();

  constructor(
    private readonly budget: number,
    private readonly most: number,
  ) {}

  /** Half of the machine's or the container's memory, unless `INTRAWEIGHT_GRADER_GB` says otherwise. */
  static forGraders(env: NodeJS.ProcessEnv = process.env): Admission {
    const given = env.INTRAWEIGHT_GRADER_GB?.trim();
    if (given && !(Number(given) >= 0))
      throw new UserError(
        `INTRAWEIGHT_GRADER_GB is ${JSON.stringify(given)}; expected a number of gigabytes, such as 8.`,
      );
    const memory = machineMemory(env);
    return given
      ? new Admission(1e9 * Number(given), Infinity)
      : new Admission(memory / 2, Math.floor(availableParallelism() / CORES_A_GRADER));
  }

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  async run<T>(
    bytes: number,
    { signal, background = false }: { signal?: AbortSignal; background?: boolean },
    job: () => Promise<T>,
  ): Promise<T> {
    signal?.throwIfAborted();
    const entry: Waiting = { bytes, background, start: () => undefined };
    let cancel = (): void => undefined;
    try {
      await new Promise<void>((resolve, reject) => {
        entry.start = resolve;
        signal?.addEventListener('abort', (cancel = () => reject(signal.reason)));
        this.waiting.push(entry);
        this.admit();
      });
      return await job();
    } finally {
      signal?.removeEventListener('abort', cancel);
      if (!this.running.delete(entry)) this.waiting.splice(this.waiting.indexOf(entry), 1);
      this.admit();
    }
  }

  private admit(): void {
    for (let next; (next = this.waiting.find(({ background }) => !background) ?? this.waiting[0]);) {
      const used = [...this.running].reduce((sum, { bytes }) => sum + bytes, 0);
      if (this.running.size > 0 && (this.running.size >= this.most || used + next.bytes > this.budget)) return;
      this.waiting.splice(this.waiting.indexOf(next), 1);
      this.running.add(next);
      next.start();
    }
  }
}
