// An episode for a person: the same session as an agent gets, driven by a script or by single calls.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { messageOf, UserError } from '../../common/errors';
import { randomHex } from '../../common/hash';
import { clip } from '../../common/text';
import { Queue } from '../../common/work';
import { parseWrite } from '../../patch/operation';
import { Printer } from '../../patch/script/print';
import { patchSize } from '../../patch/patch-file';
import { type Diagnostic, ScriptError } from '../../patch/script/diagnostic';
import { runId } from '../../suites/iwibench/run-folder';
import { ScriptInEpisode } from '../../suites/iwibench/script-in-episode';
import type { Bench } from '../../suites/iwibench/bench';
import { OpenEpisode } from '../../suites/iwibench/open-episode';
import { checkRequestSize, type ToolResult } from '../../suites/iwibench/session';
import { LIMITS } from '../../suites/iwibench/tools/budget';
import type { TaskKey } from '../../suites/iwibench/task';
import type { Host } from '../host';
import { endpoint, nothing, taskKey } from './endpoint';

const SHOWN_CHARACTERS = 20_000;

/** A reply of `run_target`, with what it was asked and the patch that answered, if there was one. */
type Answers = ToolResult<'run_target'> & { prompts: string[]; patch?: string };

interface Desk {
  task: TaskKey;
  title: string;
  startedAt: string;
  /** The text whose calls were made last, even if it stopped at a mistake. */
  text: string;
  script: ScriptInEpisode;
  /** A script's run must not interleave with another, nor with a single call. */
  queue: Queue;
  lastRun?: string;
  isGraded?: boolean;
  /** What single calls returned, by their place in the trajectory. */
  replies: Map<number, string | Answers>;
}

/** A person's episodes, which end with the model that they are on. The service's routes can't reach them. */
const desks = new WeakMap<Bench, Map<string, { episode: OpenEpisode; desk: Desk }>>();

/** So many episodes are kept that are graded or have had no call. One that holds unfinished work is never dropped. */
const MAX_IDLE = 16;

const isUnfinished = ({ episode, desk }: { episode: OpenEpisode; desk: Desk }): boolean =>
  episode.session.trajectory.length > 0 && !desk.isGraded;

class UnknownEpisode extends UserError {
  override name = 'UnknownEpisode';
}

function find({ current }: Host, id: string): { episode: OpenEpisode; desk: Desk } {
  const found = current && desks.get(current.bench)?.get(id);
  if (found) return found;
  throw new UnknownEpisode(
    'The episode ended when the host stopped or the model changed. Its script is kept, and can be run in a new one.',
  );
}

const id = z.object({ id: runId });
const toolCall = id.extend({ tool: z.string(), request: z.unknown() });

