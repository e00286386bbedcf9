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

/** Starts `job` on all inputs at once, for work that has its own limit on concurrency. The results are in order. */
export async function forEach<T, Result>(
  label: string,
  inputs: readonly T[],
  job: (input: T) => Promise<Result>,
  { signal, onProgress }: Work,
): Promise<Result[]> {
  const [breathe, results] = [pacer(signal), [] as Promise<Result>[]];
  let done = 0;
  const report = (more = 0) => onProgress?.({ label, done: (done += more), total: inputs.length, unit: 'items' });
  report();
  for (const input of inputs) {
    await breathe();
    const result = job(input).finally(() => report(1));
    result.catch(() => undefined);
    results.push(result);
  }
  return Promise.all(results);
}
