// Lessons: edits with prose around them, played on a real model.
import type { Feature } from '../harness/feature';
import { addCommands } from './commands';

export const lessons = {
  addCommands,
  endpoints: async () => (await import('./endpoints')).lessonsApi,
} satisfies Feature;
