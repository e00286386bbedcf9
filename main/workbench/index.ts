// The workbench itself: models, files, drafts, scripts, the probe and the weights.
import type { Feature } from '../harness/feature';
import { addCommands, idleFlags } from './commands';

export const workbench = {
  addCommands,
  idleFlags,
  endpoints: async () => (await import('./endpoints')).endpoints,
  knowsRewards: true,
} satisfies Feature;
