// What a patch breaks, for the page.
import { z } from 'zod';
import { type DamageReport, damageReport, readDamage, type Subject } from '../harness/damage/run';
import { type CallContext, endpoint, patchHash } from '../harness/host/endpoint';
import type { Host } from '../harness/host/host';

async function subjectOn(host: Host) {
  const loaded = await host.loaded();
  const on: Subject = { model: loaded.model, inference: loaded.inference, workspace: host.workspace };
  return { loaded, on };
}

export const damageApi = {
  /** The quick reading. */
  damage: endpoint(z.object({ patch: patchHash }), async ({ patch }, { host, signal }) => {
    const { loaded, on } = await subjectOn(host);
    return readDamage(on, loaded.patch(patch), { signal });
  }),

  /** Its events are the report so far. It gives way to the live score. */
  damageReport: endpoint(
    z.object({
      patch: patchHash,
      script: z.string().optional(),
      text: z.string().optional(),
      prompts: z.array(z.string().min(1)).min(1).optional(),
      system: z.string().optional(),
    }),
    async ({ patch, ...options }, { host, signal, emit, onProgress }: CallContext<DamageReport>) => {
      const { loaded, on } = await subjectOn(host);
      return damageReport(on, loaded.patch(patch), options, { signal, onProgress, background: true, onReport: emit });
    },
  ),
};
