// An episode for a person: the same session as an agent gets, driven by a script or by single calls.
import { isDeepStrictEqual } from 'node:util';
import pLimit, { type LimitFunction } from 'p-limit';
import { z } from 'zod';
import { messageOf, UserError } from '../../../common/errors';
import { randomHex } from '../../../common/hash';
import { clip } from '../../../common/text';
import { ScriptInEpisode } from '../../../episode/script-in-episode';
import { checkRequestSize, type ToolResult } from '../../../episode/session';
import { LIMITS } from '../../../episode/tools/budget';
import { endpoint, nothing } from '../../../harness/host/endpoint';
import type { Host } from '../../../harness/host/host';
import { parseWrite } from '../../../patch/operation';
import { patchSize } from '../../../patch/patch-file';
import { type Diagnostic, ScriptError } from '../../../script/diagnostic';
import { Printer } from '../../../script/print';
import type { Bench } from '../bench';
import { benchOf, benchOn } from '../hosted';
import { OpenEpisode } from '../open-episode';
import { runId } from '../run-folder';
import type { TaskKey } from '../task';
import { taskKey } from './keys';

const SHOWN_CHARACTERS = 20_000;

/** A reply of `run_target`, with what it was asked and the patch that answered, if there was one. */
type Answers = ToolResult<'run_target'> & { prompts: string[]; patch?: string };

interface EpisodeNotes {
  task: TaskKey;
  title: string;
  startedAt: string;
  /** The text whose calls were made last, even if it stopped at a mistake. */
  text: string;
  script: ScriptInEpisode;
  /** A script's run must not interleave with another, nor with a single call. */
  queue: LimitFunction;
  lastRun?: string;
  isGraded?: boolean;
  /** What single calls returned, by their place in the trajectory. */
  replies: Map<number, string | Answers>;
}

/** A person's episodes, which end with the model that they are on. The service's routes can't reach them. */
const episodesOn = new WeakMap<Bench, Map<string, { episode: OpenEpisode; notes: EpisodeNotes }>>();

/** So many episodes are kept that are graded or have had no call. One that holds unfinished work is never dropped. */
const MAX_IDLE = 16;

const isUnfinished = ({ episode, notes }: { episode: OpenEpisode; notes: EpisodeNotes }): boolean =>
  episode.session.trajectory.length > 0 && !notes.isGraded;

class UnknownEpisode extends UserError {
  override name = 'UnknownEpisode';
}

function find(host: Host, id: string): { episode: OpenEpisode; notes: EpisodeNotes } {
  const found = host.current && episodesOn.get(benchOn(host.current, host))?.get(id);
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
      const bench = await benchOf(host);
      if (!episodesOn.has(bench)) episodesOn.set(bench, new Map());
      const open = episodesOn.get(bench)!;
      const left = resume === undefined ? undefined : open.get(resume);
      if (left && isUnfinished(left) && isDeepStrictEqual(left.notes.task, key)) return { id: left.episode.folder.id };
      const { opened: episode, task } = await OpenEpisode.start(bench, key, origin, { signal, onProgress });
      const about = { task: key, title: task.draft.title, startedAt: new Date().toISOString(), text: '' };
      open.set(episode.folder.id, {
        episode,
        notes: { ...about, script: new ScriptInEpisode(episode.session), queue: pLimit(1), replies: new Map() },
      });
      for (const [idle] of [...open].filter(([, one]) => !isUnfinished(one)).slice(0, -MAX_IDLE)) open.delete(idle);
      return { id: episode.folder.id };
    },
  ),

  /** Those that have had a call and have no grade. */
  unfinishedEpisodes: endpoint(nothing, (_, { host }) =>
    [...((host.current && episodesOn.get(benchOn(host.current, host))?.values()) ?? [])]
      .filter(isUnfinished)
      .map(({ episode, notes }) => ({
        id: episode.folder.id,
        title: notes.title,
        started_at: notes.startedAt,
        calls: episode.session.trajectory.length,
      })),
  ),

  /** What a new draft needs to go on with an episode, and whether a draft on `task` could. */
  episodeDraft: endpoint(id.extend({ task: taskKey }), (input, { host }) => {
    const { task, text } = find(host, input.id).notes;
    return { task, script: text, isOnTask: isDeepStrictEqual(task, input.task) };
  }),

  episode: endpoint(id, (input, { host }) => {
    const { episode, notes } = find(host, input.id);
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
      reply: notes.replies.get(i),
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
    const { notes } = find(host, input.id);
    return notes.queue(() => notes.script.price(input.script, signal));
  }),

  runInEpisode: endpoint(id.extend({ script: z.string() }), ({ id: which, script }, { host, signal }) => {
    const { episode, notes } = find(host, which);
    return notes.queue(async () => {
      const diagnostics: Diagnostic[] = [];
      const printed: { line: number; text: string }[] = [];
      const { trajectory } = episode.session;
      const before = trajectory.length;
      notes.lastRun = undefined;
      try {
        await notes.script.run(script, {
          signal,
          onWarning: (warning) => diagnostics.push(warning),
          onPrint: (text, line) => printed.push({ line, text }),
        });
        notes.lastRun = script;
      } catch (error) {
        if (!(error instanceof ScriptError)) throw error;
        diagnostics.unshift(error.diagnostic);
      } finally {
        if (trajectory.length > before) notes.text = script;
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
      notes,
    } = find(host, which);
    checkRequestSize(request);
    return notes.queue(async () => {
      const place = session.trajectory.length;
      try {
        const { result } = await session.call(tool, request, signal);
        const { sha256, changes } = session.patch;
        const answers = (): Answers => ({
          ...(result as Answers),
          prompts: (request as Answers).prompts,
          patch: changes.length > 0 ? sha256 : undefined,
        });
        notes.replies.set(place, tool === 'run_target' ? answers() : clip(JSON.stringify(result), SHOWN_CHARACTERS));
      } catch (error) {
        if (session.trajectory.length > place) notes.replies.set(place, messageOf(error));
        throw error;
      }
    });
  }),

  submitEpisode: endpoint(id, (input, { host, signal, onProgress }) => {
    const { episode, notes } = find(host, input.id);
    return notes.queue(async () => {
      // Otherwise the trajectory is the only true record.
      if (notes.lastRun !== undefined && notes.script.madeEveryWrite) await episode.folder.saveScript(notes.lastRun);
      await episode.grade({ signal, onProgress });
      notes.isGraded = true;
      return { run: episode.folder.id };
    });
  }),
};
