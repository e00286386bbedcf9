import { getHeapStatistics } from 'node:v8';

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees arrays now, by sending their memory to a closed port. A pass makes a hundred megabytes of outputs, and the garbage
 * collector would let those pile up, at the cost of memory and of page faults. They, and all views of them, become empty.
 */
export function discard(...arrays: (Float32Array | undefined)[]): void {
  const buffers = new Set(arrays.flatMap((array) => (array?.buffer as ArrayBuffer | undefined) ?? []));
  if (buffers.size > 0) nowhere.postMessage(null, [...buffers]);
}

const MAX_GARBAGE_BYTES = 16e6;

let leastHeld = Infinity;

/**
 * Collects the smaller arrays that `discard` isn't told of, where the process has `--expose-gc`. Beside the large caches,
 * the collector would let hundreds of megabytes of them go by.
 */
export function collectGarbage(): void {
  const held = (): number => getHeapStatistics().external_memory;
  if (!globalThis.gc || held() - (leastHeld = Math.min(leastHeld, held())) < MAX_GARBAGE_BYTES) return;
  globalThis.gc();
  leastHeld = Infinity;
}
