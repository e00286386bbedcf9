// Gathers all that a workspace knows of its labelled rollouts, for an export.
import type { Work } from '../../common/work';
import type { Audit } from '../audit/findings';
import type { Library } from '../rollouts/library';
import { loadRollout } from '../rollouts/load';
import type { Entry } from '../rollouts/rollout';
import { type ExportFormat, exportLabels } from './export';
import type { Labels } from './labels';

interface Stores {
  library: Library;
  labels: Labels;
  audits: { known(entries: readonly Entry[]): Promise<ReadonlyMap<string, Audit>> };
}

/** It audits nothing: a rollout without a stored audit is reported as not audited. */
export async function labelReport(format: ExportFormat, stores: Stores, work: Work = {}): Promise<string> {
  const [entries, { labels }] = [await stores.library.entries(work), await stores.labels.all()];
  const ids = new Set(labels.map(({ rollout }) => rollout));
  const labelled = entries.filter(({ id }) => ids.has(id));
  const claims = new Map<string, string>();
  for (const [done, entry] of labelled.entries()) {
    work.signal?.throwIfAborted();
    work.onProgress?.({ label: 'Reading claims', done, total: labelled.length, unit: 'items' });
    const { transcript, trace } = entry.parts;
    const { claim } = await loadRollout({ ...entry, parts: { transcript, trace } });
    if (claim) claims.set(entry.id, claim);
  }
  return exportLabels(format, { entries, labels, claims, audits: await stores.audits.known(labelled) });
}
