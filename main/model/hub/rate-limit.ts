import { setTimeout as sleep } from 'node:timers/promises';
import type { Headers } from 'undici';
import { formatDuration } from '../../common/text';
import type { Work } from '../../common/work';

/** The most that one request waits in all. The Hub counts requests in windows of five minutes. */
export const PATIENCE_SECONDS = 600;
/** Where the cache can stand in for the Hub. */
export const SHORT_PATIENCE_SECONDS = 10;

/** How long a 429 asks us to wait. Where it doesn't say, each wait is twice the last. */
export function secondsToWait(headers: Headers, earlierWaits: number): number {
  const after = headers.get('retry-after') ?? '';
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  const asked = /^\d+(\.\d+)?$/.test(after) ? Number(after) : (Date.parse(after) - now) / 1000;
  // As in `"api";r=0;t=55`: a policy, the requests that it has left, and the seconds until it has more.
  const resets = (headers.get('ratelimit') ?? '')
    .split(',')
    .filter((policy) => !/;\s*r\s*=\s*[1-9]/.test(policy))
    .map((policy) => Number(/;\s*t\s*=\s*(\d+)/.exec(policy)?.[1]));
  const said = [asked, ...resets].filter(Number.isFinite);
  // A server that says "now" again and again is not asked ever faster.
  return said.length > 0 ? Math.max(...said, 2 ** earlierWaits / 4) : 2 ** earlierWaits;
}

export async function waitOut(seconds: number, { signal, onProgress }: Work): Promise<void> {
  for (let left = seconds; left > 0; left--) {
    onProgress?.({ label: `The Hub is limiting requests. Trying again in ${formatDuration(left)}` });
    await sleep(1000 * Math.min(1, left), undefined, { signal });
  }
}
