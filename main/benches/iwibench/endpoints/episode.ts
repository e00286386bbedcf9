// An episode for a person: the same session as an agent gets, driven by a script or by single calls.
import { z } from 'zod';
import { messageOf, UserError } from '../../../common/errors';
import { jsonDigest, randomHex } from '../../../common/hash';
import type { Work } from '../../../common/work';
import { checkRequestSize } from '../../../episode/session';
import { LIMITS } from '../../../episode/tools/budget';
import { MAX_TEXTS } from '../../../episode/tools/inspect-target';
import { checkTexts, textSchema } from '../../../episode/tools/tool';
import { endpoint, nothing } from '../../../harness/host/endpoint';
import type { Host } from '../../../harness/host/host';
import { jobKind } from '../../../harness/host/job-kind';
import { patchSize } from '../../../patch/patch-file';
import { type Diagnostic, ScriptError } from '../../../script/diagnostic';
import { benchOn } from '../hosted';
import { BY_HAND, isOf, markRun, unfinishedRuns } from '../mcp/stored';
import { OpenEpisode } from '../open-episode';
import { runId } from '../run-folder';
import { type Answers, episodeOf, isGraded, notesOf, withEpisode } from './held-episode';
import { taskKey, titleOf } from './keys';
import { showerFor } from './shown-entries';

/** Those on the open model that have had a call and have no grade. */
async function unfinished({ workspace, current }: Host) {
  const runs = current ? await unfinishedRuns(workspace, current.model, BY_HAND) : [];
  const found = [];
  for (const run of runs) found.push({ ...run, calls: (await notesOf(workspace, run.id)).calls });
  return found.filter(({ calls }) => calls > 0);
}

/** If `resume` is an unfinished episode on that task, it is the answer. */
export const startEpisode = jobKind({
  schema: z.object({ task: taskKey, resume: runId.optional() }),
  title: ({ task }, { loaded }) => `Start of an episode: ${titleOf(task, loaded.model)}`,
  async run({ task, resume }, { host, loaded, signal, onProgress }) {
    onProgress({ label: 'Starting the episode' });
    if (resume !== undefined && (await unfinished(host)).some((run) => run.id === resume && isOf(run, task)))
      return { id: resume };
    const origin = { trace_id: randomHex(32), run_type: 'development_baseline' };
    const { opened } = await OpenEpisode.start(benchOn(loaded, host), task, origin, { signal, onProgress });
    await markRun(host.workspace, opened.folder.id, task, loaded.model, BY_HAND);
    return { id: opened.folder.id };
  },
});

export async function gradeEpisode(host: Host, id: string, work: Work): Promise<{ run: string; patch: string }> {
  const submitted = await withEpisode(host, id, async ({ episode, notes, script }) => {
    // Otherwise the trajectory is the only true record.
    if (notes.last_run !== undefined && script.madeEveryWrite) await episode.folder.saveScript(notes.last_run);
    await episode.submit();
    return episode;
  });
  return { run: id, patch: (await submitted.grade(work)).patch.sha256 };
}

const id = z.object({ id: runId });
const toolCall = id.extend({ tool: z.string(), request: z.unknown() });

export const episodeApi = {
  unfinishedEpisodes: endpoint(nothing, async (_, { host }) => {
    const model = host.current?.model;
    return (await unfinished(host)).map(({ id: which, key, opened_at, calls }) => ({
      id: which,
      title: titleOf(key, model!),
      started_at: opened_at,
      calls,
    }));
  }),

  /** What a new draft needs to go on with an episode, and whether a draft on `task` could. */
  episodeDraft: endpoint(id.extend({ task: taskKey }), async (input, { host }) => {
    const { task, notes } = await episodeOf(host, input.id);
    return { task, script: notes.text, isOnTask: jsonDigest(task) === jsonDigest(input.task) };
  }),

  episode: endpoint(id, async (input, { host }) => {
    const held = await episodeOf(host, input.id);
    const { episode, notes } = held;
    const { counters, trajectory, submitted, model } = episode.session;
    // A session that was taken up after its submission has no weights of its own.
    const patch = (await episode.folder.savedPatch(model)) ?? episode.session.patch;
    // Without the pristine weights, which a person in an episode must pay to read.
    const shower = showerFor(episode.session, undefined);
    const calls = trajectory.map(({ tool, ok, revision, request: asked }, i) => {
      const { request, details } = shower.show({ tool, ok, read: () => asked, raw: () => JSON.stringify(asked) ?? '' });
      return { tool, ok, revision, request, details, reply: notes.replies[i] };
    });
    return {
      ...model.identity,
      counters,
      limits: LIMITS,
      submitted,
      isGraded: isGraded(held),
      calls,
      patch: { sha256: patch.sha256, ...patchSize(patch) },
    };
  }),

  priceScript: endpoint(id.extend({ script: z.string() }), (input, { host, signal }) =>
    withEpisode(host, input.id, ({ script }) => script.price(input.script, signal)),
  ),

  runInEpisode: endpoint(id.extend({ script: z.string() }), ({ id: which, script: text }, { host, signal }) =>
    withEpisode(host, which, async ({ episode, notes, script }, closed) => {
      const diagnostics: Diagnostic[] = [];
      const printed: { line: number; text: string }[] = [];
      const { trajectory } = episode.session;
      const before = trajectory.length;
      notes.last_run = undefined;
      try {
        await script.run(text, {
          signal: AbortSignal.any([signal, closed]),
          onWarning: (warning) => diagnostics.push(warning),
          onPrint: (output, line) => printed.push({ line, text: output }),
        });
        notes.last_run = text;
      } catch (error) {
        if (!(error instanceof ScriptError)) throw error;
        diagnostics.unshift(error.diagnostic);
      } finally {
        if (trajectory.length > before) notes.text = text;
      }
      return { diagnostics, printed };
    }),
  ),

  /** Each text's tokens, as `inspect_target` counts its positions. */
  inspectedTokens: endpoint(z.object({ texts: z.array(textSchema) }), async ({ texts }, { host }) => {
    if (texts.length > MAX_TEXTS)
      throw new UserError(`Found ${texts.length} texts; one call takes up to ${MAX_TEXTS}.`);
    const { tokenizer } = (await host.loaded()).model;
    const tokens = texts.map((text) => tokenizer.encodeLiteral(text));
    checkTexts('texts', tokens, MAX_TEXTS, false);
    return tokens.map((ids) => ids.map((one) => tokenizer.label(one)));
  }),

  priceCall: endpoint(toolCall, async (input, { host }) => {
    checkRequestSize(input.request ?? {});
    return (await episodeOf(host, input.id)).episode.session.costOf(input.tool, input.request ?? {});
  }),

  /** The reply is read from `episode`, with the rest of the record. */
  callTool: endpoint(toolCall, ({ id: which, tool, request = {} }, { host, signal }) => {
    checkRequestSize(request);
    return withEpisode(host, which, async ({ episode: { session }, notes }, closed) => {
      const place = session.trajectory.length;
      try {
        const { result } = await session.call(tool, request, AbortSignal.any([signal, closed]));
        const { sha256, changes } = session.patch;
        const answers = (): Answers => ({
          ...(result as Answers),
          prompts: (request as Answers).prompts,
          patch: changes.length > 0 ? sha256 : undefined,
        });
        notes.replies[place] = tool === 'run_target' ? answers() : JSON.stringify(result);
      } catch (error) {
        if (session.trajectory.length > place) notes.replies[place] = messageOf(error);
        throw error;
      }
    });
  }),
};
