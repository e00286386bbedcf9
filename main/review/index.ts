// Review: importing, checking and labelling rollouts.
import type { Feature } from '../harness/feature';
import { addCommands, idleFlags } from './commands';

export const review = {
  addCommands,
  idleFlags,
  endpoints: async () => (await import('./endpoints')).endpoints,
  jobs: async () => (await import('./endpoints/review')).reviewJobs,
  knowsRewards: true,
} satisfies Feature;
