import { z } from 'zod';
import { oncePer } from '../../common/once';
import type { Host } from '../../harness/host/host';

/** Its code is slow to load, and the page's start doesn't need it. */
export const reviewingOf = oncePer(async (host: Host) => new (await import('./reviewing')).Reviewing(host));

export const rolloutId = z.object({ id: z.string().max(200) });
