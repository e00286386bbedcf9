import { existsSync } from 'node:fs';
import { UserError } from '../../../common/errors';
import { readText } from '../../../common/files';
import { spellingKey } from '../../../common/loose';
import { isRecord, tryData } from '../../../common/parse';
import { didYouMean, quote } from '../../../common/text';
import { PINNED_MODELS } from '../../../model/models';
import type { OpenModel } from '../../../model/open';
import { loadTasks, type TaskFilter } from '../catalogue/load';
import { parseCatalogueId } from '../catalogue/partition';
import { isFor, keyOfRow, parseRow, type TaskRow } from '../catalogue/rows';
import { shortName } from '../episode';
import { familyOf } from '../families';
import { parseTaskOrItems } from '../import-items';
import { MAX_TASK_BYTES, ownDraft } from '../own-task';
import type { TaskKey } from '../task';
import { hubSettingsWith, readSettings } from '../../../harness/workspace/settings';
import { Workspace } from '../../../harness/workspace/workspace';
import { work } from '../../../harness/commands/context';
import type { CommonOptions, TaskOptions } from '../../../harness/commands/options';

export interface NamedTask {
  key: TaskKey;
  /** The target that a catalogue's task was made for, as `--model` would name it. */
  hubModel?: string;
  /** Throws if the task is for another target. */
  check(model: OpenModel): void;
}

export async function tasksFrom(source: string, filter: TaskFilter, { workspace }: CommonOptions): Promise<TaskRow[]> {
  return loadTasks(source, filter, hubSettingsWith(await readSettings(await Workspace.open(workspace))), work);
}

const forAnyModel = (key: TaskKey): NamedTask => ({ key, check: () => undefined });

function forTarget(
  key: TaskKey,
  target: string,
  hubModel: string | undefined,
  fits: (model: OpenModel) => boolean,
  { retarget }: Pick<TaskOptions, 'retarget'>,
): NamedTask {
  if (retarget) return forAnyModel(key);
  const check = (model: OpenModel): void => {
    if (fits(model)) return;
    throw new UserError(
      `This task is for ${target}, and the model is ${model.identity.model_id}@${model.identity.revision}. Name its target with --model, or add --retarget to try its parameters on this one.`,
    );
  };
  return { key, hubModel, check };
}

export function ofRow(row: TaskRow, options: Pick<TaskOptions, 'retarget'>): NamedTask {
  const target = `${row.model_id}@${row.checkpoint_revision}`;
  return forTarget(
    keyOfRow(row),
    target,
    row.model_id === 'local' ? undefined : target,
    ({ identity }) => isFor(row, identity),
    options,
  );
}

/** The task that the flags name, checked before any model is opened for it. */
export async function namedTask(options: TaskOptions & CommonOptions): Promise<NamedTask> {
  const { family, seed, task, tasks } = options;
  if (task === undefined) {
    if (tasks !== undefined)
      throw new UserError('Found --tasks without --task; expected the id of one of its rows. See task list.');
    if (family !== undefined) return forAnyModel({ family: familyOf(family).id, seed });
    throw new UserError(
      'No task was named; expected --family F --seed N, as in --family alias_acquisition --seed 0, or --task FILE.',
    );
  }
  if (tasks !== undefined) {
    const rows = await tasksFrom(tasks, {}, options);
    const row = rows.find(({ id }) => id === task);
    if (row) return ofRow(row, options);
    throw new UserError(
      `${tasks} has no task ${quote(task, 120)}.${didYouMean(
        task,
        rows.slice(0, 2000).map(({ id }) => id),
      )} See task list.`,
    );
  }
  const ours = existsSync(task) ? undefined : parseCatalogueId(task);
  if (ours) {
    const pinned = PINNED_MODELS.find((model) => shortName(model) === ours.model);
    const hubModel = pinned && `${pinned.model_id}@${pinned.revision}`;
    const fits = ({ identity }: OpenModel): boolean =>
      hubModel ? `${identity.model_id}@${identity.revision}` === hubModel : shortName(identity) === ours.model;
    return forTarget(ours.key, hubModel ?? ours.model, hubModel, fits, options);
  }
  if (!existsSync(task) && /^[\w-]+(?:\/[\w.-]+){2,}$/.test(task) && !/\.(jsonl?|[ct]sv)$/i.test(task))
    throw new UserError(
      `${quote(task, 120)} is neither a file nor an id of our catalogue. For another catalogue's task, name its rows with --tasks.`,
    );
  const text = await readText(task, 'task', MAX_TASK_BYTES);
  const json = tryData(text);
  if (isRecord(json) && Object.keys(json).some((key) => spellingKey(key) === 'parametersjson'))
    return ofRow(parseRow(json, task), options);
  const own = await parseTaskOrItems(text, task);
  ownDraft(own);
  return forAnyModel({ own });
}