export const episodeApi = {
  /** If `resume` is an unfinished episode on that task, it is the answer. */
  startEpisode: endpoint(
    z.object({ task: taskKey, resume: runId.optional() }),
    async ({ task: key, resume }, { host, signal, onProgress }) => {
      const origin = { trace_id: randomHex(32), run_type: 'development_baseline' };
      const { bench } = await host.loaded();
      if (!desks.has(bench)) desks.set(bench, new Map());
      const open = desks.get(bench)!;
      const left = resume === undefined ? undefined : open.get(resume);
      if (left && isUnfinished(left) && isDeepStrictEqual(left.desk.task, key)) return { id: left.episode.folder.id };
      const { opened: episode, task } = await OpenEpisode.start(bench, key, origin, { signal, onProgress });
      const about = { task: key, title: task.draft.title, startedAt: new Date().toISOString(), text: '' };
      open.set(episode.folder.id, {
        episode,
        desk: { ...about, script: new ScriptInEpisode(episode.session), queue: new Queue(), replies: new Map() },
      });
      for (const [idle] of [...open].filter(([, one]) => !isUnfinished(one)).slice(0, -MAX_IDLE)) open.delete(idle);
      return { id: episode.folder.id };
    },
  ),

  /** Those that have had a call and have no grade. */
  unfinishedEpisodes: endpoint(nothing, (_, { host: { current } }) =>
    [...((current && desks.get(current.bench)?.values()) ?? [])].filter(isUnfinished).map(({ episode, desk }) => ({
      id: episode.folder.id,
      title: desk.title,
      started_at: desk.startedAt,
      calls: episode.session.trajectory.length,
    })),
  ),

  /** What a new draft needs to go on with an episode, and whether a draft on `task` could. */
  episodeDraft: endpoint(id.extend({ task: taskKey }), (input, { host }) => {
    const { task, text } = find(host, input.id).desk;
    return { task, script: text, isOnTask: isDeepStrictEqual(task, input.task) };
  }),

  episode: endpoint(id, (input, { host }) => {
    const { episode, desk } = find(host, input.id);
    const { counters, trajectory, patch, submitted, model } = episode.session;
    const printer = new Printer(model);
    const calls = trajectory.map(({ tool, ok, revision, request }, i) => ({
      tool,
      ok,
      revision,
      request: clip(
        ok && tool === 'write_weights'
          ? printer.write(parseWrite(request), () => 'held')
          : (JSON.stringify(request) ?? ''),
        400,
      ),
      reply: desk.replies.get(i),
    }));
    return {
      ...model.identity,
      counters,
      limits: LIMITS,
      submitted,
      calls,
      patch: { sha256: patch.sha256, ...patchSize(patch) },
    };
  }),

  priceScript: endpoint(id.extend({ script: z.string() }), (input, { host, signal }) => {
    const { desk } = find(host, input.id);
    return desk.queue.run(() => desk.script.price(input.script, signal));
  }),

  runInEpisode: endpoint(id.extend({ script: z.string() }), ({ id: which, script }, { host, signal }) => {
    const { episode, desk } = find(host, which);
    return desk.queue.run(async () => {
      const diagnostics: Diagnostic[] = [];
      const printed: { line: number; text: string }[] = [];
      const { trajectory } = episode.session;
      const before = trajectory.length;
      desk.lastRun = undefined;
      try {
        await desk.script.run(script, {
          signal,
          onWarning: (warning) => diagnostics.push(warning),
          onPrint: (text, line) => printed.push({ line, text }),
        });
        desk.lastRun = script;
      } catch (error) {
        if (!(error instanceof ScriptError)) throw error;
        diagnostics.unshift(error.diagnostic);
      } finally {
        if (trajectory.length > before) desk.text = script;
      }
      return { diagnostics, printed };
    });
  }),

  priceCall: endpoint(toolCall, (input, { host }) => {
    checkRequestSize(input.request ?? {});
    return find(host, input.id).episode.session.costOf(input.tool, input.request ?? {});
  }),

  /** The reply is read from `episode`, with the rest of the record. */
  callTool: endpoint(toolCall, ({ id: which, tool, request = {} }, { host, signal }) => {
    const {
      episode: { session },
      desk,
    } = find(host, which);
    checkRequestSize(request);
    return desk.queue.run(async () => {
      const place = session.trajectory.length;
      try {
        const { result } = await session.call(tool, request, signal);
        const { sha256, changes } = session.patch;
        const answers = (): Answers => ({
          ...(result as Answers),
          prompts: (request as Answers).prompts,
          patch: changes.length > 0 ? sha256 : undefined,
        });
        desk.replies.set(place, tool === 'run_target' ? answers() : clip(JSON.stringify(result), SHOWN_CHARACTERS));
      } catch (error) {
        if (session.trajectory.length > place) desk.replies.set(place, messageOf(error));
        throw error;
      }
    });
  }),

  submitEpisode: endpoint(id, (input, { host, signal, onProgress }) => {
    const { episode, desk } = find(host, input.id);
    return desk.queue.run(async () => {
      // Otherwise the trajectory is the only true record.
      if (desk.lastRun !== undefined && desk.script.madeEveryWrite) await episode.folder.saveScript(desk.lastRun);
      await episode.grade({ signal, onProgress });
      desk.isGraded = true;
      return { run: episode.folder.id };
    });
  }),
};
