// How the page names a task.
import { z } from 'zod';
import { ownTaskSchema } from '../own-task';

export const familyKey = z.object({ family: z.string(), seed: z.int().nonnegative() });
export const taskKey = z.union([familyKey, z.object({ own: ownTaskSchema })]);
