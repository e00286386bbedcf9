import { UserError } from '../common/errors';
import { familyOf } from '../suites/iwibench/families';
import { ownDraft, readOwnTask } from '../suites/iwibench/own-task';
import type { TaskKey } from '../suites/iwibench/task';
import type { TaskOptions } from './options';

/** The task that the flags name, checked before any model is opened for it. */
export async function taskKeyOf({ family, seed, task }: TaskOptions): Promise<TaskKey> {
  if (task !== undefined) {
    const own = await readOwnTask(task);
    ownDraft(own);
    return { own };
  }
  if (family !== undefined) return { family: familyOf(family).id, seed };
  throw new UserError(
    'No task was named; expected --family F --seed N, as in --family alias_acquisition --seed 0, or --task FILE.',
  );
}
