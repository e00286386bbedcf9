export interface Progress {
  label: string;
  done?: number;
  total?: number;
  unit?: 'bytes' | 'items' | 'percent';
}

/** How a caller watches and stops long work. */
export interface Work {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** Lets a long computation share the event loop: await `breathe()` often, and it yields only when one is due. */
export function pacer(signal?: AbortSignal): () => Promise<void> {
  let last = performance.now();
  return async () => {
    if (performance.now() - last > 6) {
      await new Promise((resolve) => setImmediate(resolve));
      last = performance.now();
    }
    signal?.throwIfAborted();
  };
}

/** Runs jobs one at a time, in the order they arrive. */
export class Queue {
  private tail: Promise<unknown> = Promise.resolve();

  run<T>(job: () => T | Promise<T>): Promise<T> {
    const result = this.tail.then(job);
    this.tail = result.catch(() => undefined);
    return result;
  }
}

/** Runs so many jobs at a time, in the order they arrive. */
export class Slots {
  private readonly waiting: (() => void)[] = [];

  constructor(private free: number) {}

  async run<T>(job: () => Promise<T>): Promise<T> {
    if (--this.free < 0) await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await job();
    } finally {
      this.free++;
      this.waiting.shift()?.();
    }
  }
}
