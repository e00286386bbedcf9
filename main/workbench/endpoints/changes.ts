// A whole patch at a glance, and another checkpoint as a patch.
import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { endpoint, patchHash } from '../../harness/host/endpoint';
import { summaryOf } from '../../harness/host/summaries';
import { importCheckpoint } from '../../patch/exchange/import-checkpoint';
import { buildPatch } from '../../patch/patch-file';

export const changesApi = {
  patchOverview: endpoint(z.object({ patch: patchHash }), async ({ patch }, { host, signal, onProgress }) => {
    const loaded = await host.loaded();
    // Its linear algebra is slow to load, and the page's start doesn't need it.
    const { moduleChanges, overviewOf } = await import('../../patch/overview');
    return loaded.remembered(['overview', patch], async () =>
      overviewOf(await moduleChanges(loaded.patch(patch), loaded.model, { signal, onProgress })),
    );
  }),

  /** `reference` is what the user typed: a Hub id or address, or a full path, which thereby counts as picked. */
  compareCheckpoint: endpoint(
    z.object({ reference: z.string().trim().min(1).max(4096) }),
    async ({ reference }, { host, signal, onProgress }) => {
      const [loaded, work] = [await host.loaded(), { signal, onProgress }];
      const other = await host.checkpointAt(isAbsolute(reference) ? await host.paths.open(reference) : reference, work);
      const compare = async () => {
        const { checkpoint, identity } = loaded.model;
        const remedy = 'Choose a fine-tune of the open model, or its base.';
        const { weights, warnings } = await importCheckpoint(checkpoint, other.checkpoint, work, remedy);
        return { patch: summaryOf(loaded.remember(buildPatch(weights, identity))), warnings };
      };
      const known = await loaded.remembered(['compare', other.identity, other.content], compare);
      return loaded.holds(known.patch.sha256) ? known : compare();
    },
  ),
};
