import { z } from 'zod';
import type { Host } from '../host';
import type { Reviewing } from '../reviewing';

const kept = new WeakMap<Host, Promise<Reviewing>>();

/** Its code is slow to load, and the page's start doesn't need it. */
export function reviewingOf(host: Host): Promise<Reviewing> {
  if (!kept.has(host))
    kept.set(
      host,
      import('../reviewing').then(({ Reviewing }) => new Reviewing(host)),
    );
  return kept.get(host)!;
}

export const rolloutId = z.object({ id: z.string().max(200) });
