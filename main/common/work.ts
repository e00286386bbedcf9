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
