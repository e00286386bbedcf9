import { z } from 'zod';
import { endpoint, nothing } from '../../../harness/host/endpoint';
import { hasSeen, markSeen } from '../../../harness/workspace/seen';
import { expectationOf, privateItems } from '../episode';
import { FAMILIES, familyOf } from '../families';
import { benchOf, benchOn, runsOf } from '../hosted';
import { visibleItems } from '../live-score';
import { openRollout } from '../open-edit';
import { ownTaskSchema, problemOf } from '../own-task';
import { runId } from '../run-folder';
import { shippedVerdict } from '../sweep';
import { buildTask } from '../task';
import { familyKey, taskKey } from './keys';

const SEEDS_A_PAGE = 10;

/** A task's wording doesn't depend on the model, so it can be shown before there is one. */
const NO_MODEL = { model_id: 'none', revision: '' };

export const tasksApi = {
  families: endpoint(nothing, () => FAMILIES.map(({ id, title, summary }) => ({ id, title, summary }))),

  /** A page of a family's tasks, with the eligibility of those that have been calibrated on the open model. */
  tasks: endpoint(familyKey.omit({ version: true }), async ({ family, seed: first }, { host, signal }) => {
    const { current, workspace } = host;
    const tasks = [];
    for (let seed = first; seed < first + SEEDS_A_PAGE; seed++) {
      signal.throwIfAborted();
      const identity = current?.model.identity ?? NO_MODEL;
      const task = buildTask({ family, seed }, identity);
      const { draft, episode } = task;
      const calibration =
        (await (current && benchOn(current, host))?.knownCalibration({ family, seed })) ??
        shippedVerdict(task, identity);
      tasks.push({ seed, title: draft.title, calibration, seen: hasSeen(workspace, episode.id) });
    }
    return tasks;
  }),

  task: endpoint(taskKey, (key, { host }) => {
    const task = buildTask(key, NO_MODEL);
    const { title, objective } = task.draft;
    const hint = task.draft.hint(host.current?.model.tokenizer);
    const family =
      'own' in key
        ? 'Your own task'
        : `${familyOf(key.family).title} · seed ${key.seed}${key.version ? ` · items ${key.version}` : ''}`;
    return { title, family, objective, hint, items: visibleItems(task) };
  }),

  /** What each half-typed item lacks. */
  checkItems: endpoint(ownTaskSchema, (task) => ({
    targets: task.targets.map((item) => problemOf(item, 'targets') ?? null),
    controls: task.controls.map((item) => problemOf(item, 'controls') ?? null),
  })),

  /** Nothing, until the job `calibrate` or a grade has asked the base model. */
  calibration: endpoint(taskKey, async (key, { host }) => (await (await benchOf(host)).knownCalibration(key)) ?? null),

  runs: endpoint(nothing, (_, { host }) => runsOf(host).list()),

  run: endpoint(z.object({ id: runId }), async ({ id }, { host }) => {
    const { summary, results } = await runsOf(host).get(id);
    const { episode, items, metrics, counters } = results;
    await markSeen(host.workspace, episode.id);
    const expects = new Map(privateItems(episode).map((item) => [item.id, expectationOf(item)]));
    return {
      ...summary,
      objective: episode.objective,
      groups: metrics.groups,
      namedGroups: metrics.named_groups ?? [],
      metrics,
      counters,
      folder: host.workspace.path('runs', id),
      items: items.map((item) => ({ ...item, expects: expects.get(item.id) ?? '' })),
    };
  }),

  reopenRun: endpoint(z.object({ id: runId }), ({ id }, { host }) =>
    openRollout(host, host.workspace.path('runs', id)),
  ),
};
