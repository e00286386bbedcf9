// What a patch breaks, for the page.
import { z } from 'zod';
import { subjectOn } from '../harness/damage/hosted';
import { type DamageReport, damageReport, readDamage } from '../harness/damage/run';
import { type CallContext, endpoint, patchHash } from '../harness/host/endpoint';
import { messagesOf } from '../model/frames';

export const damageApi = {
  /** The quick reading. That of an empty patch only prepares for the first edit, so it gives way to other work. */
  damage: endpoint(z.object({ patch: patchHash }), async ({ patch }, { host, signal }) => {
    const [loaded, on] = [await host.loaded(), await subjectOn(host)];
    const held = loaded.patch(patch);
    return readDamage(on, held, { signal, background: held.changes.length === 0 });
  }),

  /** A chat as literal text, which is how one with a system prompt is traced. */
  chatText: endpoint(z.object({ prompt: z.string(), system: z.string() }), async (asked, { host }) =>
    (await host.loaded()).model.tokenizer.conversation(messagesOf(asked)),
  ),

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
      const [loaded, on] = [await host.loaded(), await subjectOn(host)];
      return damageReport(on, loaded.patch(patch), options, { signal, onProgress, background: true, onReport: emit });
    },
  ),
};
