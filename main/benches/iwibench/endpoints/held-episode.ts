// A person's episode. Its run folder is its whole state, so it outlasts the host and a change of model.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { withLock } from '../../../common/lock';
import { oncePer } from '../../../common/once';
import { savedScriptSchema, ScriptInEpisode } from '../../../episode/script-in-episode';
import type { ToolResult } from '../../../episode/session';
import type { Host } from '../../../harness/host/host';
import type { LoadedModel } from '../../../harness/host/loaded-model';
import type { Workspace } from '../../../harness/workspace/workspace';
import { benchOn } from '../hosted';
import { BY_HAND, requireOn, storedRun } from '../mcp/stored';
import { OpenEpisode } from '../open-episode';
import type { TaskKey } from '../task';

const NOTES = 'by-hand-notes.json';

/** A reply of `run_target`, with what it was asked and the patch that answered, if there was one. */
export type Answers = ToolResult<'run_target'> & { prompts: string[]; patch?: string };

/** What the trajectory doesn't tell. It is saved before each reply. */
const notesSchema = z.object({
  /** How many calls had been made. Any later one never got its reply, and is taken back. */
  calls: z.int().nonnegative().default(0),
  /** The text whose calls were made last, even if it stopped at a mistake. */
  text: z.string().default(''),
  /** The last text, if it ran to its end. */
  last_run: z.string().optional(),
  /** What single calls returned, by their place in the trajectory. */
  replies: z.record(z.string(), z.custom<string | Answers>()).default(() => ({})),
  script: savedScriptSchema.optional(),
});

export const notesOf = async (workspace: Workspace, id: string): Promise<z.output<typeof notesSchema>> =>
  (await workspace.read(notesSchema, 'runs', id, NOTES)) ?? notesSchema.parse({});

export interface HeldEpisode {
  task: TaskKey;
  episode: OpenEpisode;
  script: ScriptInEpisode;
  notes: z.output<typeof notesSchema>;
}

export const isGraded = ({ episode }: HeldEpisode): boolean => existsSync(join(episode.folder.path, 'results.json'));

class UnknownEpisode extends UserError {
  override name = 'UnknownEpisode';
}

const BUSY = {
  afterMs: 600_000,
  message: 'Another host has been at work on this episode for ten minutes, so nothing was changed. Try again.',
};

/** The episodes that were used last stay in memory. Each has a queue, since a script's run must not interleave with another. */
const slotsOn = oncePer(
  (_: LoadedModel) => new LRUCache<string, { queue: LimitFunction; held?: HeldEpisode }>({ max: 16 }),
);

async function restore(host: Host, loaded: LoadedModel, id: string): Promise<HeldEpisode> {
  const stored = await storedRun(host.workspace, id, BY_HAND);
  if (!stored)
    throw new UnknownEpisode(
      'The episode is no longer in the workspace. Its script is kept, and can be run in a new one.',
    );
  requireOn(stored, loaded.model, 'episode');
  const notes = await notesOf(host.workspace, id);
  const episode = await OpenEpisode.reopen(benchOn(loaded, host), id, { background: false, keep: notes.calls });
  return { task: stored.key, episode, notes, script: new ScriptInEpisode(episode.session, notes.script) };
}

/** Runs `job` while no other, on any host, has the episode. `closed` is aborted if the host opens another model. */
export async function withEpisode<T>(
  host: Host,
  id: string,
  job: (held: HeldEpisode, closed: AbortSignal) => Promise<T>,
): Promise<T> {
  const loaded = await host.loaded();
  const slot = slotsOn(loaded).get(id) ?? { queue: pLimit(1) };
  slotsOn(loaded).set(id, slot);
  return slot.queue(() =>
    withLock(host.workspace.path('runs', `.${id}.lock`), { giveUp: BUSY }, async () => {
      if (!slot.held?.episode.folder.isCurrent) slot.held = undefined;
      const held = (slot.held ??= await restore(host, loaded, id));
      const { session } = held.episode;
      const save = async (): Promise<void> => {
        if (session.unrecorded) throw session.unrecorded;
        if (loaded.closed.signal.aborted)
          throw new UserError('The model was closed meanwhile, so nothing was charged.');
        Object.assign(held.notes, { calls: session.trajectory.length, script: held.script.saved });
        await host.workspace.write(held.notes, 'runs', id, NOTES);
      };
      const [calls, lastRun] = [held.notes.calls, held.notes.last_run];
      return job(held, loaded.closed.signal).finally(async () => {
        if (session.trajectory.length === calls && held.notes.last_run === lastRun) return;
        await save().catch((error: unknown) => {
          // The next call starts from the folder, which has every call that was answered.
          slot.held = undefined;
          throw error;
        });
      });
    }),
  );
}

/** The episode as it stands, without waiting for a call that is under way. */
export async function episodeOf(host: Host, id: string): Promise<HeldEpisode> {
  const { held, queue } = slotsOn(await host.loaded()).get(id) ?? {};
  return held && (queue!.activeCount > 0 || held.episode.folder.isCurrent)
    ? held
    : withEpisode(host, id, async (one) => one);
}
