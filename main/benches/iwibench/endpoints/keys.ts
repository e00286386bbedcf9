// How the page names a task.
import { z } from 'zod';
import type { OpenModel } from '../../../model/open';
import { ITEM_VERSIONS } from '../item-versions';
import { ownTaskSchema } from '../own-task';
import { buildTask, type TaskKey } from '../task';

export const familyKey = z.object({
  family: z.string(),
  seed: z.int().nonnegative(),
  version: z.enum(ITEM_VERSIONS).optional(),
});
export const taskKey = z.union([familyKey, z.object({ own: ownTaskSchema })]);

export const titleOf = (key: TaskKey, { identity }: OpenModel): string =>
  'own' in key ? key.own.title.trim() || 'Your task' : buildTask(key, identity).draft.title;
