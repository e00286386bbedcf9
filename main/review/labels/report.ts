// Gathers all that a workspace knows of its labelled rollouts, for an export.
import type { Work } from '../../common/work';
import type { OpenModel } from '../../model/open';
import type { Audits } from '../audit/audits';
import type { Audit } from '../audit/findings';
import type { Library } from '../rollouts/library';
import { loadRollout } from '../rollouts/load';
import type { Review } from './labelled';
import type { Labels } from './labels';

interface Stores {
  library: Library;
  labels: Labels;
  audits: Audits;
}

/** It audits any labelled rollout that hasn't been. */
export async function reviewOf(stores: Stores, work: Work, open?: OpenModel): Promise<Review> {
  const [entries, { labels }] = [await stores.library.entries(work), await stores.labels.all()];
  const ids = new Set(labels.map(({ rollout }) => rollout));
  const labelled = entries.filter(({ id }) => ids.has(id));
  const [audits, claims] = [new Map<string, Audit>(), new Map<string, string>()];
  for (const entry of labelled) {
    work.signal?.throwIfAborted();
    work.onProgress?.({ label: 'Exporting', done: audits.size, total: labelled.length, unit: 'items' });
    const rollout = await loadRollout(entry);
    audits.set(entry.id, await stores.audits.get(entry, { signal: work.signal }, open, rollout));
    if (rollout.claim) claims.set(entry.id, rollout.claim);
  }
  return { entries, labels, claims, audits };
}
