// An editor on the page's task: started, watched, stopped and taken over. One plays at a time, as a job
// of the host. Those without a score can go on later.
import { existsSync } from 'node:fs';
import pLimit, { type LimitFunction } from 'p-limit';
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { oncePer } from '../../../common/once';
import { BUILTIN, labelOf } from '../../../episode/editors/settings';
import { endpoint } from '../../../harness/host/endpoint';
import type { Host } from '../../../harness/host/host';
import { type JobContext, jobKind } from '../../../harness/host/job-kind';
import type { LoadedModel } from '../../../harness/host/loaded-model';
import { readSettings } from '../../../harness/workspace/settings';
import { BY_AGENT, requireOn, storedRun, unfinishedRuns } from '../mcp/stored';
import { scriptFor } from '../open-edit';
import { runId } from '../run-folder';
import { taskKey, titleOf } from './keys';
import type { LiveRollout } from './live-rollout';

interface Rollouts {
  /** The one on show. */
  live?: LiveRollout;
  /** That one and those without a score, in the order in which they began. */
  all: LiveRollout[];
  changes: LimitFunction;
}

const rolloutsOf = oncePer((_: Host): Rollouts => ({ all: [], changes: pLimit(1) }));

/** Those that had no score when the model was opened. Each is restored only when it is shown. */
const leftOn = oncePer(async ({ model }: LoadedModel, { workspace, guest }: Host) =>
  (guest ? [] : await unfinishedRuns(workspace, model, BY_AGENT)).map(({ id, key, editor, opened_at }) => ({
    id,
    title: titleOf(key, model),
    editor: labelOf(editor!.settings),
    started_at: opened_at,
  })),
);

/** The editors are slow to load, and the page's start doesn't need them. */
const loadLiveRollout = async () => (await import('./live-rollout')).LiveRollout;

async function requireStored({ workspace }: Host, { model }: LoadedModel, id: string) {
  const stored = await storedRun(workspace, id, BY_AGENT);
  if (!stored)
    throw new UserError(`There is no rollout to go on with in ${workspace.path('runs', id)}. Start another.`);
  requireOn(stored, model, 'rollout');
  return stored;
}

async function find(host: Host, id: string): Promise<LiveRollout> {
  const held = rolloutsOf(host).all.find((one) => one.id === id);
  if (held && !held.isStale) return held;
  const loaded = await host.loaded();
  return (await loadLiveRollout()).restore(host, loaded, await requireStored(host, loaded, id));
}

/** Two tabs may press their buttons at once, so changes take turns. */
export const changeRollout = <T>(host: Host, id: string, job: (live: LiveRollout) => Promise<T>): Promise<T> =>
  rolloutsOf(host).changes(async () => job(await find(host, id)));

export function showRollout(host: Host, live: LiveRollout): void {
  const rollouts = rolloutsOf(host);
  rollouts.live = live;
  rollouts.all = [...new Map([...rollouts.all.filter((one) => !one.score), live].map((one) => [one.id, one])).values()];
}

function requireIdle(host: Host): void {
  if (rolloutsOf(host).live?.isPlaying) throw new UserError('An editor is already at work. Stop it first.');
}

const named = z.object({ id: runId });

/** Starts an editor on a task, or goes on with the rollout `id`. Its partial result is the id of the one that it began. */
export const rollout = jobKind({
  schema: z.union([z.object({ task: taskKey, kind: z.enum(['builtin', 'llm']) }), named]),
  async title(input, { host, loaded }) {
    if (host.guest)
      throw new UserError('This host shows its MCP client. For another editor, start another with intraweight serve.');
    if ('id' in input) {
      const { key, editor } = await requireStored(host, loaded, input.id);
      return `Agent (${editor!.settings.model}): ${titleOf(key, loaded.model)}`;
    }
    const name = input.kind === 'builtin' ? BUILTIN : (await readSettings(host.workspace)).editor_model || 'an LLM';
    return `Agent (${name}): ${titleOf(input.task, loaded.model)}`;
  },
  async run(input, { host, loaded, signal, onProgress, partial, keep, cancel }: JobContext<string>) {
    const [work, from] = [{ signal, onProgress }, partial === undefined ? input : { id: partial }];
    onProgress({ label: 'id' in from ? 'Taking it up again' : 'Starting the episode' });
    const live = await rolloutsOf(host).changes(async () => {
      signal.throwIfAborted();
      requireIdle(host);
      const one =
        'id' in from
          ? await find(host, from.id)
          : await (await loadLiveRollout()).start(host, from.task, from.kind, work, keep);
      if ('id' in from && !one.score) await one.resume(host, work);
      showRollout(host, one);
      return one;
    });
    await live.ended;
    if (live.score) return { run: live.id };
    // Opening a model is no reason to spend money, so an LLM that a change of model has stopped waits for Continue.
    if (live.isPaidFor && loaded.closed.signal.aborted && host.current) return cancel();
    signal.throwIfAborted();
    if (live.error === undefined) return cancel();
    throw new UserError(live.error);
  },
});

export const rolloutApi = {
  /** The one on show, with the entries that the page lacks: it has the first `from` of that `sitting`. */
  rollout: endpoint(
    z.object({ sitting: z.string().optional(), from: z.int().nonnegative().default(0) }),
    async ({ sitting, from }, { host }) => {
      const rollouts = rolloutsOf(host);
      const left = host.current ? await leftOn(host.current, host) : [];
      if (!rollouts.live && left.length > 0)
        await rollouts.changes(async () => rollouts.live ?? showRollout(host, await find(host, left.at(-1)!.id)));
      // While the other host is still playing it, it can't be read, and stays as it was.
      if (rollouts.live?.isStale)
        await rollouts
          .changes(async () => showRollout(host, await find(host, rollouts.live!.id)))
          .catch((error: unknown) => error instanceof UserError || Promise.reject(error));
      const { live } = rollouts;
      if (!live) return null;
      const all = new Map(
        [
          ...left.filter(({ id }) => !existsSync(host.workspace.path('runs', id, 'results.json'))),
          ...rollouts.all.map((one) => one.summary),
        ].map((one) => [one.id, one]),
      );
      return { ...live.view(live.sitting === sitting ? from : 0), all: [...all.values()] };
    },
  ),

  showRollout: endpoint(named, ({ id }, { host }) =>
    changeRollout(host, id, async (live) => {
      if (!live.isPlaying) requireIdle(host);
      showRollout(host, live);
    }),
  ),

  stopRollout: endpoint(named, ({ id }, { host }) => changeRollout(host, id, (live) => live.stop())),

  /** An MCP client's episode is no job of the host's, since only that client can play it. */
  resumeRollout: endpoint(named, ({ id }, { host, signal }) =>
    changeRollout(host, id, async (live) => {
      if (!host.guest) throw new UserError('This host has no MCP client. Start the job startRollout with this id.');
      await live.resume(host, { signal });
    }),
  ),

  /** Stops it, and gives a script that makes exactly its weights so far. */
  takeOver: endpoint(named, ({ id }, { host, signal }) =>
    changeRollout(host, id, async (live) => {
      const { patch, scripts, exact } = await live.handOver(await host.loaded());
      return { task: live.key, patch: patch.sha256, ...(await scriptFor(host, patch, scripts, exact, signal)) };
    }),
  ),
};
