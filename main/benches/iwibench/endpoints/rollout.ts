// An editor on the page's task: started, watched, stopped and taken over. One plays at a time, and the
// host keeps those without a score, so that they can go on later.
import pLimit, { type LimitFunction } from 'p-limit';
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { oncePer } from '../../../common/once';
import { endpoint } from '../../../harness/host/endpoint';
import type { Host } from '../../../harness/host/host';
import { scriptFor } from '../open-edit';
import { runId } from '../run-folder';
import { taskKey } from './keys';
import type { LiveRollout } from './live-rollout';

interface Rollouts {
  /** The one on show. */
  live?: LiveRollout;
  /** That one and those without a score, in the order in which they began. */
  all: LiveRollout[];
  changes: LimitFunction;
}

const rolloutsOf = oncePer((_: Host): Rollouts => ({ all: [], changes: pLimit(1) }));

/** Two tabs may press their buttons at once, so changes take turns. */
export const changeRollout = <T>(host: Host, id: string, job: (live: LiveRollout) => Promise<T>): Promise<T> =>
  rolloutsOf(host).changes(() => {
    const live = rolloutsOf(host).all.find((one) => one.id === id);
    if (live) return job(live);
    throw new UserError(`This rollout is no longer the host's. Open its folder, ${host.workspace.path('runs', id)}.`);
  });

export function showRollout(host: Host, live: LiveRollout): void {
  const rollouts = rolloutsOf(host);
  rollouts.live = live;
  rollouts.all = [...new Set([...rollouts.all.filter((one) => !one.score), live])];
}

function requireIdle(host: Host): void {
  if (rolloutsOf(host).live?.isPlaying) throw new UserError('An editor is already at work. Stop it first.');
}

const named = z.object({ id: runId });

export const rolloutApi = {
  startRollout: endpoint(
    z.object({ task: taskKey, kind: z.enum(['builtin', 'llm']) }),
    ({ task, kind }, { host, signal, onProgress }) =>
      rolloutsOf(host).changes(async () => {
        if (host.guest)
          throw new UserError(
            'This host shows its MCP client. For another editor, start another with intraweight serve.',
          );
        requireIdle(host);
        // The editors are slow to load, and the page's start doesn't need them.
        const { LiveRollout } = await import('./live-rollout');
        const live = await LiveRollout.start(host, task, kind, { signal, onProgress });
        showRollout(host, live);
        return { id: live.id };
      }),
  ),

  /** The one on show, with the entries that the page lacks: it has the first `from` of the rollout `id`. */
  rollout: endpoint(
    z.object({ id: runId.optional(), from: z.int().nonnegative().default(0) }),
    ({ id, from }, { host }) => {
      const { live, all } = rolloutsOf(host);
      return live ? { ...live.view(live.id === id ? from : 0), all: all.map((one) => one.summary) } : null;
    },
  ),

  showRollout: endpoint(named, ({ id }, { host }) =>
    changeRollout(host, id, async (live) => {
      requireIdle(host);
      showRollout(host, live);
    }),
  ),

  stopRollout: endpoint(named, ({ id }, { host }) => changeRollout(host, id, (live) => live.stop())),

  resumeRollout: endpoint(named, ({ id }, { host, signal }) =>
    changeRollout(host, id, async (live) => {
      if (!live.isPlaying) requireIdle(host);
      await live.resume(host, { signal });
      showRollout(host, live);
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
