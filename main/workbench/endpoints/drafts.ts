import { z } from 'zod';
import { familyKey } from '../../benches/iwibench/endpoints/keys';
import { ownTaskSchema } from '../../benches/iwibench/own-task';
import { runId } from '../../benches/iwibench/run-folder';
import { circuitKey } from '../../benches/wspbench/open-circuits';
import { clip } from '../../common/text';
import { endpoint, nothing, patchHash } from '../../harness/host/endpoint';
import type { Host } from '../../harness/host/host';
import { draftId, Drafts } from '../../harness/workspace/drafts';
import { beforePrompt } from './probe-prompt';

const draftSchema = z.object({
  script: z.string(),
  /** What the user calls it, or the name of the file that it came from or went to. */
  name: z.string().optional(),
  file: z.object({ path: z.string(), sha256: z.string() }).optional(),
  /** Where the arrays that the script loads lie. */
  folder: z.string().optional(),
  /** The patch that it was made from. */
  origin: patchHash.optional(),
  model: z.object({ model_id: z.string(), revision: z.string(), folder: z.string() }).optional(),
  task: familyKey,
  /** It is kept while a family's task is in use. */
  own: ownTaskSchema.optional(),
  useOwn: z.boolean(),
  prompts: z.array(z.object({ text: z.string(), raw: z.boolean(), ...beforePrompt })),
  episode: runId.optional(),
  /** An episode that was left for the sandbox, and can go on. */
  leftEpisode: runId.optional(),
  /** With one, the script edits that and not the language model. `fields` hold an answer that is no patch. */
  circuit: z
    .object({ task: circuitKey, fields: z.record(z.string(), z.string()), attempt: z.string().optional() })
    .optional(),
});

export type Draft = z.output<typeof draftSchema>;

const draftsOf = ({ workspace }: Host): Drafts<Draft> => new Drafts(workspace, draftSchema);

export const draftsApi = {
  /** With no id, the latest. */
  draft: endpoint(z.object({ id: draftId.optional() }), async ({ id }, { host }) => {
    const drafts = draftsOf(host);
    return (id === undefined ? (await drafts.list(1))[0] : await drafts.get(id)) ?? null;
  }),

  drafts: endpoint(nothing, async (_, { host }) =>
    (await draftsOf(host).list(Infinity)).map(
      ({ id, saved_at, content: { script, name, model, task, own, useOwn, prompts, episode, circuit } }) => ({
        id,
        saved_at,
        name,
        model_id: circuit ? undefined : model?.model_id,
        firstLine: clip(/^[^#\n].*/m.exec(script)?.[0] ?? script.trim(), 120),
        lines: script.split('\n').filter((line) => line.trim()).length,
        prompt: prompts[0] && clip(prompts[0].text, 120),
        isOwnTask: useOwn,
        task: circuit ? 'a circuit' : useOwn ? own?.title || 'Your task' : task,
        episode,
        circuit: circuit && { task: circuit.task, attempt: circuit.attempt },
        isEmpty: [script, circuit?.attempt, ...Object.values(circuit?.fields ?? {})].join('').trim() === '',
      }),
    ),
  ),

  saveDraft: endpoint(
    z.object({ id: draftId, revision: z.int(), content: draftSchema }),
    ({ id, revision, content }, { host }) => draftsOf(host).save(id, revision, content),
  ),

  deleteDraft: endpoint(z.object({ id: draftId }), ({ id }, { host }) => draftsOf(host).remove(id)),
};
