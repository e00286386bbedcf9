import { z } from 'zod';
import { FAMILIES, familyOf } from '../../suites/iwibench/families';
import { visibleItems } from '../../suites/iwibench/live-score';
import { ownTaskSchema, problemOf } from '../../suites/iwibench/own-task';
import { runId } from '../../suites/iwibench/run-folder';
import { shippedVerdict } from '../../suites/iwibench/sweep';
import { buildTask } from '../../suites/iwibench/task';
import { expectationOf, privateItems } from '../../suites/iwibench/episode';
import { hasSeen, markSeen } from '../../workspace/seen';
import { openRollout } from '../opening';
import { endpoint, familyKey, nothing, taskKey } from './endpoint';

const SEEDS_A_PAGE = 10;

/** A task's wording doesn't depend on the model, so it can be shown before there is one. */
const NO_MODEL = { model_id: 'none', revision: '' };

export const tasksApi = {
  families: endpoint(nothing, () => FAMILIES.map(({ id, title, summary }) => ({ id, title, summary }))),

  /** A page of a family's tasks, with the eligibility of those that have been calibrated on the open model. */
  tasks: endpoint(familyKey, async ({ family, seed: first }, { host: { current, workspace }, signal }) => {
    const tasks = [];
    for (let seed = first; seed < first + SEEDS_A_PAGE; seed++) {
      signal.throwIfAborted();
      const identity = current?.model.identity ?? NO_MODEL;
      const task = buildTask({ family, seed }, identity);
      const { draft, episode } = task;
      const calibration = (await current?.bench.knownCalibration({ family, seed })) ?? shippedVerdict(task, identity);
      tasks.push({ seed, title: draft.title, calibration, seen: hasSeen(workspace, episode.id) });
    }
    return tasks;
  }),

  task: endpoint(taskKey, (key, { host }) => {
    const task = buildTask(key, NO_MODEL);
    const { title, objective } = task.draft;
    const hint = task.draft.hint(host.current?.model.tokenizer);
    const family = 'own' in key ? 'Your own task' : `${familyOf(key.family).title} · seed ${key.seed}`;
    return { title, family, objective, hint, items: visibleItems(task) };
  }),

  /** What each half-typed item lacks. */
  checkItems: endpoint(ownTaskSchema, (task) => ({
    targets: task.targets.map((item) => problemOf(item, 'targets') ?? null),
    controls: task.controls.map((item) => problemOf(item, 'controls') ?? null),
  })),

  calibrate: endpoint(taskKey, async (key, { host, signal, onProgress }) => {
    const { bench } = await host.loaded();
    return (await bench.calibrate(key, { signal, onProgress, background: true })).calibration;
  }),

  runs: endpoint(nothing, (_, { host }) => host.runs.list()),

  run: endpoint(z.object({ id: runId }), async ({ id }, { host }) => {
    const { summary, results } = await host.runs.get(id);
    const { episode, items, metrics, counters } = results;
    await markSeen(host.workspace, episode.id);
    const expects = new Map(privateItems(episode).map((item) => [item.id, expectationOf(item)]));
    return {
      ...summary,
      objective: episode.objective,
      groups: metrics.groups,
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
